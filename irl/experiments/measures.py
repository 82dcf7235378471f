"""How like the demonstrator a policy is."""

import numpy as np

from irl.counting import demonstrated
from irl.expectations import Expectations
from irl.methods.apprenticeship.pool import Pool, Settings
from irl.policies import MixturePolicy, StorablePolicy
from irl_demos.recording import Recording
from irl_envs.arrays import Floats
from irl_envs.world import World

MOST_DISCOUNT = 0.999  # counting needs one below 1


class Yardstick:
    """Distances between feature expectations, where 1 is random play's from the recording's."""

    def __init__(self, recording: Recording, world: World, seed: int) -> None:
        discount = min(world.discount, MOST_DISCOUNT)
        counting, count, *_ = demonstrated(recording, world, np.ones(len(recording)), discount)
        aim = Expectations(world.feature_names, counting, *count)
        self._pool = Pool(world, aim, Settings(), seed)
        self._anchor = aim.expert / self._pool.scale
        self._unit = float(np.linalg.norm(self._anchor - self._pool.points[0])) or 1.0
        # How far the demonstrator's true expectations are likely to be from the recording's.
        self.sampling_error = (
            self._size(count.error / self._pool.scale) if len(recording) > 1 else None
        )

    def distance(self, policy: StorablePolicy) -> float:
        parts = [(1.0, policy)]
        if isinstance(policy, MixturePolicy):
            parts = list(zip(policy.shares, policy.members, strict=True))
        point = sum(share * self._pool.add(member) for share, member in parts if share)
        return self._size(point - self._anchor)

    def _size(self, gap: Floats) -> float:
        return float(np.linalg.norm(gap)) / self._unit


def agreement(policy: StorablePolicy, recording: Recording) -> float:
    """The share of the steps in which the policy would have done the same."""
    same = sum(np.count_nonzero(policy.act(e.observations[:-1]) == e.actions) for e in recording)
    return float(same / recording.steps)
