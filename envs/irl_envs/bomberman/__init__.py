"""Bomberman by the rules of the Heidelberg course. `parallel` holds the PettingZoo env."""

from irl_envs.bomberman.game import Game

__all__ = ["Game"]
