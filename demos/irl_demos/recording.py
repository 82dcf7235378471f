"""Episodes, with all that is needed to rebuild their world."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from irl_demos.episode import Episode
from irl_demos.files import PathLike
from irl_demos.folder import RecordingFolder
from irl_envs import checks
from irl_envs.spec import WorldSpec


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    episodes: tuple[Episode, ...]
    world: WorldSpec | None = None
    feature_names: tuple[str, ...] = ()  # as they were when recorded

    def __len__(self) -> int:
        return len(self.episodes)

    def __iter__(self) -> Iterator[Episode]:
        return iter(self.episodes)

    def __repr__(self) -> str:
        world = self.world and self.world.id
        return f"Recording(episodes={len(self)}, steps={self.steps}, world={world!r})"

    @property
    def steps(self) -> int:
        return sum(map(len, self.episodes))

    def subset(self, indices: Sequence[int]) -> "Recording":
        return replace(self, episodes=tuple(self.episodes[index] for index in indices))

    def save(self, path: PathLike, *, force: bool = False) -> None:
        RecordingFolder(path).create(self.world, self.feature_names, self.episodes, force=force)

    @classmethod
    def load(cls, path: PathLike) -> "Recording":
        folder = RecordingFolder(path)
        return cls(tuple(folder.episodes()), folder.world, folder.feature_names)

    @classmethod
    def from_arrays(
        cls,
        observations: Sequence[Any],
        actions: Sequence[Any],
        *,
        terminated: Sequence[bool] | None = None,
        rewards: Sequence[Any] | None = None,
        final_state: bool = True,
        shift: int = 0,
    ) -> "Recording":
        """A recording from lists with one entry per episode: T + 1 observations and T actions.

        Args:
            terminated: whether the world ended each episode; otherwise it was cut short.
            rewards: T true rewards per episode, if they are known.
            final_state: False if each episode has only T observations.
            shift: 1 if the action taken from observation t stands at t + 1; -1 if at t - 1.
                Steps that lose their observation or action by this are left out.
        """
        shift = checks.whole("shift", shift, -1, 1)
        count = len(observations)
        for name, values in {
            "actions": actions,
            "terminated": terminated,
            "rewards": rewards,
        }.items():
            if values is not None and (not hasattr(values, "__len__") or len(values) != count):
                raise ValueError(f"{name} needs one entry for each of the {count} episodes")
        episodes = []
        for index in range(count):
            try:
                episodes.append(
                    _aligned(
                        observations[index],
                        actions[index],
                        None if rewards is None else rewards[index],
                        terminated is not None and bool(terminated[index]),
                        final_state,
                        shift,
                    )
                )
            except ValueError as error:
                raise ValueError(f"episode {index}: {error}") from None
        return cls(tuple(episodes))


def paired(observations: int, actions: int, shift: int) -> tuple[slice, slice, bool]:
    """Of so many observations and actions, the T + 1 and the T that make whole steps.

    Also whether the last step is among them.
    """
    first, last = max(0, -shift), min(observations - 1, actions - shift)
    whole = last + 1 == observations and (shift == 1 or actions < observations)
    return slice(first, last + 1), slice(first + shift, last + shift), whole


def _aligned(
    observations: Any, actions: Any, rewards: Any, terminated: bool, final_state: bool, shift: int
) -> Episode:
    observations, actions = np.array(observations), np.array(actions)
    if observations.ndim == 0 or actions.ndim == 0:
        raise ValueError("this is a single number; pass lists with one array per episode")
    if actions.dtype.kind in "fb" and (checks.finite("actions", actions) % 1 == 0).all():
        actions = actions.astype(np.int64)
    if len(observations) != len(actions) + final_state:
        hint = "; pass final_state=False if the final state is missing"
        raise ValueError(
            f"{len(actions)} actions need {len(actions) + final_state} observations, "
            f"not {len(observations)}{hint if len(observations) == len(actions) else ''}"
        )
    states, steps, whole = paired(len(observations), len(actions), shift)
    if terminated and not whole:
        raise ValueError("the step that ends it lacks its action or its final state; append that")
    return Episode(
        observations[states],
        actions[steps],
        "terminated" if terminated else "truncated",
        None if rewards is None else checks.finite("rewards", rewards, actions.shape)[steps],
    )
