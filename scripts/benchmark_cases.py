"""The cases of benchmark.py.

Each takes a scale and a free path, and gives a function to time, or the arguments of a Python
process. Inputs are made once, in the working folder.
"""

import os
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np

import irl
from irl.demonstrators import script
from irl_envs.extras import require

SEED = 20_000  # nothing was tuned on it
CASES = {}


class Seconds(float):
    """What a case returns when it has timed itself."""


def case(name, size=""):
    def register(function):
        CASES[name] = function, size

    return register


def command(*arguments):
    return ["-m", "irl", *map(str, arguments)]


def stored(name, write):
    path = Path(f"input-{name}")
    if not path.exists():
        write(path)
    return path


def warmed(function, *small, **options):
    """Loads the imports and compiled code that a call needs."""
    function(*small, **options)
    return function


ENDLESS = {"map": "S...~\n..#..", "slip": 0.1, "max_steps": 100}
WORLDS = {"puddle": "optimal", "car": "careful", "bomberman": "rule-based"}


def walks(scale):
    def write(path):
        world = irl.make_world("puddle", **ENDLESS)
        irl.record(world, "random", episodes=1000 * scale, seed=SEED).save(path)

    return stored(f"walks{scale}", write)


def played(world, episodes):
    def write(path):
        irl.record(world, WORLDS[world], episodes=episodes, seed=SEED).save(path)

    return stored(f"{world}{episodes}", write)


