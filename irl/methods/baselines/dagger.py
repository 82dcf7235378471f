"""DAgger (Ross, Gordon and Bagnell, 2011): a clone plays, and the expert says what it should do.

Each round clones the recording and all answers so far. The expert's own action is taken with a
chance that falls to 0 by the middle round.
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from imitation.algorithms.dagger import DAggerTrainer, LinearBetaSchedule
from imitation.data import serialize
from imitation.data.types import Trajectory

from irl.demonstrators import original_player, script
from irl.loading import load
from irl.methods.baselines.bc import log_likelihood, new_cloner
from irl.methods.baselines.bridge import Bridge, Copies, seeded
from irl.methods.problem import Problem, Solution
from irl.settings import layer_sizes, make_whole
from irl_demos.episode import HUMAN
from irl_demos.exchange.imitation import quiet_datasets
from irl_demos.recorder import QUIT, REDO, Interruption
from irl_envs import checks
from irl_envs.batch import Batch, EnvBatch
from irl_envs.copies import own_batch
from irl_envs.making import drawable
from irl_envs.rollout import Policy, checked_actions


@dataclass(frozen=True)
class Settings:
    # "human", a demonstrator's name, a fit, an agent or a policy; by default whoever was recorded.
    expert: Any = None
    rounds: int = 8
    episodes: int | None = None  # per round; by default 4, or 1 for a person
    updates: int = 400  # per round
    batch_size: int = 64
    learning_rate: float = 1e-3
    hidden: tuple[int, ...] = (64, 64)

    def __post_init__(self) -> None:
        make_whole(self, "rounds", "updates", "batch_size", optional=["episodes"])
        object.__setattr__(self, "hidden", layer_sizes(self.hidden))
        checks.positive("learning_rate", self.learning_rate)


def recover(problem: Problem, settings: Settings) -> Solution:
    if np.ptp(problem.episode_weights):
        raise ValueError("dagger counts all episodes alike, so it takes no episode_weights")
    with ExitStack() as stack:
        stack.enter_context(seeded(problem.seed))
        stack.enter_context(quiet_datasets())
        bridge = Bridge(problem, settings.hidden)
        expert, batch = stack.enter_context(_expert(problem, settings, bridge.rng))
        size = min(settings.batch_size, problem.recording.steps)
        trainer = DAggerTrainer(
            venv=Copies(batch, bridge),
            scratch_dir=stack.enter_context(tempfile.TemporaryDirectory()),
            rng=bridge.rng,
            beta_schedule=LinearBetaSchedule(max(settings.rounds // 2, 1)),
            bc_trainer=new_cloner(bridge, size, settings.learning_rate),
            custom_logger=bridge.logger,
        )
        training = {"n_batches": settings.updates, "log_rollouts_venv": None, "progress_bar": False}
        folder = trainer.create_trajectory_collector().save_dir
        for number, episode in enumerate(problem.recording):
            played = Trajectory(bridge.encoder(episode.observations), episode.actions, None, False)
            serialize.save(folder / f"{number}.npz", [played])
        answers, curve, going = [0], [], True
        while True:
            trainer.extend_and_update(training)
            curve.append(log_likelihood(trainer.bc_trainer, bridge))
            problem.on_round(f"Round {len(curve) - 1}: {answers[-1]:,} answers")
            if len(curve) > settings.rounds or not going:
                break
            count, going = _ask(trainer, expert, problem.world.n_actions)
            if not count:
                break
            answers.append(answers[-1] + count)
    return bridge.solution(
        trainer.policy,
        {"answers": answers, "log-likelihood per step": curve},
        f"cloned from the recording and {answers[-1]:,} answers of the expert",
    )


def _ask(trainer: Any, expert: Policy, actions: int) -> tuple[int, bool]:
    """Play as many episodes as there are copies. Returns the answers, and whether to go on."""
    collector, copies = trainer.create_trajectory_collector(), trainer.venv.num_envs
    collector.reset()
    answers, finished, lengths = 0, 0, np.zeros(copies, np.int64)
    if hasattr(expert, "begin"):
        expert.begin(trainer.round_num - 1)
    while finished < copies:
        try:
            chosen = checked_actions(expert.act(trainer.venv.observations), copies, actions)
        except Interruption as interruption:  # from a person, who plays a single copy
            if interruption.command != QUIT and (interruption.command == REDO or not lengths[0]):
                return _ask(trainer, expert, actions)
            if lengths[0]:
                unfinished = collector.traj_accum.finish_trajectory(0, terminal=False)
                serialize.save(collector.save_dir / "unfinished.npz", [unfinished])
            return int(lengths[0]), interruption.command != QUIT
        ended = collector.step(chosen)[2]
        lengths += 1
        answers, finished = answers + int(lengths[ended].sum()), finished + ended.sum()
        lengths[ended] = 0
    return answers, True


@contextmanager
def _expert(
    problem: Problem, settings: Settings, rng: np.random.Generator
) -> Iterator[tuple[Policy, Batch]]:
    world, expert, seed = problem.world, settings.expert, int(rng.integers(2**63))
    if expert is None and (expert := original_player(problem.recording, world)) is None:
        raise ValueError(
            "dagger asks an expert, and the recording names nobody who can play here; "
            "give --with expert=human, a demonstrator's name, or a fit or agent"
        )
    if expert == HUMAN:
        from irl_demos.person import Person, window_for  # pygame is slow to import

        if settings.episodes not in (None, 1):
            raise ValueError("a person answers for one episode a round; raise rounds instead")
        world = drawable(world)
        with window_for(world) as window:
            person = Person(world, window, settings.rounds, None, {}, None)
            person.note = "Press what you would do. The apprentice may do otherwise."
            with person.quitting_on_signals():
                yield person, EnvBatch(world.env, seed)
        return
    stored = isinstance(expert, str | Path) and Path(expert).is_file()
    policy = script(world, load(expert) if stored else expert)
    batch = own_batch(world, settings.episodes or 4, seed, None)
    if hasattr(policy, "attach"):
        policy.attach(batch, rng)
    yield policy, batch
