"""Live teaching: the recorder, beside a reward that is fitted again after each episode."""

import textwrap
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from irl import methods
from irl.demonstrators import record
from irl.methods.suggestions import suggest_start
from irl.plots import plot
from irl.results import Fit
from irl_demos.episode import Episode
from irl_demos.files import PathLike
from irl_demos.folder import RecordingFolder
from irl_demos.person import POLLS_PER_SECOND, Person, window_for
from irl_demos.recording import Recording
from irl_demos.window import Window
from irl_envs import checks
from irl_envs.arrays import Array, Ints
from irl_envs.making import drawable, make_world
from irl_envs.tabular.simulator import TabularEnv
from irl_envs.world import World, WorldLike

APPRENTICE = "apprentice"  # the control that hands over to the apprentice, and takes back
_APPRENTICE_INPUTS = ["tab", "pad-rightshoulder", "button5"]
_PICTURE_INCHES = (5.6, 5.2)
_START_WAIT_FRAMES = 60  # how long a new episode waits for the fit that would choose its start


class Lesson(NamedTuple):
    fit: Fit
    start: int
    picture: Array


def teach(
    world: WorldLike,
    path: PathLike,
    *,
    episodes: int = 10,
    seed: int = 0,
    method: str = "mlirl",
    suggest: bool = True,
    keys: Mapping[str, str] | None = None,
    force: bool = False,
    **settings: Any,
) -> Fit | None:
    """Record a person while showing what is learned. Returns the fit, or None if nobody played.

    `path` is a recording to create or add to, and the fit is of all its episodes.
    With `suggest`, each episode starts where a demonstration would teach most.
    """
    world = drawable(make_world(world))
    if not isinstance(world.env.unwrapped, TabularEnv):
        raise ValueError(f"teaching needs the puddle world or a TabularMDP, not {world.name}")
    methods.likelihood_settings(method, settings)
    episodes, seed = checks.whole("episodes", episodes), checks.whole("seed", seed, 0)
    folder = RecordingFolder(path)
    with window_for(world) as window, ThreadPoolExecutor(1) as worker:
        learner = _Learner(world, worker, {"method": method} | settings)
        teacher = _Teacher(world, window, episodes, path, keys or {}, learner, suggest)
        folder.prepare(world.spec, world.feature_names, force)
        learner.warm_up()
        learner.start_from(() if force else tuple(folder.episodes()))
        teacher.record(seed, force)
        lesson = learner.lesson(wait=True)
    return lesson.fit if lesson else None


def _pixels(figure: Figure) -> Array:
    figure.set_size_inches(_PICTURE_INCHES)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.array(canvas.buffer_rgba())[..., :3]  # type: ignore[no-untyped-call]


def _invitation() -> Array:
    figure = Figure()
    figure.text(0.5, 0.5, "Play an episode, and\nthe reward will appear here.", ha="center")
    return _pixels(figure)


class _Learner:
    """Fits on another thread, so that input never waits."""

    def __init__(self, world: World, worker: ThreadPoolExecutor, options: dict[str, Any]) -> None:
        self._world, self._worker, self._options = world, worker, options
        self._earlier: tuple[Episode, ...] = ()
        self._latest: Lesson | None = None
        self._job: Future[Lesson | None] = worker.submit(self._learn, ())

    def warm_up(self) -> None:
        """Compile the kernels of a fit, which would otherwise hold up the window's thread."""
        with warnings.catch_warnings(action="ignore"):  # nobody sees this fit
            self._learn(record(self._world, "random", episodes=1).episodes)

    def start_from(self, earlier: tuple[Episode, ...]) -> None:
        self._earlier = earlier
        self.learn(())

    @property
    def busy(self) -> bool:
        return not self._job.done()

    def learn(self, episodes: Sequence[Episode]) -> None:
        self._job.cancel()
        self._job = self._worker.submit(self._learn, (*self._earlier, *episodes))

    def lesson(self, wait: bool = False) -> Lesson | None:
        if wait or not self.busy:
            self._latest = self._job.result()
        return self._latest

    def _learn(self, episodes: tuple[Episode, ...]) -> Lesson | None:
        world, model = self._world, self._world.require_model("teaching")
        if not episodes:
            return None
        fit = methods.fit(
            Recording(episodes, world.spec, world.feature_names), world, **self._options
        )
        start = suggest_start(model, episodes, fit.act(np.arange(model.n_states)))
        figure = plot(fit, world=world, show=["reward"])
        figure.suptitle(textwrap.fill(str(fit.verdict), 70), fontsize=10, parse_math=False)
        return Lesson(fit, start, _pixels(figure))


class _Teacher(Person):
    def __init__(
        self,
        world: World,
        window: Window,
        wanted: int,
        path: PathLike,
        keys: Mapping[str, str],
        learner: _Learner,
        suggest: bool,
    ) -> None:
        super().__init__(world, window, wanted, path, keys, False, {APPRENTICE: _APPRENTICE_INPUTS})
        self._learner, self._suggest = learner, suggest
        self._shown: Lesson | None = None
        self._own_steps: list[bool] = []
        self._watching = self._moved_start = False
        self._blank = _invitation()
        window.set_picture(self._blank, 1)
        world.env.reset()  # so that there is a picture while the first fit is awaited
        self.render()

    def begin(self, played: int) -> None:
        super().begin(played)
        self._own_steps, self._watching = [], False
        for _ in range(_START_WAIT_FRAMES * self._suggest):
            if self._learner.busy and not self.controls.presses:
                self.show("Learning ...")
        lesson = self._learner.lesson() if self._suggest else None
        self._moved_start = lesson is not None
        self.world.env.unwrapped.start_state = lesson and lesson.start  # type: ignore[attr-defined]

    def act(self, observations: Array) -> Ints:
        self.render()
        while True:
            lesson = self._learner.lesson()
            self._watching &= lesson is not None
            if not self._watching:
                press = self.next_move("")
            else:
                pace = self.world.env.metadata["render_fps"]
                press = self.next_move("The apprentice plays. Move to take over.", pace)
            if press != APPRENTICE:
                break
            self._watching = not self._watching
        self._watching = not press
        self._own_steps.append(not self._watching)
        if lesson and self._watching:
            press = self.world.action_names[lesson.fit.act(observations)[0]]
        return self.take(press)

    def demonstrations(self, episode: Episode) -> list[Episode]:
        """Each stretch that the person played. A seed replays only whole, unmoved episodes."""
        if all(self._own_steps) and not self._moved_start:
            return [episode]
        stretches, first = [], 0
        for own, steps in groupby(self._own_steps):
            end = first + len(list(steps))
            if own:
                stretches.append(
                    replace(
                        episode,
                        observations=episode.observations[first : end + 1],
                        actions=episode.actions[first:end],
                        rewards=None if episode.rewards is None else episode.rewards[first:end],
                        ending=episode.ending if end == len(episode) else "quit",
                        seed=None,
                    )
                )
            first = end
        return stretches

    def saved(self, episodes: Sequence[Episode]) -> None:
        super().saved(episodes)
        self._learner.learn(episodes)

    def show(self, message: str, fps: float = POLLS_PER_SECOND) -> None:
        lesson = self._learner.lesson()
        if lesson is not self._shown:
            self._shown = lesson
            self.window.set_picture(lesson.picture if lesson else self._blank, 1)
        super().show(message, fps)
