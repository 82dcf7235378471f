"""irlkit: record play, recover the reward behind it, see it, and train agents on it."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from irl.agents import train
    from irl.convergence import ConvergenceWarning
    from irl.demonstrators import record
    from irl.editing import edit
    from irl.evaluation import Evaluation, evaluate
    from irl.experiments.comparing import Comparison, compare
    from irl.experiments.sweeping import sweep
    from irl.exporting import export
    from irl.loading import load
    from irl.methods import fit
    from irl.methods.clustering import Intentions, cluster
    from irl.methods.trust import Trust, trust
    from irl.planning import Plan, solve
    from irl.planning.judging import regret, reward_distance
    from irl.planning.soft import occupancy, soft_policy
    from irl.plots import plot
    from irl.results import Agent, Fit
    from irl.rewards import Reward
    from irl.teaching import teach
    from irl.watching import watch
    from irl.wrapping import RewardWrapper
    from irl_demos.episode import Episode
    from irl_demos.exchange import import_recording
    from irl_demos.exchange.imitation import to_trajectories
    from irl_demos.exchange.minari import to_minari
    from irl_demos.recording import Recording
    from irl_envs.making import make_world
    from irl_envs.puddle import random_map
    from irl_envs.tabular.model import TabularMDP

# Each name is imported on first use, which keeps `import irl` and `irl --help` quick.
_HOMES = {
    "Agent": "irl.results",
    "Comparison": "irl.experiments.comparing",
    "ConvergenceWarning": "irl.convergence",
    "Episode": "irl_demos.episode",
    "Evaluation": "irl.evaluation",
    "Fit": "irl.results",
    "Intentions": "irl.methods.clustering",
    "Plan": "irl.planning",
    "Recording": "irl_demos.recording",
    "Reward": "irl.rewards",
    "RewardWrapper": "irl.wrapping",
    "TabularMDP": "irl_envs.tabular.model",
    "Trust": "irl.methods.trust",
    "cluster": "irl.methods.clustering",
    "compare": "irl.experiments.comparing",
    "edit": "irl.editing",
    "evaluate": "irl.evaluation",
    "export": "irl.exporting",
    "fit": "irl.methods",
    "import_recording": "irl_demos.exchange",
    "load": "irl.loading",
    "make_world": "irl_envs.making",
    "occupancy": "irl.planning.soft",
    "plot": "irl.plots",
    "random_map": "irl_envs.puddle",
    "record": "irl.demonstrators",
    "regret": "irl.planning.judging",
    "reward_distance": "irl.planning.judging",
    "soft_policy": "irl.planning.soft",
    "solve": "irl.planning",
    "sweep": "irl.experiments.sweeping",
    "teach": "irl.teaching",
    "to_minari": "irl_demos.exchange.minari",
    "to_trajectories": "irl_demos.exchange.imitation",
    "train": "irl.agents",
    "trust": "irl.methods.trust",
    "watch": "irl.watching",
}
__all__ = [
    "Agent",
    "Comparison",
    "ConvergenceWarning",
    "Episode",
    "Evaluation",
    "Fit",
    "Intentions",
    "Plan",
    "Recording",
    "Reward",
    "RewardWrapper",
    "TabularMDP",
    "Trust",
    "cluster",
    "compare",
    "edit",
    "evaluate",
    "export",
    "fit",
    "import_recording",
    "load",
    "make_world",
    "occupancy",
    "plot",
    "random_map",
    "record",
    "regret",
    "reward_distance",
    "soft_policy",
    "solve",
    "sweep",
    "teach",
    "to_minari",
    "to_trajectories",
    "train",
    "trust",
    "watch",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'irl' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
