"""A recording on disk: a folder with a header file and one file per episode.

Each file appears whole or not at all, so a crash or a full disk cannot touch finished episodes.
"""

import json
import logging
import re
import secrets
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from irl_demos import files, locks, store
from irl_demos.episode import Episode
from irl_demos.files import PathLike
from irl_demos.store import Stored
from irl_envs.spec import WorldSpec

HEADER = "recording.safetensors"
DRAFT = "unfinished"  # inside a recording, the one that is being played to replace it
_EPISODE_NAME = re.compile(r"episode-(\d+)-.*\.safetensors")


class RecordingFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)

    @property
    def world(self) -> WorldSpec | None:
        return store.world_of(self._header)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(self._header.info["feature_names"])

    def refuse_to_overwrite(self, force: bool) -> None:
        if not force and files.contents(self.path):
            raise FileExistsError(
                f"{self.path} is not empty; choose another path, "
                "or use --force (force=True) to start a new recording there"
            )

    def create(
        self,
        world: WorldSpec | None,
        feature_names: tuple[str, ...],
        episodes: Iterable[Episode] = (),
        *,
        force: bool = False,
    ) -> None:
        """Write a recording. `force` replaces a recording's own files, and never any others."""
        header = header_of(world, feature_names)
        key = _key_of(header)
        with files.claiming_folder(self.path):
            self.refuse_to_overwrite(force)
            old = [file for _, file in self._numbered_files()]
            with files.replacing(self.path, _is_part, old, mark=HEADER) as new:
                for number, episode in enumerate(episodes):
                    (new / _file_name(number)).write_bytes(store.encode(_stored(episode, key)))
                (new / HEADER).write_bytes(store.encode(header))
        self._header, self._key = header, key

    @contextmanager
    def adding(
        self, world: WorldSpec | None, feature_names: tuple[str, ...], seed: int, force: bool
    ) -> Iterator[tuple["RecordingFolder", int]]:
        """Yield the folder to which a recorder adds, and the next episode's number.

        With `force` that is a draft, which takes the old recording's place if the recorder ends
        well. Otherwise both remain, since neither may be repeatable.
        """
        with files.claiming_folder(self.path, None if force else seed):
            if not (force and self._numbered_files()):
                yield self, self.prepare(world, feature_names, force)
                return
            draft = RecordingFolder(files.unused(self.path / DRAFT))
            try:
                yield draft, draft.prepare(world, feature_names, force=False)
                if draft._numbered_files():
                    self.create(world, feature_names, draft.episodes(), force=True)
            except BaseException:
                with suppress(OSError):
                    if draft._numbered_files():
                        logging.getLogger("irl").warning("The new episodes are in %s.", draft.path)
                    else:
                        draft._remove()
                raise
            with suppress(OSError):
                draft._remove()

    def prepare(self, world: WorldSpec | None, feature_names: tuple[str, ...], force: bool) -> int:
        """Get ready to add episodes of this world; return the next episode's number.

        With `force`, old episodes stay: `adding` replaces them.
        """
        with locks.turn(self.path):  # another recorder may be beginning it too
            files.recover(self.path)
            if force:
                if not self._numbered_files():
                    self.create(world, feature_names, force=True)
                return 0
            if not (self.path / HEADER).exists():
                self.refuse_to_overwrite(force)
                store.write(self.path / HEADER, header_of(world, feature_names))
                return 0
        stored = self.world
        if stored is None or world is None:
            difference: str | None = "irlkit cannot tell whether the world is the same"
        else:
            difference = stored.difference(world)
        if difference:
            raise ValueError(
                f"{self.path} holds play from another world: {difference}. "
                "Choose another path, or use --force (force=True) to replace it"
            )
        self.summaries()  # names a damaged file now, and not after an hour of play
        return max((number + 1 for number, _ in self._numbered_files()), default=0)

    def add(self, episode: Episode, number: int) -> Path:
        file = self.path / _file_name(number)
        store.write(file, _stored(episode, self._key))
        return file

    def episodes(self) -> Iterator[Episode]:
        for file, (_, info, arrays) in self._read_episodes(arrays=True):
            with store.naming_damage(file):
                episode = Episode(
                    **arrays, ending=info["ending"], seed=info["seed"], player=info["player"]
                )
            yield episode

    def summaries(self) -> list[dict[str, Any]]:
        """Each episode's steps, ending, return, seed and player, from the file headers alone."""
        return [stored.info for _, stored in self._read_episodes(arrays=False)]

    @cached_property
    def _header(self) -> Stored:
        files.recover(self.path)
        if not (self.path / HEADER).exists():
            raise FileNotFoundError(f"{self.path} is not a recording: it has no file {HEADER}")
        header = store.read(self.path / HEADER)
        if header.kind != "recording":
            raise ValueError(f"{self.path / HEADER} is not the header of a recording")
        return header

    @cached_property
    def _key(self) -> int:
        return _key_of(self._header)

    def _numbered_files(self) -> list[tuple[int, Path]]:
        names = (_EPISODE_NAME.fullmatch(file.name) for file in self.path.iterdir())
        numbered = sorted((int(name[1]), name[0]) for name in names if name)
        return [(number, self.path / name) for number, name in numbered]

    def _remove(self) -> None:
        for file in (self.path / HEADER, *(file for _, file in self._numbered_files())):
            file.unlink()
        self.path.rmdir()

    def _read_episodes(self, arrays: bool) -> Iterator[tuple[Path, Stored]]:
        key = self._key
        for _, file in self._numbered_files():
            try:
                stored = store.read(file, arrays=arrays)
                if stored.info.get("recording") != key:
                    raise ValueError(f"{file} belongs to a recording of another world")
            except ValueError as error:
                raise ValueError(f"{error}. Move it out of the folder to use the rest") from None
            yield file, stored


def header_of(world: WorldSpec | None, feature_names: tuple[str, ...]) -> Stored:
    return store.with_world(Stored("recording", {"feature_names": list(feature_names)}, {}), world)


def _stored(episode: Episode, key: int) -> Stored:
    info = {
        "recording": key,
        "steps": len(episode),
        "ending": episode.ending,
        "return": episode.true_return,
        "seed": episode.seed,
        "player": episode.player,
    }
    arrays = {"observations": episode.observations, "actions": episode.actions}
    if episode.rewards is not None:
        arrays["rewards"] = episode.rewards
    return Stored("episode", info, arrays)


def _is_part(file: Path) -> bool:
    return store.kind_of(file) in ("recording", "episode")


def _file_name(number: int) -> str:
    """The random part keeps two recorders in one folder from choosing the same name."""
    return f"episode-{number:06d}-{secrets.token_hex(4)}.safetensors"


def _key_of(header: Stored) -> int:
    """Ties episode files to their world, so that one copied from elsewhere is noticed."""
    return zlib.crc32(json.dumps(header.info).encode(), store.checksum(header.arrays))
