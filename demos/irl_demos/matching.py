"""Checks that a recording was played in the world in which it is about to be used."""

import logging
from typing import NamedTuple

import numpy as np

from irl_demos import numbering
from irl_demos.recording import Recording
from irl_envs import checks
from irl_envs.arrays import Array, Ints
from irl_envs.spec import VIEWPOINT_OPTIONS
from irl_envs.tabular.model import TabularMDP
from irl_envs.world import World


class TabularSteps(NamedTuple):
    """All steps of a recording, end to end; each array is (steps,)."""

    episodes: Ints
    states: Ints
    actions: Ints
    next_states: Ints


def check_world(recording: Recording, world: World) -> None:
    """Other features, rewards or discounts are welcome; other rules are not."""
    was, now = recording.world, world.spec
    # Under different ids (a model of the same env, say), the steps themselves are the evidence.
    if was and now and was.id == now.id and (changed := was.difference(now, VIEWPOINT_OPTIONS)):
        raise ValueError(f"the recording was made in another world: {changed}")
    shape = world.env.observation_space.shape
    for index, episode in enumerate(recording if world.model is None else ()):
        if episode.observations.shape[1:] != shape:
            raise ValueError(
                f"episode {index} has observations of shape {episode.observations.shape[1:]}, "
                f"but those of {world.name} have {shape}"
            )
        for step in np.flatnonzero((episode.actions < 0) | (episode.actions >= world.n_actions))[
            :1
        ]:
            raise ValueError(
                f"episode {index}, step {step} has action {episode.actions[step]}, "
                f"but actions run from 0 to {world.n_actions - 1}"
            )
    # Recordings that name a world were played in it, or were checked when they were imported.
    if was is None and world.model is not None:
        _check_numbering(recording, world.model)
    names = recording.feature_names
    if names != world.feature_names and set(names) == set(world.feature_names):
        raise ValueError(
            f"the order of the features has changed: the recording has {checks.listing(names)}, "
            f"and the world has {checks.listing(world.feature_names)}"
        )


def _check_numbering(recording: Recording, model: TabularMDP) -> None:
    if not recording.episodes or any(episode.observations.ndim != 1 for episode in recording):
        return

    def log_likelihood(of_states: int, of_actions: int) -> float:
        walks = [
            numbering.Walk(e.observations - float(of_states), e.actions - float(of_actions))
            for e in recording
        ]
        return numbering.log_likelihood(model, walks)

    found = {what: log_likelihood(*less) for what, less in numbering.RENUMBERINGS.items()}
    what = max(found, key=found.__getitem__)
    if found[what] > log_likelihood(0, 0) + numbering.DECISIVE:
        try:
            tabular_steps(recording, model)
        except ValueError as error:
            raise ValueError(f"{numbering.from_one(what)}. As they are, {error}") from None
        logging.getLogger("irl").warning("%s.", numbering.from_one(what))


def tabular_steps(recording: Recording, model: TabularMDP) -> TabularSteps:
    """The recording's steps, after replaying each of them against the model."""
    for index, episode in enumerate(recording):
        if episode.observations.ndim != 1:
            raise ValueError(
                f"episode {index} has observations of shape {episode.observations.shape}, "
                "but a tabular world needs one state number per step"
            )
    episodes = np.repeat(np.arange(len(recording)), [len(episode) for episode in recording])

    def place(step: int) -> str:
        return f"episode {episodes[step]}, step {step - episodes.searchsorted(episodes[step])}"

    def indices(what: str, parts: list[Array], count: int) -> Ints:
        values = np.concatenate(parts)
        for step in np.flatnonzero((values < 0) | (values >= count) | (values % 1 != 0))[:1]:
            raise ValueError(
                f"{place(step)} has {what} {values[step]}, but {what}s run from 0 to {count - 1}"
            )
        return values.astype(np.int64)

    steps = TabularSteps(
        episodes,
        indices("state", [episode.observations[:-1] for episode in recording], model.n_states),
        indices("action", [episode.actions for episode in recording], model.n_actions),
        indices("state", [episode.observations[1:] for episode in recording], model.n_states),
    )
    for step in np.flatnonzero(model.terminal[steps.states])[:1]:
        raise ValueError(
            f"{place(step)} acts in state {steps.states[step]}, where this world has already ended"
        )
    for step in np.flatnonzero(~model.allows(*steps[1:]))[:1]:
        raise ValueError(
            f"{place(step)} cannot happen in this world: {model.action_names[steps.actions[step]]} "
            f"never leads from state {steps.states[step]} to {steps.next_states[step]}. "
            + _likely_cause(model, steps)
        )
    return steps


def _likely_cause(model: TabularMDP, steps: TabularSteps) -> str:
    for shift in (1, -1):
        neighbours = np.arange(len(steps.actions)) + shift
        clipped = neighbours.clip(0, len(neighbours) - 1)
        paired = (neighbours == clipped) & (steps.episodes[clipped] == steps.episodes)
        if (
            paired.any()
            and model.allows(steps.states, steps.actions[clipped], steps.next_states)[paired].all()
        ):
            return f"The actions are off by one row: pass shift={shift} to Recording.from_arrays"
    return "Was it recorded on another map, or with other action numbers?"
