"""A person at the keyboard or gamepad, as a policy and as the recorder's supervisor.

A world is played in real time if its `metadata["idle_action"]` names the action that happens when
nothing is pressed; `metadata["render_fps"]` then sets the pace.
"""

import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from irl_demos.bindings import COMMANDS, DIRECTION_KEYS, bind
from irl_demos.controls import UNFOCUSED, UNPLUGGED, Controls
from irl_demos.episode import HUMAN, Episode
from irl_demos.files import PathLike
from irl_demos.recorder import KEEP, PAUSE, QUIT, REDO, Interruption, Supervisor, record_episodes
from irl_demos.recording import Recording
from irl_demos.window import Line, Window
from irl_envs.adapters import BatchedEnv
from irl_envs.arrays import Array, Ints
from irl_envs.making import drawable
from irl_envs.tabular.simulator import TabularEnv
from irl_envs.world import World

POLLS_PER_SECOND = 60
REVIEW_SECONDS = 2.0
_ENDINGS = {"terminated": "Finished", "truncated": "Out of time"}


def window_for(world: World) -> Window:
    advice = "record a script instead: irl record --by optimal (by='optimal')"
    return Window(f"irlkit: {world.name}", advice)


def record_person(
    world: World,
    episodes: int,
    seed: int,
    *,
    path: PathLike | None = None,
    force: bool = False,
    keys: Mapping[str, str] | None = None,
    real_time: bool | None = None,
) -> Recording:
    with window_for(world) as window:
        person = Person(drawable(world), window, episodes, path, keys or {}, real_time)
        return person.record(seed, force)


def _compile(world: World) -> None:
    """Run our own worlds' kernels once. The window opens at its first frame, which comes later."""
    env = world.env.unwrapped  # a wrapper might count or store the step
    if isinstance(env, BatchedEnv | TabularEnv):
        env.reset(seed=0)
        env.step(0)
        env.render()


