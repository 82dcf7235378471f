"""How often the recovered reward leads to the demonstrator's behaviour (docs/mlirl.md)."""

import warnings

import gymnasium
import numpy as np
from scipy.stats import binomtest

import irl
from irl.evaluation import Estimate
from irl.policies import SampledPolicy
from irl_envs.world import World

FIRST_SEED = 10_000  # defaults were chosen on lower seeds


def plays_optimally(fit: irl.Fit, world: World) -> bool:
    """Whether the fit's policy earns the optimal discounted true return from every start."""
    model, best = world.model, irl.solve(world).values
    rows = np.arange(model.n_states) * model.n_actions + fit.policy.actions
    onward = model.discount * model.transitions[rows].toarray() * ~model.terminal[:, None]
    rewards = model.action_rewards(None).ravel()[rows] * ~model.terminal
    values = np.linalg.solve(np.eye(model.n_states) - onward, rewards)
    return np.allclose(values[model.start > 0], best[model.start > 0])


def random_maps(features: str, dry_route: bool, mistakes: float, maps: int = 500) -> str:
    solved = 0
    for seed in range(FIRST_SEED, FIRST_SEED + maps):
        height, width = np.random.default_rng(seed).integers(4, 9, size=2)
        text = irl.random_map(height, width, dry_route=dry_route, seed=seed)
        world = irl.make_world("puddle", map=text, features=features)
        best = irl.solve(world).optimal
        player = SampledPolicy((1 - mistakes) * best / best.sum(axis=1)[:, None] + mistakes / 4)
        solved += plays_optimally(irl.fit(irl.record(world, player, seed=seed)), world)
    low, high = binomtest(solved, maps).proportion_ci()
    return f"{solved / maps:.1%} ({low:.1%} to {high:.1%})"


def gymnasium_table(name: str, features: str) -> str:
    newest = max(one for one in gymnasium.registry if one.startswith(f"{name}-v"))
    world, returns = irl.make_world(newest, features=features), []
    for seed in range(FIRST_SEED, FIRST_SEED + 10):
        fit = irl.fit(irl.record(world, "optimal", episodes=100, seed=seed))
        players = irl.train(world, fit.reward, seed=seed), irl.solve(world)
        returns.append(
            [irl.evaluate(p, world, episodes=20_000, seed=seed).mean_return for p in players]
        )
    agent, expert = np.transpose(returns)
    worst = np.max((expert - agent) / np.abs(expert))
    return f"agent {Estimate.of(agent)}, expert {Estimate.of(expert)}, worst shortfall {worst:.1%}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", irl.ConvergenceWarning)
    for dry_route, mistakes in [(True, 0), (False, 0), (True, 0.1)]:
        for features in ("type", "cell"):
            print(
                f"{dry_route=} {mistakes=} {features=}:", random_maps(features, dry_route, mistakes)
            )
    for name in ("FrozenLake8x8", "CliffWalking", "Taxi"):
        for features in ("type", "state"):
            print(f"{name} {features=}:", gymnasium_table(name, features))
