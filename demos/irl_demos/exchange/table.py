"""Play as a table with a row for each step, which CSV and NumPy files share."""

import re
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from irl_demos.exchange.raw import DONE, RawEpisode, blank, no_action
from irl_demos.recording import Recording
from irl_envs.arrays import Array, Bools, Ints

_SPELLINGS = {
    "episode": "episode episodes episodeid trajectory trajectoryid",
    "step": "step timestep",
    "state": "state states observation observations obs",
    "next_state": "nextstate nextstates nextobservation nextobservations nextobs",
    "action": "action actions act acts",
    "reward": "reward rewards rews",
    "terminated": "terminated terminations terminal terminals",
    "truncated": "truncated truncations timeout timeouts",
    DONE: "done dones",
    "start": "episodestart episodestarts",
    "ending": "ending",
    "seed": "seed",
    "player": "player",
}
ROLES = {word: role for role, words in _SPELLINGS.items() for word in words.split()}
STATE_WORDS = _SPELLINGS["state"].split()
FLAGS = ("terminated", "truncated", DONE)
TEXTS = ("episode", "ending", "seed", "player")  # need not be numbers


def key_of(name: str) -> str:
    """A column's name without case, punctuation or a unit in brackets."""
    return re.sub(r"\([^\d()][^()]*\)|[\W_]", "", name.casefold())


def episodes_in(table: Mapping[str, Array], rows: Ints, **common: Any) -> list[RawEpisode]:
    """`table` has a column for some of the roles, each as long as `rows`, their numbers."""
    labels = table["episode"] if "episode" in table else _labels(table)
    _, firsts, groups = np.unique(labels, return_index=True, return_inverse=True)
    if "step" not in table:
        for place in np.flatnonzero(np.diff(firsts[groups]) < 0)[:1] + 1:
            raise ValueError(
                f"row {rows[place]}, column episode: this episode began in row "
                f"{rows[firsts[groups[place]]]}, and others came between. Give each episode a "
                "number of its own, or add a column step"
            )
    order = np.lexsort((table.get("step", rows), firsts[groups]))
    parts = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(rows) else []
    return [
        _episode({role: column[part] for role, column in table.items()}, rows[part], common)
        for part in parts
    ]


def _labels(table: Mapping[str, Array]) -> Ints:
    """Without a column for it, an episode ends at a flag, or at a row with no action."""
    if "start" in table:
        return np.asarray(np.cumsum(table["start"] != 0))
    idle = blank(table["action"])
    if idle[:1].any():  # actions stand a row late, so such a row begins an episode
        return np.asarray(np.cumsum(idle))
    ends = idle.copy()
    for flag in table.keys() & FLAGS:
        ends |= (table[flag] != 0) & ~np.append(idle[1:], False)
    return np.asarray(np.cumsum(ends) - ends)


def _episode(part: Mapping[str, Array], rows: Ints, common: Mapping[str, Any]) -> RawEpisode:
    observations, actions = part["state"], part["action"]
    if "step" in part:
        for place in np.flatnonzero(np.diff(part["step"]) != 1)[:1]:
            before, after = part["step"][place : place + 2]
            raise ValueError(
                f"row {rows[place + 1]}, column step: step {after:g} follows step {before:g} of "
                "its episode; is a row missing or repeated?"
            )
    steps = len(actions) - bool(blank(actions)[-1])
    flagged = [flag for flag in FLAGS if flag in part and part[flag].any()]
    flags = np.any([part[flag] for flag in flagged], axis=0) if flagged else None
    if "next_state" in part and steps:
        observations = _with_arrivals(part, rows, flags)[: steps + 1]
        rows = np.append(rows, rows[-1])
    ending = _last_text(part, "ending").casefold() or next(iter(flagged), None)
    return RawEpisode(
        observations,
        actions[:steps],
        part["reward"][:steps] if "reward" in part else None,
        ending,
        _seed(_last_text(part, "seed")),
        _last_text(part, "player") or "unknown",
        rows,
        flags=flags,
        **common,
    )


def _with_arrivals(part: Mapping[str, Array], rows: Ints, flags: Bools | None) -> Array:
    """The states, and from the last step on the next states: later rows may be padding."""
    states, arrivals = part["state"], part["next_state"]
    if arrivals.shape != states.shape:
        raise ValueError("the next states must have the same shape as the states")
    ends = np.append(blank(part["action"])[1:], True)
    last = int((ends if flags is None or flags.all() else ends | flags).argmax())
    gaps = ~np.isclose(arrivals[:last], states[1 : last + 1], rtol=1e-4)
    for place in np.argwhere(gaps & ~np.isnan(arrivals[:last]))[:1, 0]:
        raise ValueError(
            f"row {rows[place]}, column next_state: it is not the state of row "
            f"{rows[place + 1]}. Is a row missing, or a column that tells the episodes apart?"
        )
    if np.isnan(arrivals[last]).all():
        return states
    return np.concatenate([states[: last + 1], arrivals[last:]])


def _last_text(part: Mapping[str, Array], role: str) -> str:
    given = [cell for cell in part.get(role, np.zeros(0)).tolist()[::-1] if cell not in ("", b"")]
    last = given[0] if given else ""
    return last.decode(errors="replace") if isinstance(last, bytes) else str(last)


def _seed(text: str) -> int | None:
    """Another program's column of this name may hold anything; only a replay shows a true seed."""
    try:
        grouped = re.fullmatch(r"\d{1,3}(\D\d{3})+", text)
        number = Decimal(re.sub(r"\D", "", text) if grouped else text.replace(",", "."))
        return int(number) if 0 <= number < 2**64 else None
    except InvalidOperation:
        return None


def table_of(recording: Recording) -> dict[str, Array]:
    """An episode's last row has its final state, no action, and all that it has only once."""
    sizes = np.array([len(episode) + 1 for episode in recording])
    table = {
        "episode": np.repeat(np.arange(len(recording)), sizes),
        "state": np.concatenate([episode.observations for episode in recording]),
        "action": np.concatenate([np.append(e.actions, no_action(e.actions)) for e in recording]),
    }
    if any(episode.rewards is not None for episode in recording):
        table["reward"] = np.concatenate(
            [
                np.full(len(e) + 1, np.nan)
                if e.rewards is None
                else np.append(e.rewards, np.float32("nan"))
                for e in recording
            ]
        )
    for role in ("ending", "seed", "player"):
        values = (getattr(episode, role) for episode in recording)
        texts = np.array([b"" if value is None else str(value).encode() for value in values])
        table[role] = np.zeros(sizes.sum(), texts.dtype)
        table[role][sizes.cumsum() - 1] = texts
    return table
