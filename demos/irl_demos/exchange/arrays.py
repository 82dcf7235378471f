"""NumPy's NPZ and NPY files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from irl_demos import files
from irl_demos.exchange.parts import joined, parts_of, plain_size
from irl_demos.exchange.raw import RawEpisode, no_action
from irl_demos.exchange.table import FLAGS, ROLES, STATE_WORDS, TEXTS, episodes_in, key_of, table_of
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.archives import read_npy, read_npz
from irl_envs.arrays import Array
from irl_envs.world import World


def read(path: Path, world: World) -> list[RawEpisode]:
    if path.suffix.lower() == ".npz":
        return _from_named(read_npz(path), world)
    array = read_npy(path)
    if array.dtype.names:
        return _from_named({name: array[name] for name in array.dtype.names}, world)
    widths = len(world.observation_names) + 1, plain_size(world) + 1
    if array.ndim not in (2, 3) or array.shape[-1] not in widths or array.dtype.kind not in "iuf":
        raise ValueError(
            f"{path} holds {array.dtype} of shape {array.shape}, but {world.name} needs numbers "
            f"of shape (episodes, rows, {widths[1]}): the observation, and then the action"
        )
    if not array.size:
        return []
    rows = array.reshape(-1, array.shape[-1])
    table = {"state": rows[:, :-1], "action": rows[:, -1]}
    if array.ndim == 3:
        table["episode"] = np.arange(len(rows)) // array.shape[1]
    return [raw._replace(rows=None) for raw in _episodes(table, typed=False)]


def _by_role(arrays: Mapping[str, Array], world: World) -> dict[str, Array]:
    """The parts of a dict or tuple may have an array each, named like key or observations/key."""
    keyed, parts, table = {key_of(name): a for name, a in arrays.items()}, parts_of(world), {}
    for role, prefix in (("state", ""), ("next_state", "next")):
        for stem in (*STATE_WORDS, "") if parts[0].path else ():
            keys = [prefix + stem + key_of(part.name) for part in parts]
            if len(keyed.keys() & keys) == len(keys):
                table[role] = joined([keyed.pop(key) for key in keys], parts)
    return {ROLES[key]: array for key, array in keyed.items() if key in ROLES} | table


def _from_named(arrays: Mapping[str, Array], world: World) -> list[RawEpisode]:
    table = _by_role(arrays, world)
    if not {"state", "action"} <= table.keys():
        raise ValueError(
            f"arrays named observations and actions are needed, not {checks.listing(arrays)}"
        )
    table = {role: array for role, array in table.items() if array.ndim or role not in TEXTS}
    for role, array in table.items():
        if array.ndim == 0 or array.dtype.kind not in ("biufSU" if role in TEXTS else "biuf"):
            raise ValueError(f"the {role} array must hold numbers, one or more for each step")
    states, actions = table["state"], table["action"]
    if actions.ndim == 2 and actions.shape[1] > 1:
        episodes = _episodes(_unstacked(table))
        roomy = states.shape[1] > actions.shape[1] or "next_state" in table
        return [raw._replace(rows=None, final_row=roomy) for raw in episodes]
    if len(states) == len(actions) + 1 and "episode" not in table:
        table = _unstacked({role: array[None] for role, array in table.items()})
        if not all(len(set(table[role])) == 1 for role in table.keys() & {*FLAGS, "start"}):
            del table["episode"]  # these tell the episodes apart
        return _episodes(table)
    for role, array in table.items():
        if len(array) != len(states) or ("state" not in role and array.size != len(states)):
            raise ValueError(f"the {role} array has shape {array.shape}, for {len(states)} states")
    return _episodes({role: a if "state" in role else a.ravel() for role, a in table.items()})


def _unstacked(stacks: Mapping[str, Array]) -> dict[str, Array]:
    """A table, from arrays with episodes along their first axis and steps along their second."""
    states, actions = stacks["state"], stacks["action"]
    count, steps = actions.shape[:2]
    if states.shape[:2] not in ((count, steps), (count, steps + 1)) or not steps:
        raise ValueError(
            f"actions of shape {actions.shape} need observations of shape "
            f"({count}, {steps + 1}, ...), not {states.shape}"
        )
    rows, table = states.shape[1], {}
    for role, stack in stacks.items():
        array = stack if "state" in role or not stack.size else stack.reshape(len(stack), -1)
        lengths: tuple[int, ...] = (steps, rows, 1) if role in (*FLAGS, *TEXTS) else (steps, rows)
        if role == "reward":  # with one more, the spare could be the first or the last
            lengths = (steps,)
        if array.shape[:2] not in [(count, length) for length in lengths]:
            raise ValueError(f"the {role} array has shape {stack.shape}, not {actions.shape}")
        if role in FLAGS and array.shape[1] > steps:  # it stands where the last step arrives
            array = array[:, 1:]
        array = array[:, np.arange(rows).clip(max=array.shape[1] - 1)]
        if rows > steps and role == "action":
            array = np.column_stack([array[:, :-1], np.full(count, no_action(array))])
        elif rows > steps and role in ("step", "start") and stack[0].size == steps:
            array[:, -1] = array[:, -2] + 1 if role == "step" else 0
        table[role] = array.reshape(count * rows, *array.shape[2:])
    return table | {"episode": np.arange(count * rows) // rows}


def _episodes(table: Mapping[str, Array], typed: bool = True) -> list[RawEpisode]:
    rows = np.arange(len(table["action"]))
    return episodes_in(table, rows, typed=typed, may_count_from_one=("states", "actions"))


def write_npz(recording: Recording, _: World | None, path: Path, force: bool) -> None:
    with files.writing(path, force=force) as file:
        np.savez_compressed(file, **table_of(recording))  # type: ignore[arg-type]


def write_npy(recording: Recording, _: World | None, path: Path, force: bool) -> None:
    """One structured array, with a field for each column."""
    table = table_of(recording)
    fields = [(name, column.dtype, column.shape[1:]) for name, column in table.items()]
    rows = np.empty(len(table["action"]), fields)
    for name, column in table.items():
        rows[name] = column
    with files.writing(path, force=force) as file:
        np.save(file, rows, allow_pickle=False)
