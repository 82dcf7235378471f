"""Maximum likelihood IRL (Babeş-Vroman, Marivate, Subramanian and Littman, 2011).

The demonstrator is taken to choose by π(a | s) ∝ exp(β Q(s, a)), and to know that it will:

    Q(s, a) = θ · φ(s, a) + γ Σ_s′ P(s′ | s, a) Σ_a′ π(a′ | s′) Q(s′, a′)

This backup is no contraction, and can have several fixed points. The search for one always starts
from V = 0, so the likelihood is a function of θ alone.
"""

from dataclasses import dataclass
from typing import ClassVar

from irl.methods.likelihood import LikelihoodSettings
from irl.methods.selection import recover
from irl.planning.kernels import BOLTZMANN

__all__ = ["Settings", "recover"]


@dataclass(frozen=True)
class Settings(LikelihoodSettings):
    method: ClassVar[str] = "mlirl"
    backup: ClassVar[int] = BOLTZMANN
