"""Shortest paths from a player, as observations and reward features see them."""

from irl_envs.bomberman.state import (
    BOMB_TILE,
    CELLS,
    CRATE,
    FUSE,
    MOVES,
    OFFSETS,
    WALL,
    Record,
    occupied,
)
from irl_envs.jit import kernel

UNREACHED = 1 << 14


@kernel
def flood(game: Record, scratch: Record, start: int) -> int:
    """Search breadth-first, and return how many tiles were reached.

    Afterwards `scratch.queue` lists them, nearest first. By cell, `scratch.distance` is the number
    of moves and `scratch.ways` has a bit for each first move of a shortest path. Paths end on
    crates, and on bombs and players nearby; those further off will be gone by then.
    """
    for cell in range(CELLS):
        scratch.distance[cell] = -1 if game.tiles[cell] & WALL else UNREACHED
        scratch.ways[cell] = 0
    scratch.queue[0], scratch.distance[start] = start, 0
    head, tail = 0, 1
    while head < tail:
        cell = int(scratch.queue[head])
        head += 1
        tile, next_distance = game.tiles[cell], scratch.distance[cell] + 1
        nearby = 1 < next_distance <= FUSE + 1
        if tile & CRATE or (nearby and (tile & BOMB_TILE or occupied(game, cell))):
            continue
        for move in range(MOVES):
            neighbour = cell + OFFSETS[move]
            distance = scratch.distance[neighbour]
            ways = scratch.ways[cell] if next_distance > 1 else 1 << move
            scratch.ways[neighbour] |= ways * (distance >= next_distance)
            scratch.distance[neighbour] = min(distance, next_distance)
            scratch.queue[tail] = neighbour
            tail += distance == UNREACHED
    return tail
