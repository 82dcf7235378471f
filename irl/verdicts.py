"""What a fit says of its own behaviour."""

from enum import StrEnum
from typing import NamedTuple


class Likeness(StrEnum):
    ALIKE = "alike"
    TOO_LITTLE_PLAY = "too-little-play"
    FEATURES_BLIND = "features-blind"  # the play differs in a way that the features do not show
    UNLIKE = "unlike"


class Verdict(NamedTuple):
    """How the fit's policy compares with the demonstrations. It prints as its `text`."""

    likeness: Likeness
    text: str

    def __str__(self) -> str:
        return self.text
