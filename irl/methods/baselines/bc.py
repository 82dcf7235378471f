"""Behavioural cloning (Pomerleau, 1988): the network under which the actions are likeliest."""

from dataclasses import dataclass
from typing import Any

import torch
from imitation.algorithms.bc import BC
from stable_baselines3.common.policies import ActorCriticPolicy

from irl.methods.baselines.bridge import Bridge, seeded
from irl.methods.problem import Problem, Solution
from irl.settings import layer_sizes, make_whole
from irl_envs import checks

STAGES = 10


@dataclass(frozen=True)
class Settings:
    updates: int = 2000
    batch_size: int = 128
    learning_rate: float = 1e-3
    hidden: tuple[int, ...] = (64, 64)

    def __post_init__(self) -> None:
        make_whole(self, "updates", "batch_size")
        object.__setattr__(self, "hidden", layer_sizes(self.hidden))
        checks.positive("learning_rate", self.learning_rate)


def recover(problem: Problem, settings: Settings) -> Solution:
    with seeded(problem.seed):
        bridge = Bridge(problem, settings.hidden)
        cloner = new_cloner(bridge, settings.batch_size, settings.learning_rate)
        cloner.set_demonstrations(bridge.demonstrations(settings.batch_size))
        stage, curve = -(-settings.updates // STAGES), [log_likelihood(cloner, bridge)]
        for _ in range(STAGES):
            cloner.train(n_batches=stage, progress_bar=False)
            curve.append(log_likelihood(cloner, bridge))
    return bridge.solution(
        cloner.policy,
        {"update": range(0, stage * STAGES + 1, stage), "log-likelihood per step": curve},
        f"cloned in {stage * STAGES:,} updates; log-likelihood {curve[-1]:.3f} per step",
    )


def new_cloner(bridge: Bridge, batch_size: int, learning_rate: float) -> Any:
    arguments: dict[str, Any] = bridge.spaces | bridge.network
    return BC(
        **bridge.spaces,
        policy=ActorCriticPolicy(**arguments, lr_schedule=lambda _: learning_rate),
        rng=bridge.rng,
        batch_size=batch_size,
        optimizer_kwargs={"lr": learning_rate},
        device="cpu",
        custom_logger=bridge.logger,
    )


def log_likelihood(cloner: Any, bridge: Bridge) -> float:
    """Of a sample of the recorded actions."""
    steps = next(iter(bridge.demonstrations(1024)))
    with torch.no_grad():
        return -float(cloner.loss_calculator(cloner.policy, steps["obs"], steps["acts"]).neglogp)
