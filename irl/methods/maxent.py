"""Maximum causal entropy IRL (Ziebart, 2010), discounted or to a finite horizon.

The demonstrator is taken to choose by π(a | s) ∝ exp(β Q(s, a)), where

    Q(s, a) = θ · φ(s, a) + γ Σ_s′ P(s′ | s, a) log(Σ_a′ exp(β Q(s′, a′))) / β

θ maximises the likelihood of the demonstrated actions. At discount 1 that matches expected
feature counts, without blaming the demonstrator for how the dice fell.
"""

from dataclasses import dataclass
from typing import ClassVar

from irl.methods.likelihood import LikelihoodSettings
from irl.methods.selection import recover
from irl.planning import MAX_HORIZON
from irl.planning.kernels import SOFT
from irl_envs import checks

__all__ = ["Settings", "recover"]


@dataclass(frozen=True)
class Settings(LikelihoodSettings):
    method: ClassVar[str] = "maxent"
    backup: ClassVar[int] = SOFT

    horizon: int | None = None  # the steps that an episode can last; by default without end

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.horizon is not None:
            checks.whole("horizon", self.horizon, 1, MAX_HORIZON)