def field(cells):
    """Noisy play on a slippery map."""

    def write(path):
        side = round(cells**0.5)
        text = irl.random_map(side, puddles=0.1, starts=side, goals=cells // 200, seed=SEED)
        world = irl.make_world("puddle", map=text, slip=0.1, max_steps=200)
        irl.record(world, "boltzmann", episodes=50, seed=SEED).save(path)

    return stored(f"field{cells}", write)


def fitted(path):
    return stored(f"fit-{path.name}", lambda to: irl.fit(irl.load(path)).save(to))


def exported(path, to):
    return stored(f"{path.name}.{to}", lambda file: irl.export(irl.load(path), file, to=to))


def options(values):
    return [part for name, value in values.items() for part in ("--set", f"{name}={value!r}")]


# Starting
case("peer: python -c 'import numpy'")(lambda *_: ["-c", "import numpy"])
case("irl --help")(lambda *_: command("--help"))
case("irl info, shipped")(lambda *_: command("info", "puddle-optimal"))
case("irl quickstart")(lambda _, out: command("quickstart", "-o", out, "--force"))

# Recordings
WALKS = "1,000 episodes of 100 steps"
case("irl record", WALKS)(
    lambda scale, out: command(
        "record",
        "puddle",
        *options(ENDLESS),
        "--by=random",
        f"--episodes={1000 * scale}",
        "-o",
        out,
    )
)
case("irl info", WALKS)(lambda scale, _: command("info", walks(scale)))
case("irl.load", WALKS)(lambda scale, _: partial(irl.load, walks(scale)))
case("Recording.save", WALKS)(lambda scale, out: partial(irl.load(walks(scale)).save, out))


@case("peer: Minari loads the same", WALKS)
def _(scale, _):
    minari, path = require("minari", "minari"), exported(walks(scale), "minari")
    return lambda: list(minari.MinariDataset(path / "data"))


@case("peer: imitation loads the same", WALKS)
def _(scale, _):
    serialize = require("imitation.data.serialize", "imitation")
    path = exported(walks(scale), "imitation")
    return lambda: [trajectory.obs for trajectory in serialize.load(path)]


for to in ("csv", "npz", "minari", "imitation"):
    case(f"irl export --to {to}", WALKS)(
        lambda scale, out, to=to: command("export", walks(scale), "--to", to, "-o", out)
    )
    case(f"irl import, {to}", WALKS)(
        lambda scale, out, to=to: command(
            "import", exported(walks(scale), to), "--world=puddle", *options(ENDLESS), "-o", out
        )
    )
case("irl export --to csv, car", "100,000 steps")(
    lambda scale, out: command("export", played("car", 250 * scale), "--to=csv", "-o", out)
)
case("irl import, csv, car", "100,000 steps")(
    lambda scale, out: command(
        "import", exported(played("car", 250 * scale), "csv"), "--world=car", "-o", out
    )
)


# Gymnasium's interfaces
def stepping(env, steps, copies=None):
    actions = env.single_action_space.n if copies else env.action_space.n
    chosen = np.random.default_rng(SEED).integers(actions, size=(steps, copies or 1))

    def run(chosen):
        env.reset(seed=SEED)
        for action in chosen if copies else chosen.ravel().tolist():
            _, _, terminated, truncated, _ = env.step(action)
            if not copies and (terminated or truncated):
                env.reset()

    return partial(warmed(run, chosen[:10]), chosen)


def vector(name, copies):
    mode = "custom" if gymnasium.__version__ < "1" else "vector_entry_point"
    return stepping(gymnasium.make_vec(name, copies, mode), 300, copies)


for name in ("Puddle-v0", "FrozenLake-v1", "ToyCar-v0", "Bomberman-v0"):
    case(f"{'peer: ' * ('Lake' in name)}{name}, step", "10,000 steps")(
        lambda scale, _, name=name: stepping(gymnasium.make(name), 10_000 * scale)
    )
for name in ("ToyCar-v0", "Bomberman-v0"):
    case(f"{name}, vector step", "64 copies, 300 steps")(
        lambda scale, _, name=name: vector(name, 64 * scale)
    )

# Methods
FIELD = "1,000 cells"
for method in ("mlirl", "maxent", "projection", "max-margin"):

    @case(f"irl.fit, {method}", FIELD)
    def _(scale, _, method=method):
        fit = warmed(irl.fit, irl.load("puddle-meadow"), method=method)
        return partial(fit, irl.load(field(1000 * scale)), method=method)


case("irl fit, puddle", FIELD)(lambda scale, out: command("fit", field(1000 * scale), "-o", out))
case("irl trust", FIELD)(lambda scale, _: command("trust", fitted(field(1000 * scale))))
case("irl cluster", FIELD)(
    lambda scale, out: command("cluster", field(1000 * scale), "--intentions=2", "-o", out)
)
case("irl edit, puddle", FIELD)(
    lambda scale, out: command("edit", fitted(field(1000 * scale)), "puddle*0.5", "-o", out)
)
for world in ("car", "bomberman"):
    case(f"irl fit, {world}", "10 episodes")(
        lambda scale, out, world=world: command("fit", played(world, 10 * scale), "-o", out)
    )
case("irl edit, car")(
    lambda _, out: command("edit", fitted(played("car", 10)), "red<=0.1", "-o", out)
)
case("irl compare, puddle", FIELD)(
    lambda scale, out: command(
        "compare", field(1000 * scale), "--methods=mlirl,projection", "-o", f"{out}.html"
    )
)


@case("irl sweep", "10 fits of the meadow")
def _(scale, out):
    grid = f'recording = "puddle-meadow"\nseeds = {10 * scale}'
    return command("sweep", stored(f"{scale}.toml", lambda to: to.write_text(grid)), "-o", out)


# Agents
@case("irl.solve", "100,000 cells")
def _(scale, _):
    world = irl.make_world(irl.load(field(100_000 * scale)).world)
    return partial(warmed(irl.solve, world, tolerance=0.1), world)


for agent, world in {
    "q-learning": "puddle",
    "linear": "car",
    "dqn": "car",
    "ppo": "bomberman",
}.items():
    case(f"irl train {world} --agent {agent}", "100,000 steps")(
        lambda scale, out, chosen=(world, "--agent", agent): command(
            "train", *chosen, "--with", f"steps={100_000 * scale}", "-o", out
        )
    )
case("irl eval bomberman-champion", "100 rounds")(
    lambda scale, _: command("eval", "bomberman-champion", f"--episodes={100 * scale}")
)

# Pictures
case("irl plot", "100,000 cells")(
    lambda scale, out: command("plot", fitted(field(100_000 * scale)), "-o", f"{out}.png")
)
for world in WORLDS:
    case(f"irl plot -o report.html, {world}")(
        lambda _, out, world=world: command("plot", fitted(played(world, 10)), "-o", f"{out}.html")
    )


@case("irl watch -o clip.gif, car", "100 frames")
def _(scale, out):
    drive = "--episodes=1", f"--set=max_steps={100 * scale}"
    return command("watch", fitted(played("car", 10)), *drive, "-o", f"{out}.gif")


def slowest_frames(world):
    """The 99th percentile of a frame's work in the recorder, in a real window if there is one."""
    if not os.environ.get("DISPLAY"):
        os.environ["SDL_VIDEODRIVER"] = "dummy"
    from irl_demos.person import Person, window_for
    from irl_demos.replay import play
    from irl_envs.making import drawable

    world, moments = drawable(world), []
    with window_for(world) as window:
        person = Person(world, window, 1, None, {}, None)
        while len(moments) < 300:
            for _ in play(world, script(world, "random"), len(moments)):
                person.render()
                person.show("", fps=0)
                moments.append(time.perf_counter())
    return Seconds(np.percentile(np.diff(moments), 99))


for world in WORLDS:
    case(f"a slow frame of the window, {world}")(
        lambda *_, world=world: partial(slowest_frames, irl.make_world(world))
    )
case("a slow frame of the window, 1000×1000 puddle")(
    lambda *_: partial(slowest_frames, irl.make_world(irl.load(field(1_000_000)).world))
)
