"""The figures of docs/bomberman-agents.md and docs/lookahead.md. Each part takes some minutes."""

import argparse
import warnings
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

import irl
from irl.evaluation import Estimate
from irl_envs.bomberman.report import FEATURES
from irl_envs.bomberman.state import INVALID

TEST_SEED = 2027  # nothing was trained or tuned on these rounds
CONSTANT = dict.fromkeys(FEATURES[: INVALID + 1], 1.0)  # each step has exactly one of these
GUESSED = {"coin_collected": 1, "crate_destroyed": 0.1, "attack": 0.5, "got_killed": -2}
STEPS = 2_000_000  # as the shipped apprentice has
SEEDS = 5


def show(name: str, player, rounds: int = 1000) -> None:
    attacks = {"attack": 1}
    played = irl.evaluate(player, "bomberman", episodes=rounds, seed=TEST_SEED, reward=attacks)
    measures = played.measures | {"attacks": played.returns}
    figures = (f"{key} {Estimate.of(values)}" for key, values in measures.items())
    print(f"{name} ({rounds} rounds):", ", ".join(figures), flush=True)


def weights(reward: irl.Reward) -> dict[str, float]:
    return {name: round(weight, 2) for name, weight in reward.as_dict().items() if weight}


def recovered(teacher: str, **settings) -> irl.Fit:
    fit = irl.fit(irl.record("bomberman", teacher, episodes=200), **settings)
    print(f"{teacher}, {fit.method}: {fit.message}\n{weights(fit.reward)}", flush=True)
    return fit


def shipped() -> None:
    for name in ("bomberman-champion", "bomberman-apprentice"):
        print(weights(irl.load(name).reward))
        show(name, irl.load(name))
    for name in ("rule-based", "coin-collector"):
        show(name, name)


def pictures() -> None:
    path = Path(__file__).resolve().parent.parent / "docs" / "images" / "bomberman-apprentice.png"
    irl.plot(irl.load("bomberman-apprentice"), path, force=True)


def controls() -> None:
    for name, reward in {"score": "score", "Table 2": "report", "constant": CONSTANT}.items():
        show(f"trained on {name}", irl.train("bomberman", reward, steps=STEPS))


def guessed() -> None:
    for seed in range(SEEDS):
        agent = irl.train("bomberman", GUESSED, steps=STEPS, seed=seed)
        show(f"four guessed weights, seed {seed}", agent)


def ungated() -> None:
    reward = irl.load("bomberman-apprentice").reward
    for gated, seed in product((False, True), range(SEEDS)):
        agent = irl.train("bomberman", reward, steps=STEPS, seed=seed, gated=gated)
        show(f"apprentice, gated={gated}, seed {seed}", agent)


def styles() -> None:
    fit = recovered("coin-collector")
    show("apprentice of coin-collector", irl.train("bomberman", fit.reward, steps=STEPS))


def pacifist() -> None:
    peaceful = irl.load("bomberman-apprentice").reward.as_dict() | {"attack": 0.0}
    show("attack weighed 0", irl.train("bomberman", peaceful, steps=STEPS))


def edited() -> None:
    fit = recovered("rule-based")
    show("clone", fit)
    edits = "killed_opponent<=0.0003", "attack<=0.005"
    result = irl.edit(fit, *edits, rounds=4, solver_settings={"steps": 150_000})
    print(result.message, weights(result.reward))
    show("edited fit", result)
    show("its lead alone", replace(result, policy=result.policy.lead))


def matching() -> None:
    for method in ("projection", "max-margin"):
        fit = recovered("rule-based", method=method, rounds=6, solver_settings={"steps": 100_000})
        show(f"{method}, mixture", fit, 500)


def estimated_model(world, recording, clone, states: int = 400):
    """MLIRL in a table counted from the recording and a noisy clone's play, over k-means states."""
    from scipy.cluster.vq import kmeans2, vq

    from irl.agents.exploration import Explorer
    from irl.counting import replayed
    from irl_envs.rollout import rollout

    batch, rows = world.batch(128, 0), []
    explorer = Explorer(clone.q, "epsilon-greedy", 1.0)
    explorer.epsilon = 0.3
    for tick, _ in zip(rollout(batch, explorer, world.n_actions, 0), range(1500), strict=False):
        rows.append((*tick[:2], tick.next_observations, tick.terminated, batch.features()))
    seen = np.concatenate([episode.observations[:-1] for episode in recording])
    following = np.concatenate([episode.observations[1:] for episode in recording])
    chosen = np.concatenate([episode.actions for episode in recording])
    rows.append((seen, chosen, following, np.zeros(len(seen), bool), replayed(recording, world)[0]))
    before, actions, after, ended, features = map(np.concatenate, zip(*rows, strict=True))
    centres = kmeans2(before[::20], states, minit="points", seed=0)[0]
    pairs = vq(before, centres)[0], actions
    counts = np.zeros((states + 1, world.n_actions, states + 1))
    counts[:, :, states] = 1e-3  # the last state ends the episode
    np.add.at(counts, (*pairs, np.where(ended, states, vq(after, centres)[0])), 1)
    sums = np.zeros((states + 1, world.n_actions, features.shape[1]))
    np.add.at(sums, pairs, features)
    names = world.hook("outcome_features", world.feature_names)
    totals = counts.sum(axis=2, keepdims=True)
    model = irl.TabularMDP(
        counts / totals,
        sums[:, :, [world.feature_names.index(name) for name in names]] / totals,
        terminal=np.arange(states + 1) == states,
        discount=world.discount,
    )
    paths = [vq(episode.observations, centres)[0] for episode in recording]
    coarse = irl.Recording.from_arrays(
        paths, [episode.actions for episode in recording], terminated=[False] * len(paths)
    )
    fit = irl.fit(coarse, model, method="mlirl", max_iterations=60)
    return irl.Reward(
        [dict(zip(names, fit.reward.weights, strict=True)).get(n, 0) for n in world.feature_names],
        world.feature_names,
    )


def ideas_bomberman() -> None:
    world, recording = (
        irl.make_world("bomberman"),
        irl.record("bomberman", "rule-based", episodes=200),
    )
    fit = irl.fit(recording)
    for name, reward in (
        ("look-ahead", fit.reward),
        ("model", estimated_model(world, recording, fit.policy)),
    ):
        print(name, weights(reward))
        show(name, irl.train(world, reward, steps=500_000), 500)


def ideas_car() -> None:
    for driver in ("car-yellow", "car-red"):
        recording = irl.load(driver)
        world, fit = irl.make_world(recording.world), irl.fit(recording, method="lookahead")
        counting, expert = fit.expectations.counting, fit.expectations.expert
        rewards = {"look-ahead": fit.reward, "model": estimated_model(world, recording, fit.policy)}
        rewards["projection"] = irl.fit(recording, method="projection").reward
        for name, reward in rewards.items():
            agent = irl.train(world, reward)
            reached = counting.sample(agent.policy, world, 256, TEST_SEED)[0].mean
            print(f"{driver}, {name}: distance {np.linalg.norm(reached - expert):.3f}", flush=True)


if __name__ == "__main__":
    every = (
        shipped,
        pictures,
        controls,
        guessed,
        ungated,
        styles,
        pacifist,
        edited,
        matching,
        ideas_bomberman,
        ideas_car,
    )
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    warnings.simplefilter("ignore", irl.ConvergenceWarning)  # each fit's message is printed
    parts[parser.parse_args().part]()
