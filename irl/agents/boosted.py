"""Gradient-boosted Q: one ensemble of regression trees for each action (Friedman, 2001)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from irl.agents.fitted import FittedResponder, FittedSettings, Samples, iterate
from irl.agents.task import Learned, Task
from irl.networks import Encoder
from irl.trees import BoostedPolicy, lightgbm
from irl_envs import checks


@dataclass(frozen=True)
class Settings(FittedSettings):
    trees: int = 30  # for each action
    leaves: int = 16
    learning_rate: float = 0.3
    weighted: bool = True  # by how certain each value is; otherwise all count alike

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("trees", self.trees)
        checks.whole("leaves", self.leaves, 2, 100_000)
        checks.number("learning_rate", checks.positive("learning_rate", self.learning_rate), 0, 1)
        if self.weighted not in (True, False):
            raise ValueError(f"weighted must be true or false, not {self.weighted!r}")


def learn(task: Task, settings: Settings) -> Learned:
    lightgbm()  # says at once if it is missing
    return iterate(task, settings, partial(regress, settings=settings))


class Responder(FittedResponder):
    def __init__(self, task: Task, settings: Settings) -> None:
        super().__init__(task, partial(learn, settings=settings))


def regress(encoder: Encoder, samples: Sequence[Samples], settings: Settings) -> BoostedPolicy:
    library, boosters = lightgbm(), []
    for inputs, means, counts, certainty in samples:
        options = {
            "num_leaves": int(settings.leaves),
            "learning_rate": settings.learning_rate,
            # A row that pools many steps may have a leaf to itself.
            "min_data_in_leaf": int(10 / counts.mean()),
            "min_sum_hessian_in_leaf": 1e-9,
            "min_data_in_bin": 1,
            "max_bin": 63,
            "feature_pre_filter": False,
            "force_col_wise": True,
            "num_threads": 1,
            "verbosity": -1,
        }
        weights = certainty / certainty.mean() if settings.weighted else None
        data = library.Dataset(inputs, means, weight=weights)
        boosters.append(library.train(options, data, int(settings.trees)))
    return BoostedPolicy(encoder, boosters)
