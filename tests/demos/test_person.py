"""A person's input arrives as real SDL events: keys posted to its queue, and a virtual gamepad."""

import ctypes
import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pygame
import pytest

import irl
from irl_demos import person
from irl_demos.folder import RecordingFolder
from irl_demos.window import Window
from irl_envs.puddle import PuddleEnv

UP, RIGHT, DOWN, LEFT = range(4)
OPEN = "....\n.S..\n....\n...G"


class RealTime(PuddleEnv):
    """The player drifts left unless told otherwise."""

    metadata = PuddleEnv.metadata | {"idle_action": "left"}


def down(*names):
    for name in names:
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.key.key_code(name)))


def up(*names):
    for name in names:
        pygame.event.post(pygame.event.Event(pygame.KEYUP, key=pygame.key.key_code(name)))


def tap(*names):
    for name in names:
        down(name)
        up(name)


@pytest.fixture
def play(monkeypatch, tmp_path):
    """Runs the recorder. The script yields once per frame; when it ends, the window is closed."""
    panels = []
    monkeypatch.setattr(Window, "draw", spying(Window.draw, panels))

    def run(script, text=OPEN, kind=PuddleEnv, **options):
        frames = script()

        def wait(self, fps):
            if next(frames, "over") == "over":
                pygame.event.post(pygame.event.Event(pygame.QUIT))

        monkeypatch.setattr(Window, "wait", wait)
        world = kind if isinstance(kind, str) else kind(text, render_mode="rgb_array")
        played = irl.record(world, "human", path=tmp_path / "rec", **options)
        saved = irl.load(tmp_path / "rec")
        assert len(saved) == len(played)
        assert all(episode.player == "human" for episode in saved)
        return [(episode.actions.tolist(), episode.ending) for episode in saved]

    run.panel = lambda: " ".join(f"{line.label} {line.text}" for line in panels[-1])
    return run


def spying(draw, panels):
    return lambda self, lines: (panels.append(lines), draw(self, lines))


def test_idle_frames_take_no_step_and_a_held_key_takes_one(play):
    def script():
        yield from range(100)
        assert "Step 0" in play.panel()
        down("right")
        yield from range(10)

    assert play(script) == [([RIGHT], "quit")]


def test_keep_redo_and_the_count(play):
    def script():
        yield tap("left", "backspace")  # redone halfway
        yield tap("right", "d")
        yield
        assert "Episode 1 of 2" in play.panel()
        assert "1 new episode saved" in play.panel()
        yield tap("backspace")  # redone after it was saved
        yield tap("up", "return")  # kept unfinished
        yield tap("down", "right", "right", "return")
        pytest.fail("the recorder should have stopped")

    assert play(script, "S.G", episodes=2) == [([UP], "quit"), ([DOWN, RIGHT, RIGHT], "terminated")]


def test_a_finished_episode_is_kept_without_a_key(play, monkeypatch):
    monkeypatch.setattr(person, "REVIEW_SECONDS", 0)

    def script():
        yield tap("right", "right")

    assert play(script, "SG") == [([RIGHT], "terminated")] * 2


def test_moves_during_a_pause_are_ignored(play):
    def script():
        yield tap("up", "p", "left", "p", "down", "escape")

    assert play(script) == [([UP, DOWN], "quit")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_unfinished_episode(play, number):
    def script():
        yield tap("up", "right")
        yield signal.raise_signal(number)
        pytest.fail("the recorder should have stopped")

    before = signal.getsignal(number)
    assert play(script) == [([UP, RIGHT], "quit")]
    assert signal.getsignal(number) == before


def test_a_full_disk_waits_for_the_person(play, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def script():
        with monkeypatch.context() as patch:
            patch.setattr(RecordingFolder, "add", full)
            yield tap("right")
        assert "Not saved: No space left on device" in play.panel()
        yield tap("return")

    assert play(script, "SG") == [([RIGHT], "terminated")]


def test_keys_can_be_remapped(play):
    def script():
        yield tap("up", "i", "d")

    assert play(script, keys={"up": "I", "down": "d"}) == [([UP, DOWN], "quit")]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"upp": "i"}, "Did you mean 'up'"),
        ({"up": "nokey"}, "not a key"),
        ({"up": "escape"}, "'quit' has no key"),
        ({"up": "i", "down": "i"}, "two controls"),
    ],
)
def test_bad_remappings_are_named(keys, message):
    with pytest.raises(ValueError, match=message):
        irl.record("puddle", keys=keys)


