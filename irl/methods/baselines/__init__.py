"""Thin adapters over the `imitation` library. They learn a policy, and no reward that is kept."""

from irl_envs.extras import require

require("imitation", "imitation")
