"""NumPy's NPZ and NPY files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from irl_demos import files
from irl_demos.exchange.raw import RawEpisode
from irl_demos.exchange.table import FLAGS, ROLES, episodes_in, key_of, no_action, table_of
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.archives import read_npy, read_npz
from irl_envs.arrays import Array
from irl_envs.world import World

_TEXT = ("episode", "ending", "seed", "player")  # need not be numbers


def read(path: Path, world: World) -> list[RawEpisode]:
    if path.suffix.lower() == ".npz":
        return _from_named(read_npz(path))
    array = read_npy(path)
    if array.dtype.names:
        return _from_named({name: array[name] for name in array.dtype.names})
    width = len(world.observation_names) + 1
    if array.ndim not in (2, 3) or array.shape[-1] != width or array.dtype.kind not in "iuf":
        raise ValueError(
            f"{path} holds {array.dtype} of shape {array.shape}, but {world.name} needs numbers "
            f"of shape (episodes, rows, {width}): the observation, and then the action"
        )
    if not array.size:
        return []
    rows = array.reshape(-1, width)
    table = {"state": rows[:, :-1], "action": rows[:, -1]}
    if array.ndim == 3:
        table["episode"] = np.arange(len(rows)) // array.shape[1]
    return [raw._replace(rows=None) for raw in _episodes(table, typed=False)]


def _from_named(arrays: Mapping[str, Array]) -> list[RawEpisode]:
    table = {ROLES[key_of(name)]: array for name, array in arrays.items() if key_of(name) in ROLES}
    if not {"state", "action"} <= table.keys():
        raise ValueError(
            f"arrays named observations and actions are needed, not {checks.listing(arrays)}"
        )
    table = {role: array for role, array in table.items() if array.ndim or role not in _TEXT}
    for role, array in table.items():
        if array.ndim == 0 or array.dtype.kind not in ("biufSU" if role in _TEXT else "biuf"):
            raise ValueError(f"the {role} array must hold numbers, one or more for each step")
    states, actions = table["state"], table["action"]
    if actions.ndim == 2 and actions.shape[1] > 1:
        return _from_stack(table)
    if len(states) == len(actions) + 1 and "episode" not in table:
        table = {role: _with_final_row(role, array, len(states)) for role, array in table.items()}
    for role, array in table.items():
        if len(array) != len(states) or ("state" not in role and array.size != len(states)):
            raise ValueError(f"the {role} array has shape {array.shape}, for {len(states)} states")
    return _episodes({role: a if "state" in role else a.ravel() for role, a in table.items()})


def _with_final_row(role: str, array: Array, rows: int) -> Array:
    if len(array) == 1 and rows > 2 and (role in FLAGS or role in _TEXT):  # one for the episode
        array = np.concatenate([np.zeros(rows - 2, array.dtype), array.ravel()])
    if len(array) != rows - 1:
        return array
    last = np.zeros_like(array[-1:])
    if role in ("action", "step"):
        return np.append(array, no_action(array) if role == "action" else array[-1] + 1)
    return np.concatenate([array, last])


def _from_stack(table: Mapping[str, Array]) -> list[RawEpisode]:
    """Episodes of one length, along the first axis."""
    states, actions, rewards = table["state"], table["action"], table.get("reward")
    lengths = (actions.shape[1], actions.shape[1] + 1)
    if states.ndim < 2 or len(states) != len(actions) or states.shape[1] not in lengths:
        raise ValueError(
            f"actions of shape {actions.shape} need observations of shape "
            f"({len(actions)}, {lengths[1]}, ...), not {states.shape}"
        )
    if rewards is not None and rewards.shape != actions.shape:
        raise ValueError(f"the rewards have shape {rewards.shape}, not {actions.shape}")
    flags = {flag: table[flag].astype(bool) for flag in FLAGS if flag in table}
    for flag, marks in flags.items():
        if len(marks) != len(actions) or marks.shape[1:] not in [(), (1,), *zip(lengths)]:
            raise ValueError(f"the {flag} array has shape {marks.shape}, not {actions.shape}")
    # With one for each observation, a flag stands where the last step arrives.
    by_step = [marks[:, -lengths[0] :] for marks in flags.values() if marks[0].size > 1]
    return [
        RawEpisode(
            states[index],
            actions[index],
            None if rewards is None else rewards[index],
            next((flag for flag in flags if flags[flag][index].any()), None),
            flags=np.any([marks[index] for marks in by_step], axis=0) if by_step else None,
        )
        for index in range(len(actions))
    ]


def _episodes(table: Mapping[str, Array], typed: bool = True) -> list[RawEpisode]:
    return episodes_in(table, np.arange(len(table["action"])), typed=typed)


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
