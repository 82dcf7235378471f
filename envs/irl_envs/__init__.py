"""The worlds, their features and drawing, and the tabular model. Importing registers the ids."""

import os

import gymnasium

# pygame's greeting would land in the standard output of commands that print JSON.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

gymnasium.register("Puddle-v0", entry_point="irl_envs.puddle.env:PuddleEnv")
gymnasium.register(
    "ToyCar-v0",
    entry_point="irl_envs.car.env:ToyCarEnv",
    vector_entry_point="irl_envs.car.env:make_vector_env",
)
gymnasium.register(
    "Bomberman-v0",
    entry_point="irl_envs.bomberman.env:BombermanEnv",
    vector_entry_point="irl_envs.bomberman.env:make_vector_env",
)

SHORT_NAMES = {"puddle": "Puddle-v0", "car": "ToyCar-v0", "bomberman": "Bomberman-v0"}
