"""The worlds, their features and drawing, and the tabular model. Importing registers the ids."""

import os

import gymnasium

# pygame's greeting would land in the standard output of commands that print JSON.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

# By the name that commands take: the id, the env, and a vector env if the world has a batch.
WORLDS = {
    "puddle": ("Puddle-v0", "irl_envs.puddle.env:PuddleEnv", None),
    "car": ("ToyCar-v0", "irl_envs.car.env:ToyCarEnv", "irl_envs.car.env:make_vec"),
    "bomberman": (
        "Bomberman-v0",
        "irl_envs.bomberman.env:BombermanEnv",
        "irl_envs.bomberman.env:make_vec",
    ),
}
SHORT_NAMES = {name: world[0] for name, world in WORLDS.items()}

for _id, _env, _vector_env in WORLDS.values():
    gymnasium.register(_id, entry_point=_env, vector_entry_point=_vector_env)
