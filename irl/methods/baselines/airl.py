"""Adversarial inverse reinforcement learning (Fu, Luo and Levine, 2018).

Its reward is a network, which has no named weights, so only the policy is kept.
"""

from dataclasses import dataclass
from functools import partial

from imitation.algorithms.adversarial.airl import AIRL
from imitation.rewards.reward_nets import BasicShapedRewardNet

from irl.methods.baselines import adversarial
from irl.methods.problem import Problem, Solution


@dataclass(frozen=True)
class Settings(adversarial.Settings):
    discriminator_updates: int = 16


def recover(problem: Problem, settings: Settings) -> Solution:
    shaped = partial(BasicShapedRewardNet, discount_factor=problem.discount)
    return adversarial.compete(problem, settings, AIRL, shaped)
