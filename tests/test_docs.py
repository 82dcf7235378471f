import re
import shlex
import tomllib
from pathlib import Path

import gymnasium
import pytest
import typer

import irl
import irl_envs
from irl.catalogue import METHODS, Method
from irl.cli import app
from irl.experiments.grids import points_of

ROOT = Path(__file__).parent.parent
PAGES = {path.stem: path for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
# The first two have tests of their own, and the third's example trains for minutes.
NOT_RUN = ("architecture", "bomberman", "report")


def blocks(name, language):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[name].read_text("utf-8"), re.S | re.M)
    return [text for kind, text in fenced if kind in language]


def commands(name):
    lines = (line for block in blocks(name, ("", "console")) for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("irl ")]


@pytest.mark.parametrize("name", [n for n in PAGES if blocks(n, ["python"]) and n not in NOT_RUN])
def test_the_python_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in blocks(name, ["python"]):
        exec(example, {})


@pytest.mark.parametrize("name", [name for name in PAGES if commands(name)])
def test_every_command_shown_is_well_formed(name):
    group = typer.main.get_command(app)
    for command, *arguments in commands(name):
        assert group.commands[command].make_context(command, arguments).params


@pytest.mark.parametrize(("name", "count"), [("README", 5), ("own-data", 2), ("trust", 2)])
def test_the_first_commands_run(name, count, cli):
    """A script stands in for the person, and a clip for the window."""
    instead = {"record": ["--by", "optimal"], "watch": ["-o", "clip.gif"]}
    for command in commands(name)[:count]:
        assert cli(*command, *instead.get(command[0], []))


def test_the_sweep_example_is_a_grid():
    [example] = blocks("experiments", ["toml"])
    assert len(points_of(tomllib.loads(example))) == (2 + 1 + 1) * 2 * 3 * 2


def test_one_module_and_one_registration_add_a_method_or_a_world(cli, tmp_path, monkeypatch):
    for module, text in zip(
        ("contrast", "ladder"), blocks("architecture", ["python"]), strict=True
    ):
        (tmp_path / f"{module}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(METHODS, "contrast", Method("contrast", "table"))
    weights = cli("fit", "puddle-optimal", "--method", "contrast", "-o", "fit")["weights"]
    assert weights["puddle"] < 0 < weights["goal"]
    assert irl.plot(irl.load("fit")).axes

    spec = gymnasium.envs.registration.EnvSpec("Ladder-v0", "ladder:LadderEnv")
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    monkeypatch.setitem(irl_envs.SHORT_NAMES, "ladder", spec.id)
    climbs = irl.record("ladder", lambda rungs: 0 * rungs + 1)
    assert irl.fit(climbs, solver_settings={"steps": 2000}).reward["top"] > 0


def test_links_lead_somewhere():
    for page in PAGES.values():
        links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
        for target, anchor in links:
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
