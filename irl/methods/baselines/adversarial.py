"""What GAIL and AIRL share: PPO learns from a discriminator that tells its play from the expert's.

Episodes may differ in length here. Where they do, the sign of the learned reward alone favours
surviving or finishing; `irl compare` shows how much with its constant-reward control.
"""

from dataclasses import dataclass
from typing import Any

from imitation.util import networks
from stable_baselines3 import PPO

from irl.evaluation import evaluate
from irl.methods.baselines.bridge import Bridge, Copies, seeded
from irl.methods.problem import Problem, Solution
from irl.settings import layer_sizes, make_whole
from irl_envs import checks
from irl_envs.copies import own_batch, shares_env

POINTS, EPISODES = 10, 32  # of the history, and behind each point


@dataclass(frozen=True)
class Settings:
    steps: int = 300_000
    copies: int = 16
    round_steps: int = 2048  # played between bouts of learning
    batch_size: int = 256
    epochs: int = 5
    learning_rate: float = 1e-3
    entropy: float = 0.01
    discriminator_updates: int = 4  # per round
    discriminator_rate: float = 1e-3
    hidden: tuple[int, ...] = (64, 64)

    def __post_init__(self) -> None:
        make_whole(self, "steps", "copies", "epochs", "discriminator_updates")
        for name in ("round_steps", "batch_size"):
            object.__setattr__(self, name, checks.whole(name, getattr(self, name), 2))
        object.__setattr__(self, "hidden", layer_sizes(self.hidden))
        checks.positive("learning_rate", self.learning_rate)
        checks.positive("discriminator_rate", self.discriminator_rate)
        checks.number("entropy", self.entropy, 0)


def compete(problem: Problem, settings: Settings, method: Any, reward_net: Any) -> Solution:
    """`method` is the library's trainer, and `reward_net` makes its discriminator."""
    world = problem.world
    with seeded(problem.seed):
        bridge = Bridge(problem, settings.hidden)
        batch = own_batch(world, settings.copies, int(bridge.rng.integers(2**63)), None)
        copies = Copies(batch, bridge)
        player = PPO(
            "MlpPolicy",
            copies,
            learning_rate=settings.learning_rate,
            n_steps=-(-settings.round_steps // copies.num_envs),
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=problem.discount,
            ent_coef=settings.entropy,
            policy_kwargs=bridge.network,
            device="cpu",
        )
        trainer = method(
            demonstrations=bridge.demonstrations(settings.round_steps // 2),
            demo_batch_size=settings.round_steps // 2,
            venv=copies,
            gen_algo=player,
            reward_net=reward_net(**bridge.spaces),
            n_disc_updates_per_round=settings.discriminator_updates,
            disc_opt_kwargs={"lr": settings.discriminator_rate},
            allow_variable_horizon=True,
            custom_logger=bridge.logger,
        )
        rounds = -(-settings.steps // trainer.gen_train_timesteps)
        # Playing in the learner's own env would cut its episode.
        scored = world.has_reward and not shares_env(batch, world)
        steps, scores = [], []
        for number in range(1, rounds + 1):
            trainer.train_gen()
            with networks.training(trainer.reward_train):
                found = [trainer.train_disc() for _ in range(settings.discriminator_updates)]
            if number * POINTS // rounds > (number - 1) * POINTS // rounds:
                steps.append(player.num_timesteps)
                score = found[-1]["disc_acc"]
                if scored:  # for the history alone: the last policy is the result
                    policy = bridge.policy(player.policy)
                    score = evaluate(policy, world, episodes=EPISODES, seed=number).mean_return
                scores.append(score)
                problem.on_round(f"Step {steps[-1]:,} of {settings.steps:,}")
    history = {"step": steps, "return" if scored else "discriminator's accuracy": scores}
    return bridge.solution(player.policy, history, f"played {steps[-1]:,} steps")
