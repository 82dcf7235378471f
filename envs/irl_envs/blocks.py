"""Observations that ask the same questions of each action."""

from typing import NamedTuple


class ActionBlocks(NamedTuple):
    """An env's `action_blocks`: its observation begins with `width` entries for each action."""

    width: int
    kinds: tuple[int, ...]  # actions of one kind are alike, such as the four moves; from 0 up
    gates: int  # each block begins with so many flags that an action should have, the chief first
