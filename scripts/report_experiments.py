"""The figures of docs/report.md: the report's results beside ours, and its outlook."""

import argparse
import time
from pathlib import Path

import numpy as np

import irl
from irl.bomberman import report_agent, switched, with_search
from irl.bomberman.report import COIN_REWARD, TABLE_1, coin_world, crate_world
from irl.evaluation import Estimate
from irl.plots.bands import bands
from irl_envs.bomberman.report import compass_state
from irl_envs.rollout import rollout

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
TEST_SEED, SEEDS = 2027, range(5)
THEIRS = {"rules": "2021"}


def say(name: str, **samples) -> None:
    figures = (f"{key} {Estimate.of(np.array(values, float))}" for key, values in samples.items())
    print(f"{name}:", ", ".join(figures), flush=True)


def play(agent, world=None, rounds: int = 500, **options) -> irl.Evaluation:
    return irl.evaluate(agent, world, episodes=rounds, seed=TEST_SEED, **options)


def coins() -> None:
    """Q-learning after at most 500 rounds."""
    for view in ("coin-compass", "coin-table"):
        world = coin_world(view, discount=0.5, **THEIRS)
        test = coin_world(view, max_steps=400, **THEIRS)
        played = [play(_train_for_rounds(world, COIN_REWARD, 500, seed), test) for seed in SEEDS]
        say(
            view,
            all_nine=[(one.measures["coins"] == 9).mean() for one in played],
            steps=[one.lengths.mean() for one in played],
        )


def _train_for_rounds(world, reward, rounds: int, seed: int) -> irl.Agent:
    """Q-learning counts steps, so find the most steps within which only `rounds` rounds begin."""
    make, begun = world.batch, [0]

    def counted(*arguments):
        batch = make(*arguments)
        reset = batch.reset

        def counting(which):
            begun[0] += which.sum()
            return reset(which)

        batch.reset = counting
        return batch

    world.batch = counted
    for steps in range(24_000, 0, -2000):
        begun[0] = 0
        agent = irl.train(world, reward, steps=steps, seed=seed)
        if begun[0] <= rounds:
            break
    del world.batch
    return agent


def agreement() -> None:
    bits_world, table_world = (coin_world(view, **THEIRS) for view in ("compass", "coin-compass"))
    shares = {"linear": [], "boosted": [], "q-learning": []}
    for seed in SEEDS:
        table = irl.train(table_world, COIN_REWARD, steps=50_000, seed=seed)
        rounds = irl.record(bits_world, table, episodes=50, seed=TEST_SEED)
        bits = np.unique(np.concatenate([one.observations[:-1] for one in rounds]), axis=0)
        states = compass_state(bits)
        for agent, values in shares.items():
            world, seen = (table_world, states) if agent == "q-learning" else (bits_world, bits)
            model = irl.train(world, COIN_REWARD, agent=agent, steps=50_000, seed=seed + 100)
            values.append((model.act(seen) == table.act(states)).mean())
    say("share of states with the table's action", **shares)


def exploration() -> None:
    """The report's Figure 16: steps until the DQN's return on coins first reaches 600."""
    world, curves = coin_world("report", **THEIRS), {}
    for name in ("epsilon-greedy", "max-boltzmann", "ucb"):
        settings = {"exploration": name, "temperature": 5.0, "evaluate_every": 16, "steps": 30_000}
        agents = [irl.train(world, COIN_REWARD, agent="dqn", seed=s, **settings) for s in SEEDS]
        curves[name] = [agent.history for agent in agents]
        reached = [run["step"][(run["return"] >= 600).argmax()] for run in curves[name]]
        never = [(run["return"] < 600).all() for run in curves[name]]
        say(name, steps_to_a_return_of_600=reached, never=never)
    ax = bands(curves, "DQN collecting coins, 5 seeds")
    ax.set_xlim(0, 8000)
    ax.figure.savefig(IMAGES / "report-exploration.png", dpi=110)


