import json
import os

import gymnasium
import pytest

from irl.cli import run

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["SDL_AUDIODRIVER"] = "dummy"
os.environ["SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS"] = "1"


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs `irl` in an empty folder. Returns its JSON, or with `fails=True` its one-line error."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, fails=False):
        status = run([*map(str, arguments), "--json"])
        out, err = capsys.readouterr()
        if not fails:
            assert status == 0, err
            return json.loads(out)
        assert status != 0
        assert out == ""
        [line] = [line for line in err.splitlines() if not line.startswith("Compiling")]
        return line

    return call


@pytest.fixture
def newest():
    """The id of a Gymnasium env's newest version, which depends on the release of Gymnasium."""
    return lambda name: max(id for id in gymnasium.registry if id.startswith(f"{name}-v"))
