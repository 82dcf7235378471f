"""A Bomberman agent as a folder that plays in the Heidelberg course's engine."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from irl.loading import load
from irl.results import Result
from irl_demos import files, store
from irl_envs.bomberman.follower import Follower
from irl_envs.bomberman.game import COURSE_ACTIONS, Game
from irl_envs.bomberman.players import WORLD_ID, PolicyPlayer, trained_options
from irl_envs.bomberman.state import HORIZON
from irl_envs.world import World

AGENT_FILE = "agent.safetensors"
CALLBACKS = f'''"""An agent exported by irlkit, which must be installed beside the engine."""

from pathlib import Path

from irl.exporting.course import CourseAgent


def setup(self):
    # The engine does not tell agents its scenario; change these if you play another.
    file = Path(__file__).with_name("{AGENT_FILE}")
    self.agent = CourseAgent(file, scenario="classic", max_steps=400, rules="current")


def act(self, game_state):
    return self.agent.act(game_state)
'''


def write(source: Any, _: World | None, folder: Path, force: bool) -> None:
    """`force` replaces an exported agent. A callbacks.py that someone wrote or edited is kept."""
    if not isinstance(source, Result):
        raise ValueError(f"a {type(source).__name__.lower()} cannot play; export a fit or an agent")
    if not trained_options(source):
        raise ValueError(f"this agent carries no {WORLD_ID} world, so its observation is unknown")
    if "." in folder.resolve().name:
        raise ValueError(f"the course imports the folder, so {folder.name!r} may not have a dot")
    with files.claiming_folder(folder):
        if not force and files.contents(folder):
            raise FileExistsError(
                f"{folder} is not empty; use --force (force=True) to write into it"
            )
        script = folder / "callbacks.py"
        # Left in place if it is right, so that the engine can always import it.
        current = script.is_file() and script.read_bytes() == CALLBACKS.encode()
        with files.replacing(folder, lambda f: bool(store.kind_of(f)), mark=script.name) as new:
            source.save(new / AGENT_FILE)
            if not current:
                (new / script.name).write_bytes(CALLBACKS.encode())


class CourseAgent:
    """A stored agent that answers the course's `game_state`. Options are those of `Follower`."""

    def __init__(self, file: Path, **options: Any) -> None:
        agent = load(file)
        size = trained_options(agent)["size"]
        self._player = PolicyPlayer(agent, "rich", size)
        self._player.begin(1, np.random.default_rng())
        self._follower = Follower(**options)
        # Only `act` is timed, so all compiling and loading must happen here: watch a bomb go off.
        rehearsal = Game.random(2, scenario="classic", size=size)
        for _ in range(HORIZON + 1):
            self.act(rehearsal.state_for(0) or {})
            rehearsal.step(["WAIT", "BOMB"])
        self._follower = Follower(**options)

    def act(self, game_state: Mapping[str, Any]) -> str:
        games = self._follower.see(game_state)
        return COURSE_ACTIONS[int(self._player.choose(games, 0, np.zeros(1, np.int64))[0])]
