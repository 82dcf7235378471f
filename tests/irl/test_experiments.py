import csv
import math
import os
import signal
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import irl
from irl.experiments import jobs, sweeping
from irl.experiments.grids import points_of, read_grid
from irl.experiments.splits import distinct_folds, held_out_set

GRID = """
recording = "puddle-meadow"
methods = ["mlirl", "projection"]
seeds = 2
[with.mlirl]
prior = [1, 10]
"""


def table(path):
    """Without the times, which never repeat."""
    with Path(path).open(encoding="utf-8") as file:
        return [row | {"seconds": None} for row in csv.DictReader(file)]


def tags(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page.read_text("utf-8"))
    return found


def test_a_comparison_has_known_answers_where_there_is_one_route():
    recording = irl.record(irl.make_world("puddle", map="S~G\n..."), "optimal", episodes=5)
    rows = irl.compare(recording, methods=["mlirl"], seeds=2).rows
    best = recording.episodes[0].true_return
    means = {
        name: {key: one and one.mean for key, one in row.estimates.items()}
        for name, row in rows.items()
    }
    assert [means[name]["return"] for name in ("mlirl", "demonstrator")] == pytest.approx(
        [best] * 2
    )
    assert means["mlirl"]["distance"] == pytest.approx(0, abs=1e-9)
    assert means["mlirl"]["agreement"] == 1
    # It hurries, straight through the puddle.
    assert means["constant"]["return"] < best - 5
    assert means["constant"]["agreement"] < 1


def test_the_control_survives_where_the_demonstrator_does():
    world = irl.make_world("puddle", map="S.G", max_steps=30)
    recording = irl.record(world, lambda states: 0 * states, episodes=2)
    [control] = irl.compare(recording, methods=[], seeds=1).rows["constant"].results
    assert not irl.evaluate(control).terminated.any()


def test_compare_writes_one_page_that_needs_nothing_else(cli, tmp_path):
    found = cli(
        "compare", "puddle-optimal", "--methods", "mlirl", "--seeds", 2, "--with", "mlirl.prior=3"
    )
    assert list(found["rows"]) == ["mlirl", "constant", "demonstrator"]
    assert len(found["rows"]["mlirl"]["seconds_interval"]) == 2
    page = tags(tmp_path / found["report"])
    sources = [attributes["src"][:15] for tag, attributes in page if tag == "img"]
    assert sources == ["data:image/png;", "data:image/gif;"] * 3
    assert not {"script", "link", "a"} & {tag for tag, _ in page}
    assert "prior=3" in (tmp_path / found["report"]).read_text("utf-8")


def test_an_unknown_return_and_a_failure_are_shown_as_such():
    mdp = irl.TabularMDP(np.full((2, 2, 2), 0.5), np.eye(2)[:, :, None])
    recording = irl.record(irl.make_world(mdp, max_steps=5), "random")
    found = irl.compare(
        recording, methods=["mlirl", "maxent"], seeds=1, settings={"maxent": {"beta": 0}}
    )
    assert [row[1] for row in found.table()[1:]] == ["unknown", "failed", "unknown", "unknown"]
    assert "beta must be above 0" in str(found)


def test_names_in_a_page_stay_text(tmp_path):
    hostile = '<script>alert("$x$")</script>'
    mdp = irl.TabularMDP(np.ones((1, 2, 1)), np.eye(2)[None], feature_names=[hostile, "b"])
    irl.plot(irl.fit(irl.record(mdp, "random", episodes=1)), tmp_path / "fit.html")
    assert "script" not in {tag for tag, _ in tags(tmp_path / "fit.html")}
    assert "&lt;script&gt;" in (tmp_path / "fit.html").read_text("utf-8")


