"""Files of every format version open whole, and damaged input of any kind is refused clearly."""

import json
from pathlib import Path

import fuzz
import pytest
from make_stored_examples import contents

import irl
from irl.catalogue import POLICIES
from irl_demos import store

STORED = Path(__file__).parent / "stored"
FILES = sorted(path for path in STORED.glob("v*/*") if path.suffix != ".json")


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_stored_file_opens_whole_and_plays_as_it_did(path, tmp_path):
    expected = json.loads((path.parent / "expected.json").read_text())[path.name]
    source = irl.load(path)
    assert contents(source) == expected
    source.save(tmp_path / "again")
    assert contents(irl.load(tmp_path / "again")) == expected


def test_each_version_and_kind_of_policy_has_a_file():
    assert {path.parent.name for path in FILES} == {
        f"v{n + 1}" for n in range(store.FORMAT_VERSION)
    }
    kinds = {store.read(path).info["policy"] for path in FILES if path.is_file()}
    assert kinds == POLICIES.keys() - {"random"}  # which is only ever a mixture's member


@pytest.mark.parametrize("name", ["fit-likelihood", "agent-table"])
def test_a_newer_version_is_refused_by_name(name, tmp_path, monkeypatch):
    source = irl.load(STORED / "v1" / name)
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT_VERSION", 99)
        source.save(tmp_path / name)
    with pytest.raises(ValueError, match=f"{name} has format version 99"):
        irl.load(tmp_path / name)


@pytest.mark.parametrize("target", fuzz.TARGETS, ids=lambda target: target.__name__)
def test_damaged_input_works_or_is_refused_clearly(target):
    assert {fuzz.attempt(target, seed) for seed in range(60)} == {True, False}


@pytest.mark.parametrize(("target", "seed"), [(fuzz.imports, 50_997), (fuzz.results, 50_078)])
def test_rare_damage_is_refused_by_name(target, seed):
    """A dtype that NumPy cannot parse, and a table of actions with two axes."""
    assert not fuzz.attempt(target, seed)
