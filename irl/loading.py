"""Opening recordings, fits and agents, by path or by the name of a shipped one."""

import pkgutil
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irl.catalogue import policy_class
from irl_demos import files, store
from irl_demos.files import PathLike
from irl_demos.recording import Recording
from irl_envs import checks

if TYPE_CHECKING:
    from irl.results import Result


BUILT_IN = "irl:"  # before a name, this rules out a file of that name
_RESULTS = {"fit": "irl.results:Fit", "agent": "irl.results:Agent"}


def shipped() -> dict[str, Path]:
    """The recordings and agents that come with irlkit, by name."""
    folder = Path(str(resources.files("irl_recordings")))
    return {path.name: path for path in sorted(folder.iterdir()) if path.name[0] not in "_."}


def locate(path: PathLike) -> Path:
    """The path itself if it exists, else the shipped recording or agent of that name."""
    found, name = Path(path), str(path).removeprefix(BUILT_IN)
    if name == str(path):
        files.recover(found.parent)
        files.recover(found)
        if found.exists():
            return found
    known = shipped()
    if name not in known:
        raise FileNotFoundError(
            f"{path} does not exist, and is not one of the shipped {checks.listing(known, 20)}"
        )
    return known[name]


def read_result(path: Path, *, arrays: bool = True) -> store.Stored:
    stored = store.read(path, arrays=arrays)
    if stored.kind == "checkpoint":
        raise ValueError(f"{path} is from an interrupted training; repeat that run to finish it")
    if stored.kind not in _RESULTS:
        raise ValueError(f"{path} is only one file of a recording; give its folder, {path.parent}")
    return stored


def load(path: PathLike) -> Any:
    """Open a Recording, a Fit or an Agent."""
    path = locate(path)
    if path.is_dir():
        return Recording.load(path)
    stored = read_result(path)
    result: type[Result] = pkgutil.resolve_name(_RESULTS[stored.kind])
    policy = policy_class(stored.info["policy"])
    with store.naming_damage(path):
        return result.from_stored(stored, policy)
