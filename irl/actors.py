"""A network that gives each action a probability. It plays on NumPy and is trained on torch."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from irl.networks import Encoder, count_inputs
from irl_demos import store
from irl_envs import checks
from irl_envs.arrays import Array, Floats, Ints
from irl_envs.blocks import ActionBlocks
from irl_envs.world import World

GAIN = 4.0  # on the outputs, so that they move faster than the hidden layer
BARRED = -1e4  # added to the logit of an action that fails a gate which another one passes


class Inputs(NamedTuple):
    """Arrays or tensors."""

    own: Any  # (B, A, width) what the observation says of each action
    shared: Any  # (B, rest)
    barred: Any  # (B, A) 0 or BARRED


def traits(weights: Mapping[str, Any], kinds: Any, inputs: Inputs) -> Any:
    """(B, A, hidden). One hidden layer serves all actions; each kind has its own bias."""
    own, shared, _ = inputs
    count, actions, width = own.shape
    hidden = (shared @ weights["shared"])[:, None] + weights["bias"][kinds]
    if width:
        hidden += (own.reshape(-1, width) @ weights["own"]).reshape(count, actions, -1)
    return rectified(hidden)


def logits(weights: Mapping[str, Any], kinds: Any, inputs: Inputs) -> Any:
    """(B, A)."""
    outputs = traits(weights, kinds, inputs).swapaxes(0, 1) @ weights["out"][kinds][:, :, None]
    return GAIN * outputs[:, :, 0].T + inputs.barred


def values(weights: Mapping[str, Any], summary: Any) -> Any:
    """(B,) the critic's, in units of the reward's typical size."""
    hidden = rectified(summary @ weights["critic"] + weights["critic_bias"])
    return GAIN * (hidden @ weights["critic_out"])


def rectified(signal: Any) -> Any:
    return np.maximum(signal, 0, out=signal) if isinstance(signal, np.ndarray) else signal.relu_()


def blocks_of(world: World) -> ActionBlocks:
    """The world's own, or else none: every action then sees the whole observation."""
    own = world.hook("action_blocks") if world.batched else None
    return own or ActionBlocks(0, tuple(range(world.n_actions)), 0)


class ActorPolicy:
    """Takes the likeliest action."""

    kind: ClassVar[str] = "actor"

    def __init__(
        self, encoder: Encoder, blocks: ActionBlocks, weights: dict[str, Floats], unit: float = 1.0
    ) -> None:
        self.encoder, self.blocks, self.weights, self.unit = encoder, blocks, weights, unit
        self.kinds: Ints = np.array(blocks.kinds)

    @classmethod
    def untrained(
        cls, world: World, samples: Array, hidden: int, gated: bool, rng: np.random.Generator
    ) -> Self:
        """`samples` are observations that show how large the inputs are."""
        blocks, space = blocks_of(world), world.env.observation_space
        size, width, kinds = count_inputs(space), blocks.width, max(blocks.kinds) + 1
        # Standardising entry by entry would make the blocks differ.
        as_given = Encoder(np.zeros(size, np.float32), np.ones(size, np.float32), False)
        encoder = as_given if width else Encoder.of(space, samples)
        rest = size - world.n_actions * width
        spread = 1.0 if encoder.numbered else (2 / (width + rest)) ** 0.5
        drawn = {
            "own": rng.normal(0, spread, (width, hidden)),
            "shared": rng.normal(0, spread, (rest, hidden)),
            "bias": rng.normal(0, 0.1, (kinds, hidden)),
            "out": rng.normal(0, 0.003, (1, hidden)).repeat(kinds, axis=0),
            "critic": rng.normal(0, spread / 2, (kinds * width + rest, hidden)),
            "critic_bias": np.zeros(hidden),
            "critic_out": np.zeros(hidden),
        }
        weights = {name: array.astype(np.float32) for name, array in drawn.items()}
        return cls(encoder, blocks if gated else blocks._replace(gates=0), weights)

    def __repr__(self) -> str:
        return f"ActorPolicy(inputs={len(self.encoder.centre)}, hidden={self.hidden})"

    @property
    def hidden(self) -> int:
        return int(self.weights["bias"].shape[1])

    def copy(self) -> Self:
        weights = {name: array.copy() for name, array in self.weights.items()}
        return type(self)(self.encoder, self.blocks, weights, self.unit)

    def act(self, observations: Any) -> Ints:
        return np.asarray(self.q(observations).argmax(axis=1))

    def q(self, observations: Any) -> Floats:
        """(B, A) the logits, which rank actions as their values do."""
        return np.asarray(logits(self.weights, self.kinds, self.inputs(observations)))

    def value(self, observations: Any) -> Floats:
        """(B,) the discounted reward to come, as the critic sees it."""
        return np.asarray(self.unit * values(self.weights, self.summary(self.inputs(observations))))

    def inputs(self, observations: Any) -> Inputs:
        flat, actions = self.encoder(observations), len(self.kinds)
        width, _, gates = self.blocks
        own = flat[:, : actions * width].reshape(len(flat), actions, width)
        tiers = own[:, :, :gates] @ 0.5 ** np.arange(gates, dtype=np.float32)
        barred = (tiers < tiers.max(axis=1, keepdims=True)) * np.float32(BARRED)
        return Inputs(own, flat[:, actions * width :], barred)

    def summary(self, inputs: Inputs) -> Floats:
        """What the critic sees: the most that any action of each kind offers, and the rest."""
        best = [inputs.own[:, self.kinds == kind].max(axis=1) for kind in np.unique(self.kinds)]
        return np.concatenate([*best, inputs.shared], axis=1)

    def check(self, world: World) -> None:
        self.encoder.check(len(self.kinds), world)

    def to_arrays(self) -> dict[str, Array]:
        encoder = self.encoder.to_arrays()
        sizes = np.array([self.blocks.width, self.blocks.gates])
        own = {"sizes": sizes, "kinds": self.kinds, "unit": np.array([self.unit])}
        return encoder | own | store.prefixed("weights", self.weights)

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        encoder = Encoder.from_arrays(arrays)
        width, gates = arrays["sizes"].tolist()
        blocks = ActionBlocks(width, tuple(arrays["kinds"].tolist()), gates)
        policy = cls(encoder, blocks, store.under("weights", arrays), float(arrays["unit"][0]))
        checks.finite("its logits", policy.q(encoder.blank()), (1, len(blocks.kinds)))
        checks.finite("its value", policy.value(encoder.blank()), (1,))
        return policy
