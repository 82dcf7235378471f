"""One episode of play."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from irl_demos.store import plain
from irl_envs import checks
from irl_envs.arrays import Array, Floats, Ints

Ending: TypeAlias = Literal["terminated", "truncated", "quit"]
HUMAN = "human"


@dataclass(frozen=True, eq=False, repr=False)
class Episode:
    observations: Array  # (T + 1, ...)
    actions: Ints  # (T,)
    ending: Ending  # the world ended it, the time limit did, or the player stopped
    rewards: Floats | None = None  # (T,) the world's own, where known
    seed: int | None = None  # env.reset(seed=seed) and the actions replay the episode
    player: str = "unknown"  # "human", or "script:" and a name

    def __post_init__(self) -> None:
        checks.one_of("ending", self.ending, get_args(Ending))
        for name in ("observations", "actions", "rewards"):  # numba and torch need them plain too
            if (array := getattr(self, name)) is not None and array.ndim:
                object.__setattr__(self, name, plain(array))
        if self.actions.ndim != 1 or self.actions.dtype.kind not in "iu":
            raise ValueError(
                f"actions must be one integer per step, not {self.actions.dtype} "
                f"of shape {self.actions.shape}"
            )
        if self.seed is not None:
            object.__setattr__(self, "seed", checks.whole("seed", self.seed, 0))
        if len(self) == 0:
            raise ValueError("an episode needs at least one step")
        if self.observations.dtype.kind not in "biuf":
            raise ValueError("observations must be numbers, or arrays of numbers of one shape")
        if not np.isfinite(self.observations).all():
            raise ValueError("observations hold NaN or infinity")
        if len(self.observations) != len(self) + 1:
            raise ValueError(
                f"{len(self)} actions need {len(self) + 1} observations, "
                f"not {len(self.observations)}"
            )
        if self.rewards is not None and self.rewards.shape != self.actions.shape:
            raise ValueError(f"{len(self)} actions need as many rewards, not {self.rewards.shape}")
        if self.rewards is not None and not np.isfinite(self.rewards).all():
            raise ValueError("rewards hold NaN or infinity")

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        return (
            f"Episode(steps={len(self)}, observations={self.observations.shape}, "
            f"ending={self.ending!r}, player={self.player!r})"
        )

    @property
    def true_return(self) -> float | None:
        return None if self.rewards is None else float(self.rewards.sum())