def test_a_sweep_keeps_finished_jobs_and_does_only_what_is_missing(cli):
    Path("grid.toml").write_text("\ufeff" + GRID, "utf-8")
    assert cli("sweep", "grid.toml", "--workers", 0) == {
        "path": str(Path("runs/grid/results.csv")),
        "jobs": 6,
        "failed": 0,
    }
    first = table("runs/grid/results.csv")
    assert [row["with.prior"] for row in first] == ["1", "10", "1", "10", "", ""]
    assert irl.load(Path("runs/grid", first[1]["result"])).settings["prior"] == 10
    next(Path("runs/grid/jobs").iterdir()).unlink()
    Path("grid.toml").write_text(GRID.replace("[1, 10]", '[1, 10, "=1+1"]'))
    lines = []
    rows = irl.sweep("grid.toml", "runs/grid", workers=0, on_job=lines.append)
    assert lines[0] == "Of 8 jobs, 3 are still to run."
    assert sum("finite number" in (row["error"] or "") for row in rows) == 2
    second = table("runs/grid/results.csv")
    assert [row for row in second if not row["error"]] == first
    assert {row["with.prior"] for row in second if row["error"]} == {"'=1+1"}


def test_a_changed_recording_or_function_is_not_taken_for_the_old(tmp_path):
    def weights():
        [row] = irl.sweep(tmp_path / "grid.toml", tmp_path / "out", workers=0)
        return irl.load(tmp_path / "out" / row["result"]).reward.as_dict()

    lake = irl.make_world("FrozenLake-v1")
    irl.record(lake, "optimal", episodes=3, path=tmp_path / "rec")
    (tmp_path / "grid.toml").write_text('recording = "rec"\n[set]\nfeatures = "f.py:f"')
    (tmp_path / "f.py").write_text("def f(s, a, n): return {'goal': n == 15}")
    first = weights()
    irl.record(lake, "random", episodes=9, path=tmp_path / "rec")
    assert weights() != first
    (tmp_path / "f.py").write_text("def f(s, a, n): return {'up': a == 3}")
    assert list(weights()) == ["up"]


def test_a_process_that_dies_fails_only_its_own_job(tmp_path):
    irl.record("FrozenLake-v1", "optimal", episodes=3, path=tmp_path / "rec")
    (tmp_path / "f.py").write_text(
        "import os\ndef die(*_): os._exit(1)\ndef live(s, a, n): return [n]"
    )
    (tmp_path / "grid.toml").write_text(
        'recording = "rec"\n[set]\nfeatures = ["f.py:die", "f.py:live"]'
    )
    dead, alive = irl.sweep(tmp_path / "grid.toml", tmp_path / "out", workers=1)
    assert "terminated" in dead["error"]
    assert not alive["error"]


def test_dask_gives_the_local_results_even_if_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "grid.toml").write_text(GRID.replace("seeds = 2", "seeds = 4"))
    irl.sweep(tmp_path / "grid.toml", tmp_path / "local", workers=2)
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        local_directory=tmp_path / "dask",
    ) as cluster:
        killed = []

        def kill_a_busy_worker(line):
            if line.startswith("1 of"):
                busy = next(w for w in cluster.scheduler.workers.values() if w.processing)
                killed.append(cluster.workers[busy.name].pid)
                os.kill(killed[0], getattr(signal, "SIGKILL", signal.SIGTERM))

        address = cluster.scheduler_address
        irl.sweep(
            tmp_path / "grid.toml", tmp_path / "far", address=address, on_job=kill_a_busy_worker
        )
    assert killed
    assert table(tmp_path / "far" / "results.csv") == table(tmp_path / "local" / "results.csv")
    assert not any(row["error"] for row in table(tmp_path / "far" / "results.csv"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('recording = "a"\nmetod = "mlirl"', "Did you mean 'method'"),
        ('recording = "a"\nmethod = mlirl', r"grid\.toml.*line 2"),
        ('method = "mlirl"', "needs a recording"),
        ('recording = "a"\nseed = []', "number of jobs"),
        ('recording = "a"\n[with]\nseeds = 3', r"move it above \[with\]"),
        ('recording = "a"\nseeds = 100000\nepisodes = [1, 2]', "from 1 to 100,000"),
        ('recording = "a"\nset = 3', "must be a table"),
    ],
)
def test_a_mistake_in_a_grid_is_named(text, message, tmp_path):
    (tmp_path / "grid.toml").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_grid(tmp_path / "grid.toml")


def test_a_list_of_lists_is_an_axis_of_lists():
    points = points_of({"recording": "a", "seed": 3, "with": {"hidden": [[8, 8], [4]]}})
    assert [(point["seed"], point["with.hidden"]) for point in points] == [(3, [8, 8]), (3, [4])]


