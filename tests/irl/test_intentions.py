from pathlib import Path

import numpy as np
import pytest

import irl

MAP = "S..~..\n.~.~~.\n.~....\nS.~.~G"
STYLES = [{}, {"puddle": -0.1, "ground": -3}, {"puddle": 1, "goal": -10}]  # dry, wet, never done


def mixed(styles, each):
    episodes = []
    for seed, rewards in enumerate(styles):
        world = irl.make_world("puddle", map=MAP, rewards=rewards, max_steps=20)
        episodes += irl.record(world, "boltzmann", beta=4, episodes=each, seed=seed).episodes
    return irl.Recording(tuple(episodes), world.spec, world.feature_names)


@pytest.mark.parametrize(("method", "count"), [("maxent", 3), ("mlirl", 2)])
def test_intentions_are_told_apart(method, count):
    found = irl.cluster(mixed(STYLES[:count], 8), intentions=count, method=method, restarts=2)
    groups = found.labels.reshape(count, 8)
    assert (groups == groups[:, :1]).all()
    assert sorted(groups[:, 0]) == list(range(count))
    dry, wet, *_ = (found.fits[label].reward for label in groups[:, 0])
    assert dry["puddle"] < dry["ground"]
    assert wet["puddle"] > wet["ground"]
    assert found.memberships.sum(axis=1) == pytest.approx(np.ones(8 * count))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_number_is_chosen_by_held_out_likelihood(count):
    found = irl.cluster(mixed(STYLES[:count], 9), restarts=2)
    assert len(found.fits) == count
    assert list(found.held_out)[: count + 1] == list(range(1, count + 2))


def test_careful_and_careless_episodes_of_one_aim_are_one_intention():
    world = irl.make_world("puddle", map=MAP)
    episodes = [e for beta in (0.7, 30) for e in irl.record(world, "boltzmann", beta=beta)]
    found = irl.cluster(irl.Recording(tuple(episodes)), world, restarts=2)
    assert len(found.fits) == 1


def test_a_single_episode_is_one_intention():
    assert irl.cluster(mixed(STYLES[:1], 1)).labels.tolist() == [0]


def test_the_command_writes_ordinary_fits(cli):
    mixed(STYLES[:2], 4).save("rec")
    result = cli("cluster", "rec", "--intentions", 2, "-o", "out")
    assert result["shares"] == pytest.approx([0.5, 0.5], abs=0.01)
    assert cli("eval", result["fits"][1])["terminated"] == 100
    assert "already exists" in cli("cluster", "rec", "-o", "out", fails=True)
    cli("cluster", "rec", "--intentions", 1, "-o", "out", "--force")
    assert [file.name for file in Path("out").iterdir()] == ["intention-0"]
