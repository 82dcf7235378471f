"""The rules of a step, in the order of the Heidelberg course's engine."""

from irl_envs.bomberman.state import (
    BOMB,
    BOMB_EXPLODED,
    BOMB_TILE,
    BOMBING_SPOTS,
    CELLS,
    COIN,
    COIN_COLLECTED,
    COIN_FOUND,
    CRATE,
    CRATE_DESTROYED,
    FIRE,
    FUSE,
    GOT_KILLED,
    INVALID,
    KILL_SCORE,
    KILLED_OPPONENT,
    KILLED_SELF,
    MOVES,
    N_EVENTS,
    NEVER,
    NOWHERE,
    OFFSETS,
    OPPONENT_ELIMINATED,
    ORDERS,
    SEATS,
    SURVIVED_ROUND,
    TRAIL,
    WAIT,
    WORLD_DICE,
    Record,
    blast_length,
    enterable,
    roll,
)
from irl_envs.jit import kernel

RESTLESS_VISITS, RESTLESS_STEPS = 3, 5


@kernel
def step(game: Record) -> None:
    """Play `game.action`, with the seats in random order."""
    step_in_order(game, roll(game, WORLD_DICE, len(ORDERS)))


@kernel
def step_in_order(game: Record, order: int) -> None:
    """Play `game.action`, with the seats moving as in row `order` of ORDERS."""
    game.step += 1
    for seat in range(SEATS):
        for event in range(N_EVENTS):
            game.events[seat, event] = 0
    for turn in range(SEATS):
        seat = ORDERS[order, turn]
        if game.cell[seat] != NOWHERE:
            game.events[seat, _act(game, seat, turn)] = 1
    _collect_coins(game)
    _age_blasts(game)
    _burn_fuses(game)
    _hit_players(game)
    remember(game)
    if game.step >= game.max_steps or is_decided(game):
        game.done = True
        for seat in range(SEATS):
            game.events[seat, SURVIVED_ROUND] = game.cell[seat] != NOWHERE


@kernel
def _act(game: Record, seat: int, turn: int) -> int:
    """Returns the action, or INVALID if it failed."""
    action: int = game.action[seat]
    cell = game.cell[seat]
    if 0 <= action < MOVES and enterable(game, cell + OFFSETS[action]):
        game.cell[seat] = cell + OFFSETS[action]
    elif action == BOMB and game.armed[seat]:
        lay_bomb(game, seat, cell, game.step * SEATS + turn)
    elif action != WAIT:
        return INVALID
    return action


@kernel
def lay_bomb(game: Record, seat: int, cell: int, laid: int) -> None:
    game.tiles[cell] |= BOMB_TILE
    game.bomb[seat], game.fuse[seat], game.laid[seat] = cell, FUSE, laid
    game.armed[seat] = False
    for spot in range(BOMBING_SPOTS - 1, 0, -1):
        game.bombing_spots[seat, spot] = game.bombing_spots[seat, spot - 1]
    game.bombing_spots[seat, 0] = cell


@kernel
def _collect_coins(game: Record) -> None:
    for seat in range(SEATS):
        if game.tiles[game.cell[seat]] & COIN:
            game.tiles[game.cell[seat]] ^= COIN
            game.coins -= 1
            game.score[seat] += 1
            game.events[seat, COIN_COLLECTED] = 1


@kernel
def _age_blasts(game: Record) -> None:
    for seat in range(SEATS):
        if game.blast_age[seat] == NEVER:
            continue
        game.blast_age[seat] += 1
        if game.blast_age[seat] == game.deadly_steps:
            others = ~(FIRE << seat)
            for cell in range(CELLS):
                game.tiles[cell] &= others
        if game.blast_age[seat] == game.rearm_age:
            game.armed[seat] = True
        if game.blast_age[seat] == game.gone_age:
            game.blast_age[seat] = NEVER


@kernel
def _burn_fuses(game: Record) -> None:
    while True:  # the oldest bomb goes first, as it gets the credit for a shared crate
        oldest = -1
        for seat in range(SEATS):
            if game.fuse[seat] == 0 and (oldest < 0 or game.laid[seat] < game.laid[oldest]):
                oldest = seat
        if oldest < 0:
            break
        _explode(game, oldest)
    for seat in range(SEATS):
        game.fuse[seat] -= game.fuse[seat] > 0


@kernel
def _explode(game: Record, seat: int) -> None:
    centre = game.bomb[seat]
    game.bomb[seat], game.fuse[seat], game.blast_age[seat] = NOWHERE, NEVER, 0
    game.armed[seat] = game.rearm_age == 0
    game.events[seat, BOMB_EXPLODED] = 1
    game.tiles[centre] = game.tiles[centre] & ~BOMB_TILE | FIRE << seat
    for move in range(MOVES):
        for distance in range(1, blast_length(game, centre, move) + 1):
            cell = centre + distance * OFFSETS[move]
            if game.tiles[cell] & CRATE:
                game.crates -= 1
                game.events[seat, CRATE_DESTROYED] += 1
                if game.tiles[cell] & COIN:
                    game.coins += 1
                    game.hidden_coins -= 1
                    game.events[seat, COIN_FOUND] += 1
            game.tiles[cell] = game.tiles[cell] & ~CRATE | FIRE << seat


@kernel
def _hit_players(game: Record) -> None:
    for victim in range(SEATS):
        tile = game.tiles[game.cell[victim]]
        if tile < FIRE:
            continue
        for owner in range(SEATS):
            if tile & FIRE << owner and owner == victim:
                game.events[owner, KILLED_SELF] = game.suicide[owner] = 1
            elif tile & FIRE << owner:
                game.events[owner, KILLED_OPPONENT] += 1
                game.kills[owner] += 1
                game.score[owner] += KILL_SCORE
        game.cell[victim] = NOWHERE
        game.events[victim, GOT_KILLED] = 1
        for seat in range(SEATS):
            game.events[seat, OPPONENT_ELIMINATED] += game.cell[seat] != NOWHERE


@kernel
def remember(game: Record) -> None:
    """Add everyone's position to their trail."""
    for seat in range(SEATS):
        visits = 0
        for entry in range(TRAIL):
            visits += game.trail[seat, entry] == game.cell[seat]
        fading = max(game.restless[seat] - 1, 0)
        game.restless[seat] = RESTLESS_STEPS if visits >= RESTLESS_VISITS else fading
        game.trail[seat, game.step % TRAIL] = game.cell[seat]


@kernel
def is_decided(game: Record) -> bool:
    """Whether nobody is alive, or one player is and has nothing left to do."""
    alive, quiet = 0, game.crates + game.coins == 0
    for seat in range(SEATS):
        alive += game.cell[seat] != NOWHERE
        quiet &= game.fuse[seat] == NEVER and game.blast_age[seat] == NEVER
    return alive == 0 or (alive == 1 and quiet)


@kernel
def can_score(game: Record, seat: int) -> bool:
    """Whether the player is alive, or has left behind a bomb or blast that may yet kill."""
    blazing = NEVER < game.blast_age[seat] < game.deadly_steps - 1
    return not game.done and (game.cell[seat] != NOWHERE or game.fuse[seat] != NEVER or blazing)
