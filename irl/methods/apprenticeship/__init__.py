"""Apprenticeship learning: the loop that projection, max-margin and editing share."""

from irl.methods.apprenticeship.loop import imitate
from irl.methods.apprenticeship.pool import Settings

__all__ = ["Settings", "imitate"]
