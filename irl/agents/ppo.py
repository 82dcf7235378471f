"""Proximal policy optimisation (Schulman et al., 2017), with λ-returns as the critic's targets.

    maximise  E min(r A, clip(r, 1 − ε, 1 + ε) A) + c H(π),    r = π(a | s) / π_old(a | s)

The last policy is the result: no checkpoint is chosen.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from irl.actors import ActorPolicy, Inputs, logits, values
from irl.agents.budget import Budget
from irl.agents.checkpoints import Checkpoint, State
from irl.agents.dqn.perceptron import computing
from irl.agents.exploration import Explorer
from irl.agents.returns import Curve, flat, lambda_returns, stretch
from irl.agents.task import Learned, Task
from irl.policies import RandomPolicy, StorablePolicy
from irl.settings import make_whole
from irl_demos import store
from irl_envs import checks
from irl_envs.arrays import Array, Floats
from irl_envs.copies import own_batch
from irl_envs.rollout import Tick, rollout

CLIP = 0.2
STEPS_PER_REWARD = 200_000  # of a Responder, unless `steps` is set
POINTS = 25  # of the history, in the usual budget


@dataclass(frozen=True)
class Settings:
    steps: int | None = None  # by default until it stops improving
    hidden: int = 64
    learning_rate: float = 2e-3  # falls to nothing by the end
    copies: int = 128  # of the world; at most 16 of a plain Gymnasium env
    round_steps: int = 3072  # played between bouts of learning
    batch_size: int = 512
    epochs: int | None = None  # passes over each round; by default 1 if batched, and else 8
    trace: float = 0.88  # λ
    entropy: float = 0.01
    gated: bool = True  # never try an action that the world's `action_blocks` advise against

    def __post_init__(self) -> None:
        make_whole(
            self, "hidden", "copies", "round_steps", "batch_size", optional=["steps", "epochs"]
        )
        checks.positive("learning_rate", self.learning_rate)
        checks.number("trace", self.trace, 0, 1)
        checks.number("entropy", self.entropy, 0)
        if self.gated not in (True, False):
            raise ValueError(f"gated must be true or false, not {self.gated!r}")


def learn(task: Task, settings: Settings) -> Learned:
    budget = Budget(settings.steps, 2_000_000 if task.world.batched else 200_000)
    return _improve(_new_actor(task, settings), task, settings, budget)


class Responder:
    """Begins anew for each reward: a policy that has settled on one no longer explores."""

    def __init__(self, task: Task, settings: Settings) -> None:
        self._task, self._settings = task, settings

    def adopt(self, policies: Sequence[StorablePolicy]) -> None:
        """Nothing is carried over."""

    def respond(self, weights: Floats) -> StorablePolicy:
        self._task = task = self._task._replace(weights=weights, seed=self._task.seed + 1)
        budget = Budget(self._settings.steps or STEPS_PER_REWARD, STEPS_PER_REWARD)
        return _improve(_new_actor(task, self._settings), task, self._settings, budget).policy


def trainable(actor: ActorPolicy) -> dict[str, torch.Tensor]:
    """Tensors that share the actor's memory, so that it plays by each update at once."""
    return {name: torch.from_numpy(array).requires_grad_() for name, array in actor.weights.items()}


def tensors(inputs: Inputs, rows: object = slice(None)) -> Inputs:
    return Inputs(*(torch.from_numpy(np.ascontiguousarray(part[rows])) for part in inputs))


def _new_actor(task: Task, settings: Settings) -> ActorPolicy:
    world, rng = task.world, np.random.default_rng([task.seed, 2])
    batch = own_batch(world, 16, task.seed, task.weights)
    ticks = rollout(batch, RandomPolicy(world.n_actions), world.n_actions, task.seed)
    samples = flat(stretch(ticks, 100).observations)
    return ActorPolicy.untrained(world, samples, settings.hidden, settings.gated, rng)


