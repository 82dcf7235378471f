"""Agents that are particular to Bomberman: the report's, switches between models, and search."""

from irl.bomberman.report import report_agent
from irl.bomberman.searching import with_search
from irl.bomberman.switching import switched

__all__ = ["report_agent", "switched", "with_search"]
