"""Several copies of a world that has no batch of its own."""

import copy

from irl_envs.arrays import Floats
from irl_envs.batch import Batch, EnvBatch
from irl_envs.likeness import holds_closure, survives_copying
from irl_envs.world import World

MAX_ENV_COPIES = 16  # each steps in Python, so more would only share the policy's cost further


def own_batch(world: World, copies: int, seed: int, weights: Floats | None) -> Batch:
    """Up to `copies` copies, which no other batch disturbs unless `shares_env` says so."""
    batch = world.batch(copies, seed, weights)
    if not isinstance(batch, EnvBatch):
        return batch
    # An env with the user's own wrappers, or a window, may hold things that must not be doubled.
    if world.claimed_spec is None or world.env.render_mode == "human":
        return batch
    if holds_closure(world.env.unwrapped) or not survives_copying(world.env.unwrapped):
        return batch
    try:
        envs = [copy.deepcopy(batch.env) for _ in range(min(copies, MAX_ENV_COPIES))]
    except TypeError:  # it holds a handle, such as a file or a drawing surface
        return batch
    return EnvBatch(envs, seed, weights, world.features)


def shares_env(batch: Batch, world: World) -> bool:
    """Whether this batch steps the world's one env, so that any other play cuts its episode."""
    return isinstance(batch, EnvBatch) and batch.env.unwrapped is world.env.unwrapped
