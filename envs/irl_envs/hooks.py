"""What irlkit's own envs tell it beyond Gymnasium's interface."""

from collections.abc import Callable, Mapping
from typing import Any

from irl_envs.arrays import Array, Floats
from irl_envs.blocks import ActionBlocks
from irl_envs.rollout import Policy

# These describe the env's own features, and are void where others have taken their place.
ABOUT_FEATURES = frozenset({"true_weights", "features_of", "feature_units", "outcome_features"})


class Hooks:
    """An env that inherits this may define any of the names below, which `World.hook` reads.

    On any other env they mean nothing to irlkit. These may be methods or properties:

        make_batch    (copies, seed, weights, max_steps) -> Batch, to step many copies at once
        seat          (policy, agent or path) -> the same, or a policy that plays it here
        make_scorer   (batch) -> Scorer, for measures beside the return
        symmetries    (weights) -> pairs of functions that turn observations and actions
        setting       a few words on the options, for the heading of an evaluation
        position      (2,) where the player is, for pictures

    Two static methods are given the options that a file has stored:

        check_stored  (options) -> None; raises if they would run code that the user has not named
        standard      (options) -> the options under which agents are compared
    """

    id: str  # with `options`, JSON arguments, it rebuilds the env
    options: dict[str, Any] | None
    discount: float  # what methods and agents use by default
    max_steps: int  # the env ends each episode by then
    max_copies: int  # the most that a rollout should ask of make_batch
    demonstrators: Mapping[str, Callable[[], Policy]]
    default_method: str
    action_blocks: ActionBlocks | None
    true_weights: Floats
    features_of: Callable[[Array], Floats]  # of arriving at each observation, for unseeded play
    feature_units: Floats  # (K,) the scale on which each feature is matched
    outcome_features: tuple[str, ...]  # those that a look-ahead weighs by default