class Person(Supervisor):
    """`world` must be drawable. `extras` are further controls, with their default inputs."""

    def __init__(
        self,
        world: World,
        window: Window,
        wanted: int,
        path: PathLike | None,
        keys: Mapping[str, str],
        real_time: bool | None,
        extras: Mapping[str, list[str]] | None = None,
    ) -> None:
        self._idle = world.idle_action
        if real_time and self._idle is None:
            raise ValueError(f"{world.name} has no action for doing nothing, so it is turn-based")
        self._real_time = self._idle is not None if real_time is None else real_time
        self._bindings = bind(world.action_names, self._idle, keys, extras or {})
        self.controls = Controls(self._bindings)
        _compile(world)
        # Of several held controls the first of these wins: a bomb, say, before any direction.
        self._priority = sorted(
            world.action_names, key=lambda name: (name == self._idle, name in DIRECTION_KEYS)
        )
        self.world, self.window, self._wanted, self._path = world, window, wanted, path
        self.note = ""  # shown in place of the number of episodes that are saved
        self._pause_reason = ""
        self._taps: set[str] = set()
        self._episode = self._kept = self._steps = 0

    def record(self, seed: int, force: bool) -> Recording:
        with self.quitting_on_signals():
            return record_episodes(
                self.world,
                self,
                HUMAN,
                self._wanted,
                seed,
                path=self._path,
                force=force,
                supervisor=self,
            )

    @contextmanager
    def quitting_on_signals(self) -> Iterator[None]:
        """Make Ctrl-C, `kill` and a closed terminal quit between steps, which keeps the episode."""
        names = ("SIGINT", "SIGTERM", "SIGHUP")
        usable = threading.current_thread() is threading.main_thread()
        numbers = [getattr(signal, name) for name in names if usable and hasattr(signal, name)]
        presses = self.controls.presses
        before = [signal.signal(number, lambda *_: presses.append(QUIT)) for number in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, before, strict=True):
                signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def begin(self, played: int) -> None:
        self._episode, self._steps = played + 1, 0
        self._taps.clear()

    def saved(self, episodes: Sequence[Episode]) -> None:
        self._kept = len(episodes)

    def act(self, observations: Array) -> Ints:
        self.render()
        if self._real_time and self._steps:
            return self.take(self._tick())
        # A real-time episode also waits for its first press, so that the player is ready.
        return self.take(self.next_move("Press a control to start." if self._real_time else ""))

    def take(self, name: str) -> Ints:
        self._steps += 1
        return np.array([self.world.action_names.index(name)])

    def review(self, episode: Episode) -> str:
        self.render()
        message = f"{_ENDINGS[episode.ending]}. Press {self._key(REDO)} now to play it again."
        deadline = time.monotonic() + REVIEW_SECONDS
        while self._pause_reason or time.monotonic() < deadline:
            if (press := self._next_press(message)) in COMMANDS:
                return press
        return KEEP

    def retry(self, error: OSError) -> bool:
        message = f"Not saved: {error.strerror or error}. Mend that and press {self._key(KEEP)}."
        self._pause_reason = ""
        while (press := self._next_press(message)) not in (KEEP, QUIT):
            pass
        return press == KEEP

    def next_move(self, message: str, fps: float | None = None) -> str:
        """Wait for a press; or, given `fps`, for one frame, and return "" if there was none."""
        while True:
            press = self._next_press(message, fps or POLLS_PER_SECOND)
            if press in COMMANDS:
                raise Interruption(press)
            if press or (fps and not self._pause_reason):
                return press

    def _tick(self) -> str:
        """The control in force when this frame ends."""
        self.show("", self.world.env.metadata.get("render_fps", 30))
        while self.controls.presses or self._pause_reason:
            if press := self.next_move("", POLLS_PER_SECOND):
                self._taps.add(press)
        held = self.controls.held
        wanted = self._taps or held
        name = next((name for name in self._priority if name in wanted), self._idle)
        self._taps -= {name, *held}  # a tap that lost this frame and is over gets the next one
        return str(name)

    def _next_press(self, message: str, fps: float = POLLS_PER_SECOND) -> str:
        """An action, KEEP, REDO or QUIT; or "" after at most one frame. Handles pausing."""
        if not self.controls.presses:
            self.show(message, fps)
        press = self.controls.presses.popleft() if self.controls.presses else ""
        if press == PAUSE:
            self._pause_reason = "" if self._pause_reason else "Paused."
        elif press == UNPLUGGED:
            self._pause_reason = "The gamepad was unplugged."
        elif press == UNFOCUSED:
            self._pause_reason = "Paused." if self._real_time else self._pause_reason
        elif press in COMMANDS:
            self._pause_reason = ""
            return press
        elif not self._pause_reason:
            return press
        return ""

    def render(self) -> None:
        self.window.set_picture(np.asarray(self.world.env.render()))

    def show(self, message: str, fps: float = POLLS_PER_SECOND) -> None:
        if self._pause_reason:
            message = f"{self._pause_reason} Press {self._key(PAUSE)} to go on."
        place = "kept in memory" if self._path is None else f"saved in {self._path}"
        pads = self.controls.gamepads
        lines = [
            Line(f"Episode {self._episode} of {self._wanted}", "title"),
            Line(f"Step {self._steps}"),
            Line(self.note or f"{self._kept} new episode{'s' * (self._kept != 1)} {place}"),
            Line(f"Gamepad: {', '.join(pads) or 'none; plug one in at any time'}", "quiet"),
            Line(message, "alert"),
        ]
        for control in self._bindings:
            shown = self.controls.labels(control)
            shown = [name for name in shown if name != "enter"] or shown
            lines += [Line()] * (control == KEEP) + [Line(", ".join(shown), "quiet", control)]
        self.window.draw(lines)
        self.window.wait(fps)
        self.controls.poll()

    def _key(self, command: str) -> str:
        label = next(iter(self.controls.labels(command)), str(self._bindings[command][0]))
        return label[0].upper() + label[1:]
