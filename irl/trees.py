"""Gradient-boosted trees as a policy."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from irl.networks import Encoder
from irl_envs.arrays import Array, Floats, Ints
from irl_envs.extras import require
from irl_envs.world import World


def lightgbm() -> Any:
    return require("lightgbm", "boosting")


class BoostedPolicy:
    """Takes the action whose trees promise most. They are stored in LightGBM's text format."""

    kind: ClassVar[str] = "boosted"

    def __init__(self, encoder: Encoder, boosters: Sequence[Any]) -> None:
        self.encoder, self.boosters = encoder, tuple(boosters)

    def __repr__(self) -> str:
        return f"BoostedPolicy(trees={sum(booster.num_trees() for booster in self.boosters)})"

    def act(self, observations: Any) -> Ints:
        return np.asarray(self.q(observations).argmax(axis=1))

    def q(self, observations: Any) -> Floats:
        inputs = self.encoder(observations)
        return np.column_stack([trees.predict(inputs, num_threads=1) for trees in self.boosters])

    def check(self, world: World) -> None:
        self.encoder.check(len(self.boosters), world)

    def to_arrays(self) -> dict[str, Array]:
        encoder = self.encoder.to_arrays()
        texts = (booster.model_to_string().encode() for booster in self.boosters)
        return encoder | {
            f"trees{n}": np.frombuffer(text, np.uint8) for n, text in enumerate(texts)
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        encoder = Encoder.from_arrays(arrays)
        count = sum(name.startswith("trees") for name in arrays)
        texts = (arrays[f"trees{n}"].tobytes().decode() for n in range(count))
        try:
            policy = cls(encoder, [lightgbm().Booster(model_str=text) for text in texts])
            policy.q(encoder.blank())
        except lightgbm().basic.LightGBMError as error:
            raise ValueError(f"LightGBM refuses its trees: {error}") from None
        return policy
