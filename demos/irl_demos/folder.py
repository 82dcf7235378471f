"""A recording on disk: a folder with a header file and one file per episode.

Each file appears whole or not at all, so a crash or a full disk cannot touch finished episodes.
"""

import json
import re
import secrets
import zlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from irl_demos import files, store
from irl_demos.episode import Episode
from irl_demos.files import PathLike
from irl_demos.store import Stored
from irl_envs.spec import WorldSpec

HEADER = "recording.safetensors"
_EPISODE_NAME = re.compile(r"episode-(\d+)-.*\.safetensors")


class RecordingFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._replacement: tuple[WorldSpec | None, tuple[str, ...]] | None = None

    @property
    def world(self) -> WorldSpec | None:
        return store.world_of(self._header)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(self._header.info["feature_names"])

    def refuse_to_overwrite(self, force: bool) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise FileExistsError(f"{self.path} is a file, but a recording is a folder")
        if not force and any(not entry.name.startswith(".") for entry in self.path.glob("*")):
            raise FileExistsError(
                f"{self.path} is not empty; choose another path, "
                "or use --force (force=True) to start a new recording there"
            )

    def create(
        self,
        world: WorldSpec | None,
        feature_names: tuple[str, ...],
        episodes: Sequence[Episode] = (),
        *,
        force: bool = False,
    ) -> None:
        """Begin a recording. `force` replaces a recording's own files, and never any others."""
        self.refuse_to_overwrite(force)
        self._header = header_of(world, feature_names)
        self._key = _key_of(self._header)
        # The old recording stays until the new one is on disk, in case there is no room for it.
        with files.scratch_folder(self.path, self.path) as scratch:
            names = [_file_name(number) for number, _ in enumerate(episodes)]
            for name, episode in zip(names, episodes, strict=True):
                (scratch / name).write_bytes(store.encode(self._stored(episode)))
            (scratch / HEADER).write_bytes(store.encode(self._header))
            files.flush_all(scratch)
            if force:
                for file in (self.path / HEADER, *(file for _, file in self._numbered_files())):
                    file.unlink(missing_ok=True)
            # The header comes last, so that a part of the episodes never opens as the whole.
            for name in (*names, HEADER):
                (scratch / name).replace(self.path / name)
        files.flush(self.path)

    def prepare(self, world: WorldSpec | None, feature_names: tuple[str, ...], force: bool) -> int:
        """Get ready to add episodes of this world; return the next episode's number.

        With `force`, an old recording stays until there is a first episode to take its place.
        """
        if force and (self.path / HEADER).exists():
            self._replacement = world, feature_names
            return 0
        if force or not (self.path / HEADER).exists():
            try:
                self.create(world, feature_names, force=force)
                return 0
            except FileExistsError:
                if not (self.path / HEADER).exists():  # else another recorder has just begun it
                    raise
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

    @property
    def replacing(self) -> bool:
        """Whether the next episode that is added will remove an old recording."""
        return self._replacement is not None

    def add(self, episode: Episode, number: int) -> Path:
        if self._replacement:
            self.create(*self._replacement, [episode], force=True)
            self._replacement = None
            return self._numbered_files()[0][1]
        file = self.path / _file_name(number)
        store.write(file, self._stored(episode))
        return file

    def _stored(self, episode: Episode) -> Stored:
        info = {
            "recording": self._key,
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
        names = (_EPISODE_NAME.fullmatch(file.name) for file in self.path.glob("episode-*"))
        numbered = sorted((int(name[1]), name[0]) for name in names if name)
        return [(number, self.path / name) for number, name in numbered]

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


def _file_name(number: int) -> str:
    """The random part keeps two recorders in one folder from choosing the same name."""
    return f"episode-{number:06d}-{secrets.token_hex(4)}.safetensors"


def _key_of(header: Stored) -> int:
    """Ties episode files to their world, so that one copied from elsewhere is noticed."""
    return zlib.crc32(json.dumps(header.info).encode(), store.checksum(header.arrays))
