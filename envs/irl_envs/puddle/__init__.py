"""The puddle gridworld: its maps, rules and Gymnasium env."""

from irl_envs.puddle.env import PuddleEnv
from irl_envs.puddle.maps import CLASSIC, random_map

__all__ = ["CLASSIC", "PuddleEnv", "random_map"]
