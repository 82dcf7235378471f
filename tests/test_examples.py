import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "scripts" / "examples"
EXPECTED = {
    "own_mdp": r"as much as (7\.[5-9]|8\.[0-4]) days",
    "own_env": r"At 12 and at 28 degrees: \['heat', 'off'\]",
    "own_csv": r"likes least: puddle",
    "editing": r"before: [1-9]\.\d\d\n.*after: 0\.00",
    "stable_baselines": r"in 100 of 100 episodes",
}


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_each_example_finds_what_it_should(script, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script))
    assert re.search(EXPECTED[script.stem], capsys.readouterr().out)