@pytest.mark.parametrize(("count", "held"), [(2, 1), (4, 2), (5, 1), (10, 2), (11, 2), (20, 18)])
def test_held_out_sets_are_disjoint_and_then_distinct_for_as_long_as_they_can_be(count, held):
    first = [held_out_set(count, held, fold) for fold in range(count)]
    assert len(frozenset().union(*first[: count // held])) == count // held * held
    assert len(set(first)) == count
    for seeds in (range(30), range(0, 30 * count, count)):
        chosen = {held_out_set(count, held, fold) for fold in distinct_folds(count, held, seeds)}
        assert len(chosen) == min(30, math.comb(count, held))


def test_a_comparison_tests_each_seed_on_other_episodes_and_claims_no_certainty(monkeypatch):
    def agreement(policy, held_out):
        tested.extend(episode.seed for episode in held_out)
        return recording.episodes.index(held_out.episodes[0]) / 10

    recording, tested = irl.record(irl.make_world("puddle", map="S.G"), "optimal", episodes=3), []
    monkeypatch.setattr(jobs, "agreement", agreement)
    few, many = (irl.compare(recording, methods=[], seeds=seeds) for seeds in ([0, 3, 6], 6))
    assert len(set(tested[:3])) == 3
    assert [row[1] for row in few.table()[1:]] == ["9.9", "9.9"]  # and not 9.9 ± 0
    # Both have tested on three episodes, so both use Student's t with 2 degrees of freedom.
    for found, spread in ((few, 0.1), (many, 0.1 * 0.8**0.5)):
        estimate = found.rows["constant"].estimates["agreement"]
        assert estimate.high - 0.1 == pytest.approx(4.3027 * spread / 3**0.5, rel=1e-4)


def test_a_sweep_replaces_no_table_but_its_own(cli):
    for home, seed in (("a", 1), ("b", 2)):
        Path(home).mkdir()
        Path(home, "grid.toml").write_text(f'recording = "puddle-optimal"\nseed = {seed}')
    paths = [cli("sweep", f"{home}/grid.toml", "--workers", 0)["path"] for home in "abab"]
    assert [Path(path).parent.name for path in paths] == ["grid", "grid-2"] * 2
    assert [table(path)[0]["seed"] for path in paths[:2]] == ["1", "2"]

    intruder = ["sweep", "b/grid.toml", "--workers", 0, "-o", "runs/grid"]
    assert "another grid" in cli(*intruder, fails=True)
    assert table(cli(*intruder, "--force")["path"])[0]["seed"] == "2"
    annotated = Path(paths[0]).read_text().replace("error", "error,my notes")
    Path(paths[0]).write_text(annotated)
    assert "would be lost" in cli(*intruder, "--force", fails=True)
    assert Path(paths[0]).read_text() == annotated

    Path("runs/grid-2/.irlkit-grid").unlink()  # as a copy without hidden files would be
    assert cli("sweep", "b/grid.toml", "--workers", 0, "-o", "runs/grid-2")["jobs"] == 1
    Path("a/jobs").mkdir()
    assert "other than a sweep" in cli("sweep", "b/grid.toml", "-o", "a", fails=True)


def test_a_sweep_without_a_method_chooses_as_a_fit_does(tmp_path):
    grid = {"recording": "puddle-optimal", "with": {"horizon": 20}}  # which only maxent has
    for _ in range(2):
        [row] = irl.sweep(grid | {"agent": "q-learning"}, tmp_path, workers=0)
        assert (row["method"], row["error"]) == ("maxent", None)


def test_jobs_tell_apart_two_files_that_are_stored_under_one_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.anchor)  # from here, only the end of a path is stored
    worlds = []
    for rival in (tmp_path / "a" / "rival", tmp_path / "b" / "rival"):
        rival.mkdir(parents=True)
        (rival / "callbacks.py").write_text("def setup(self): pass\ndef act(*_): return 'WAIT'\n")
        worlds.append(irl.make_world("bomberman", opponents=[str(rival)]))
    assert worlds[0].spec.options == worlds[1].spec.options
    assert sweeping._rules(worlds[0]) != sweeping._rules(worlds[1])
