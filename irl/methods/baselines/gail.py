"""Generative adversarial imitation learning (Ho and Ermon, 2016)."""

from imitation.algorithms.adversarial.gail import GAIL
from imitation.rewards.reward_nets import BasicRewardNet

from irl.methods.baselines.adversarial import Settings, compete
from irl.methods.problem import Problem, Solution

__all__ = ["Settings", "recover"]


def recover(problem: Problem, settings: Settings) -> Solution:
    return compete(problem, settings, GAIL, BasicRewardNet)