def _improve(actor: ActorPolicy, task: Task, settings: Settings, budget: Budget) -> Learned:
    world, curve = task.world, Curve()
    batch = own_batch(world, settings.copies, task.seed, task.weights)
    length = math.ceil(settings.round_steps / len(batch.steps))
    round_steps = length * len(batch.steps)
    usual = math.ceil(budget.first / round_steps)
    with computing(1), torch.inference_mode(False):
        update, done = _Update(actor, task, settings), 0

        def state() -> State:
            return {"steps": done * round_steps, "curve": curve.points}, update.to_arrays()

        checkpoint = Checkpoint(task, settings, state)
        if earlier := checkpoint.earlier():
            done, curve.points = earlier[0]["steps"] // round_steps, earlier[0]["curve"]
            update.restore(earlier[1])
            budget.follow(curve.points)
            batch = own_batch(world, settings.copies, task.seed + done, task.weights)
        sampler = Explorer(actor.q, "max-boltzmann", 1.0)  # always explores, so it draws from π
        ticks = task.ticks(batch, sampler, task.seed + done)
        with checkpoint.saving_if_interrupted():
            while done < (rounds := math.ceil(budget.planned / round_steps)):
                play = stretch(ticks, length)
                update(play, settings.learning_rate * (1 - done / rounds))
                curve.note(play)
                done += 1
                if done * POINTS // usual > (done - 1) * POINTS // usual:
                    curve.mark(done * round_steps)
                    budget.follow(curve.points[-1:])
                    task.on_progress(budget.share(done * round_steps))
                checkpoint.save_if_due()
    return Learned(actor.copy(), curve.history(), *budget.outcome(done * round_steps))


class _Update:
    def __init__(self, actor: ActorPolicy, task: Task, settings: Settings) -> None:
        self._actor, self._settings, self._discount = actor, settings, task.discount
        self._epochs = settings.epochs or (1 if task.world.batched else 8)
        self._weights = trainable(actor)
        self._optimiser = torch.optim.Adam(self._weights.values(), fused=True)
        self._rng = np.random.default_rng([task.seed, 3])
        self._squares: list[float] = []

    def __call__(self, play: Tick, rate: float) -> None:
        actor, settings = self._actor, self._settings
        self._choose_unit(play.rewards)
        inputs = actor.inputs(flat(play.observations))
        summary = actor.summary(inputs)
        ahead = actor.value(flat(play.next_observations)).reshape(play.rewards.shape)
        targets = flat(lambda_returns(play, ahead, self._discount, settings.trace)) / actor.unit
        advantages = targets - values(actor.weights, summary)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-6)
        if not np.isfinite(advantages).all():
            raise ValueError("the values are no longer finite; check observations and rewards")
        kinds, actions = (
            torch.from_numpy(actor.kinds),
            torch.from_numpy(flat(play.actions))[:, None],
        )
        before = torch.from_numpy(logits(actor.weights, actor.kinds, inputs))
        before = before.log_softmax(1).gather(1, actions)[:, 0]
        aims = torch.from_numpy(np.array([targets, advantages], np.float32))

        self._optimiser.param_groups[0]["lr"] = rate
        parts = math.ceil(len(targets) / settings.batch_size)
        for _ in range(self._epochs):
            for rows in np.array_split(self._rng.permutation(len(targets)), parts):
                target, advantage = aims[:, rows]
                logs = logits(self._weights, kinds, tensors(inputs, rows)).log_softmax(1)
                ratio = (logs.gather(1, actions[rows])[:, 0] - before[rows]).exp()
                gain = torch.minimum(ratio * advantage, ratio.clip(1 - CLIP, 1 + CLIP) * advantage)
                entropy = -(logs.exp() * logs).sum(1)
                error = values(self._weights, torch.from_numpy(summary[rows])) - target
                self._optimiser.zero_grad()
                (error**2 - gain - settings.entropy * entropy).mean().backward()
                self._optimiser.step()

    def to_arrays(self) -> dict[str, Array]:
        arrays = store.prefixed("weights", self._actor.weights) | {
            "squares": np.array(self._squares)
        }
        for number, moments in self._optimiser.state_dict()["state"].items():
            arrays |= {f"adam/{number}/{name}": value.numpy() for name, value in moments.items()}
        return arrays

    def restore(self, arrays: dict[str, Array]) -> None:
        for name, weights in store.under("weights", arrays).items():
            self._actor.weights[name][...] = weights
        self._squares, saved = arrays["squares"].tolist(), self._optimiser.state_dict()
        for key, value in store.under("adam", arrays).items():
            number, name = key.split("/")
            tensor = torch.tensor(value.item() if name == "step" else value)
            saved["state"].setdefault(int(number), {})[name] = tensor
        self._optimiser.load_state_dict(saved)

    def _choose_unit(self, rewards: Floats) -> None:
        """So that one learning rate suits rewards of any size."""
        self._squares.append(float(np.mean(rewards**2)))
        horizon = 1 / max(1 - self._discount, 0.01)
        self._actor.unit = math.sqrt(horizon * np.mean(self._squares)) or 1.0
