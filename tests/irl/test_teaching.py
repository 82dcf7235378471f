import threading

import numpy as np
import pygame
import pytest

import irl
from irl import teaching
from irl.methods.suggestions import suggest_start
from irl_demos.window import Window

UP, RIGHT, DOWN, LEFT = range(4)


def press(*names):
    for name in names:
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.key.key_code(name)))


@pytest.fixture
def teach(monkeypatch, cli):
    """Runs `irl teach` with a script that yields once per frame; returns the episodes and fit."""
    learners, begin = [], teaching._Learner.start_from
    monkeypatch.setattr(
        teaching._Learner, "start_from", lambda *given: (learners.append(given[0]), begin(*given))
    )

    def run(script, *arguments):
        frames = script(lambda: learners[-1].lesson(wait=True))

        def wait(*_):
            if next(frames, "over") == "over":
                press("escape")

        monkeypatch.setattr(Window, "wait", wait)
        summary = cli("teach", "puddle", "-o", "rec", "--set", "map=.....S.G", *arguments)
        played = [(e.observations.tolist(), e.ending, e.player) for e in irl.load("rec")]
        return played, irl.load(summary["path"])

    return run


def test_only_the_persons_steps_are_demonstrations(teach, cli):
    def script(learned):
        yield press("tab", "right", "right")  # there is no apprentice yet
        learned()
        yield press("return")
        yield press("left", "tab")  # the second episode starts at the far end
        yield from range(3)
        yield press("left", "right", "tab")
        yield from range(4)

    played, fit = teach(script)
    assert played == [
        ([5, 6, 7], "terminated", "human"),
        ([0, 0], "quit", "human"),
        ([3, 2, 3], "quit", "human"),
    ]
    assert [path.tolist() for path in fit.demonstrations] == [states for states, *_ in played]
    assert cli("watch", "rec", "-o", "clip.gif")["frames"] == 8


def test_input_is_taken_while_a_fit_is_running(teach, monkeypatch):
    release, fit = threading.Event(), irl.methods.fit

    def slow(*arguments, **options):
        assert threading.current_thread() is threading.main_thread() or release.wait(60)
        return fit(*arguments, **options)

    def script(_):
        yield press("right", "right", "return", "left", "return")
        assert len(irl.load("rec")) == 2
        release.set()

    monkeypatch.setattr(irl.methods, "fit", slow)
    assert len(teach(script)[1].demonstrations) == 2


def test_a_redone_episode_is_unlearned_and_earlier_ones_are_kept(teach):
    def first(_):
        yield press("right", "right", "escape")

    def second(_):
        yield press("left", "right", "right", "right", "backspace")

    teach(first)
    played, fit = teach(second, "--no-suggest")
    assert len(played) == len(fit.demonstrations) == 1
    assert irl.load("rec/fit").reward.as_dict() == irl.load("rec/fit-2").reward.as_dict()


def test_the_suggested_start_is_the_longest_unknown_way():
    world = irl.make_world("puddle", map="S.....G..S")
    recording = irl.Recording.from_arrays([[9, 8, 7, 6]], [[LEFT] * 3])
    actions = np.array([RIGHT] * 7 + [LEFT] * 3)
    assert suggest_start(world.model, recording.episodes, actions) == 0
