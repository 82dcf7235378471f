"""A person's input arrives as real SDL events: keys posted to its queue, and a virtual gamepad."""

import ctypes
import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pygame
import pytest

import irl
from irl_demos import keyboard, person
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
    ("letters", "remap", "shown"),
    [("zqsdi", "I", "up up, z"), ("цфывш", "i", "left left, ф"), ("цфывш", "ш", "quit ш")],
)
def test_keys_follow_their_position_and_are_named_by_the_layout(
    play, monkeypatch, letters, remap, shown
):
    places = [getattr(pygame, f"KSCAN_{letter}") for letter in "WASDI"]
    us, layout = keyboard._layout, dict(zip(map(ord, letters), places, strict=True))

    class Layout:
        def __getitem__(self, code):
            return layout.get(code) or (0 if us()[code] in places else us()[code])

    def script():
        assert shown in play.panel()
        for key, scancode in layout.items():
            yield pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key, scancode=scancode))
        pytest.fail("the recorder should have stopped")

    monkeypatch.setattr(keyboard, "_layout", Layout)
    assert play(script, keys={"quit": remap}) == [([UP, LEFT, DOWN, RIGHT], "quit")]


def test_with_many_actions_all_text_is_inside_the_window():
    class Many(gymnasium.Wrapper):
        action_space = gymnasium.spaces.Discrete(29)

    def ink():
        pixels = pygame.surfarray.array3d(pygame.display.get_surface())
        return (pixels != pixels[0, 0]).any(axis=2), (pixels == (255, 200, 87)).all(axis=2).any()

    world = irl.make_world(Many(PuddleEnv(OPEN, render_mode="rgb_array")))
    with person.window_for(world) as window:
        player = person.Person(world, window, 1, None, {}, None)
        player.render()
        player.show("")
        assert not ink()[1]
        player.show("Not saved: " + "no room " * 30)
        drawn, alert = ink()
    assert alert
    assert not np.any(drawn[:, -10:])
    assert not np.any(drawn[-10:])


def test_the_world_has_stepped_before_the_window_opens(play):
    opened = []

    class Watched(PuddleEnv):
        def step(self, action):
            opened.append(pygame.display.get_surface() is not None)
            return super().step(action)

    assert play(lambda: (tap("up") for _ in range(1)), kind=Watched) == [([UP], "quit")]
    assert opened == [False, True]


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

    def __init__(self, hats=1, mapping=None):
        package = Path(pygame.__file__).parent
        places = [*package.parent.glob("pygame*.libs/libSDL2-2*"), *package.glob("SDL2.dll")]
        self.sdl = ctypes.CDLL(str(next(iter([*places, *package.glob(".dylibs/libSDL2-2*")]))))
        # The type is a part of the GUID, which keeps a mapping from the pads that should have none.
        self.index = self.sdl.SDL_JoystickAttachVirtual(int(bool(mapping)), 6, 16, hats)
        if mapping:
            guid = pygame.joystick.Joystick(self.index).get_guid()
            assert self.sdl.SDL_GameControllerAddMapping(f"{guid},{mapping}".encode()) >= 0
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


# As Linux reports a DualSense: 4 and 5 are the shoulders, and 6 and 7 the triggers.
PS5 = (
    "PS5 Controller,a:b0,b:b1,y:b2,x:b3,leftshoulder:b4,rightshoulder:b5,back:b8,start:b9,"
    "guide:b10,leftstick:b11,rightstick:b12,dpup:h0.1,dpright:h0.2,dpdown:h0.4,dpleft:h0.8,"
    "leftx:a0,lefty:a1,lefttrigger:a2,rightx:a3,righty:a4,righttrigger:a5,"
)


def test_a_pad_s_buttons_follow_its_mapping(play):
    def script():
        yield (pad := Gamepad(mapping=PS5))
        yield pad.hat(1)
        for button in (3, 4, 5, 6, 7, 10, 11, 12):  # none of them does anything
            yield pad.button(button, 1)
        for axis in (2, 3, 5):
            yield pad.axis(axis, 1)
        yield pad.axis(0, 1)
        yield pad.button(2, 1)  # triangle keeps
        yield pad.hat(4)
        yield pad.button(8, 1)  # share redoes
        yield pad.hat(8)
        yield pad.button(9, 1)  # options pauses
        yield
        assert "Paused" in play.panel()
        assert "keep return, triangle redo backspace, share pause p, options" in play.panel()
        yield pad.unplug()

    assert play(script) == [([UP, RIGHT], "quit"), ([LEFT], "quit")]


def test_a_mapped_pad_is_remapped_by_name_or_number(play):
    def script():
        yield (pad := Gamepad(mapping=PS5))
        yield pad.button(4, 1)
        yield pad.button(3, 1)  # square, which is SDL's button 2
        yield pad.unplug()

    keys = {"up": "pad-leftshoulder", "down": "button2"}
    assert play(script, keys=keys) == [([UP, DOWN], "quit")]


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
