import re
import runpy
from pathlib import Path

import pytest

from irl_envs.bomberman import rich
from irl_envs.bomberman.report import FEATURES

PAGE = (Path(__file__).parents[3] / "docs" / "bomberman.md").read_text(encoding="utf-8")


def test_the_examples_run(tmp_path):
    pytest.importorskip("pettingzoo")
    script = tmp_path / "examples.py"
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), "utf-8")
    names = runpy.run_path(str(script))
    assert names["events"][1] == ["BOMB_DROPPED"]
    heaven = names["Game"].random(seed=0, scenario="coin-heaven")
    assert names["score_after"](heaven.games, 0, 4, 0) > 0
    assert heaven.scores == [0] * 4


def test_the_page_lists_every_feature_and_the_size_of_rich():
    assert all(f"`{name}`" in PAGE for name in FEATURES)
    assert f"{len(rich.INPUTS)} floats in [0, 1] | {len(rich.PER_ACTION)} answers" in PAGE