def _cleared(agent, world) -> np.ndarray:
    batch, cleared = world.batch(500, TEST_SEED), []
    for tick in rollout(batch, agent, world.n_actions, TEST_SEED, episodes=500):
        ended = (tick.terminated | tick.truncated) & (tick.episodes >= 0)
        cleared += list(batch.games["crates"][ended] == 0)
    return np.array(cleared)


def crates() -> None:
    for agent, view, steps in (
        ("q-learning", "crate-table", 2_000_000),
        ("dqn", "report", 400_000),
        ("ppo", "rich", 1_000_000),
    ):
        world = crate_world(view, **THEIRS)
        reward = {"crate_destroyed": 1, "got_killed": -5} if agent == "ppo" else "report"
        trained = irl.train(world, reward, agent=agent, steps=steps)
        say(f"{agent} on {view}", cleared=_cleared(trained, world))


def finals() -> None:
    agents = {
        name: report_agent(name, steps=steps, **THEIRS)
        for name, steps in (
            ("q-learning", 2_000_000),
            ("dqn", 500_000),
            ("linear", 500_000),
            ("boosted", 500_000),
        )
    }
    for name, agent in agents.items():
        say(name, **play(agent, irl.make_world(agent.world), 1000).measures)
    duel = irl.make_world(
        "bomberman", observation="report", opponents=[agents["q-learning"]], **THEIRS
    )
    say("dqn against the table", **play(agents["dqn"], duel).measures)


def table_1() -> None:
    world, start = coin_world("report", **THEIRS), time.process_time()
    agent = irl.train(
        world, COIN_REWARD, agent="dqn", steps=30_000, evaluate_every=10_000, **TABLE_1
    )
    played = play(agent, world)
    say(
        f"Table 1, {time.process_time() - start:.0f} s",
        coins=played.measures["coins"],
        steps=played.lengths,
    )


def ablations() -> None:
    """Crates destroyed per round, alone, after a short training on Table 2."""
    world = crate_world("report")
    variants = {
        "plain": {},
        "max-boltzmann": {"exploration": "max-boltzmann", "temperature": 10.0},
        "ucb": {"exploration": "ucb", "temperature": 10.0},
        "symmetries": {"symmetries": True},
        "curiosity": {"curiosity": 10.0},
        "curriculum": {"curriculum": [(crate_world("report", crate_density=0.3), 20_000)]},
        "boosted": {"agent": "boosted", "stages": 20},
        "boosted, unweighted": {"agent": "boosted", "stages": 20, "weighted": False},
    }
    for name, settings in variants.items():
        settings = {"agent": "dqn", "steps": 60_000} | settings
        agents = [irl.train(world, "report", seed=seed, **settings) for seed in range(20)]
        crates = [
            play(one, world, 100, reward={"crate_destroyed": 1}).mean_return for one in agents
        ]
        say(name, crates=crates)


def switches() -> None:
    scores = {"rule": [], "learned": []}
    for seed in SEEDS:
        models = (
            irl.train(coin_world("coin-table"), COIN_REWARD, steps=100_000, seed=seed),
            irl.train(crate_world("crate-table"), "report", steps=500_000, seed=seed),
        )
        for name, values in scores.items():
            agent = switched(*models, learn=name == "learned", seed=seed, steps=500_000)
            values.append(play(agent).measures["score"].mean())
    say("score", **scores, difference=np.subtract(scores["learned"], scores["rule"]))


def search() -> None:
    guide = irl.train("bomberman", "report", agent="dqn", steps=300_000)
    for name, agent in (
        ("dqn", guide),
        ("search", with_search()),
        ("guided", with_search(guide, temperature=10)),
    ):
        start = time.process_time()
        played = play(agent, rounds=100)
        milliseconds = 1000 * (time.process_time() - start) / played.lengths.sum()
        say(f"{name}, at most {milliseconds:.1f} ms a move", **played.measures)


if __name__ == "__main__":
    every = (coins, agreement, exploration, crates, finals, table_1, ablations, switches, search)
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for part in parser.parse_args().parts:
        parts[part]()