def test_real_time_has_no_ops_priorities_and_no_lost_tap(play):
    def script():
        yield from range(5)  # nothing happens until the first press
        yield tap("up")
        yield
        yield down("left", "down", "right")
        yield
        yield tap("up")
        yield up("left", "down", "right")
        yield tap("down", "up")
        yield

    [(actions, _)] = play(script, "......\n.S....\n......", RealTime)
    assert actions == [UP, LEFT, RIGHT, RIGHT, UP, LEFT, UP, DOWN]


def test_losing_focus_pauses_and_releases_keys(play):
    def script():
        yield down("right")
        yield pygame.event.post(pygame.event.Event(pygame.WINDOWFOCUSLOST))
        yield from range(5)
        yield tap("p")

    assert play(script, kind=RealTime) == [([RIGHT, LEFT], "quit")]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_the_recorder_points_to_by(tmp_path):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    environment["XDG_RUNTIME_DIR"] = str(tmp_path)
    command = [sys.executable, "-m", "irl", "record", "puddle", "-o", "rec"]
    done = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 1
    assert "no display" in done.stderr
    assert "--by" in done.stderr
    assert not (tmp_path / "rec").exists()


class Gamepad:
    """A virtual device inside pygame's own copy of SDL."""

    def __init__(self, hats=1):
        package = Path(pygame.__file__).parent
        places = [*package.parent.glob("pygame*.libs/libSDL2-2*"), *package.glob("SDL2.dll")]
        self.sdl = ctypes.CDLL(str(next(iter([*places, *package.glob(".dylibs/libSDL2-2*")]))))
        self.index = self.sdl.SDL_JoystickAttachVirtual(0, 6, 16, hats)
        self.sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
        self.handle = ctypes.c_void_p(self.sdl.SDL_JoystickOpen(self.index))

    def axis(self, axis, value):
        self.sdl.SDL_JoystickSetVirtualAxis(self.handle, axis, ctypes.c_int16(int(32767 * value)))

    def hat(self, bits):
        self.sdl.SDL_JoystickSetVirtualHat(self.handle, 0, bits)

    def button(self, button, pressed):
        self.sdl.SDL_JoystickSetVirtualButton(self.handle, button, pressed)

    def unplug(self):
        self.sdl.SDL_JoystickDetachVirtual(self.index)


def test_the_dpad_stick_and_buttons_play(play):
    def script():
        yield (pad := Gamepad())
        for bits in (1, 0, 2, 0):  # up, right
            yield pad.hat(bits)
        for value in (0, 0.4, 0.9, 0.5, 0.6, 1, 0):  # one push down, with a tremble
            yield pad.axis(1, value)
        yield pad.axis(0, -1)
        yield pad.button(3, 1)  # keep
        yield pad.axis(0, 0)
        yield pad.axis(0, 1)
        yield pad.unplug()

    assert play(script) == [([UP, RIGHT, DOWN, LEFT], "quit"), ([RIGHT], "quit")]


def test_triggers_drift_and_replugging_cause_no_action(play):
    def script():
        yield (pad := Gamepad(hats=0))
        yield pygame.event.post(pygame.event.Event(pygame.JOYDEVICEADDED, device_index=pad.index))
        for axis, value in [(2, -1), (5, -1), (4, -1), (0, 0.08), (1, -0.08)]:
            yield pad.axis(axis, value)
        yield pad.button(11, 1)  # the D-pad's up, on a pad with no hat
        yield pad.unplug()
        yield
        assert "unplugged" in play.panel()
        yield tap("left")
        yield (pad := Gamepad())
        yield pad.button(7, 1)  # go on
        yield pad.hat(4)
        yield pad.unplug()

    assert play(script) == [([UP, DOWN], "quit")]


def test_a_gamepad_steers_the_car(play):
    def script():
        yield (pad := Gamepad())
        yield pad.axis(0, -1)
        yield
        yield pad.axis(0, 0)
        yield pad.hat(2)
        yield pad.unplug()

    assert play(script, kind="car") == [([0, 0, 2, 1], "quit")]  # left, left, straight, right


def test_a_gamepad_plays_bomberman_and_the_bomb_comes_first(play):
    def script():
        yield (pad := Gamepad())
        yield pad.hat(1)
        yield pad.button(0, 1)
        yield (pad.button(0, 0), pad.hat(0))
        yield pad.unplug()

    assert play(script, kind="bomberman") == [([UP, 5, 4], "quit")]  # then bomb, wait
