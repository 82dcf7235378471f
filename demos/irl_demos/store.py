"""The one format of all that irlkit stores: JSON and arrays in a safetensors file."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from irl_demos.files import PathLike, write_bytes
from irl_envs.arrays import Array
from irl_envs.spec import WorldSpec

FORMAT_VERSION = 1


class Stored(NamedTuple):
    kind: str  # "recording", "episode", "fit" or "agent"
    info: dict[str, Any]
    arrays: dict[str, Array]


def write(path: PathLike, stored: Stored, *, force: bool = False) -> None:
    write_bytes(path, encode(stored), force=force)


def encode(stored: Stored) -> bytes:
    arrays = {name: np.ascontiguousarray(array) for name, array in stored.arrays.items()}
    text = json.dumps(
        {
            "version": FORMAT_VERSION,
            "kind": stored.kind,
            "arrays_crc32": checksum(arrays),
            "info": stored.info,
        }
    )
    metadata = {"irlkit": text, "crc32": str(zlib.crc32(text.encode()))}
    return safetensors.numpy.save(arrays, metadata)


def read(path: PathLike, *, arrays: bool = True) -> Stored:
    """With `arrays=False` only the header is read, which still notices a file cut short."""
    with _naming_damage(path), safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
        if str(zlib.crc32(metadata["irlkit"].encode())) != metadata["crc32"]:
            raise ValueError("its header fails its checksum")
        header = json.loads(metadata["irlkit"])
        version, loaded = header["version"], {}
        if arrays and version <= FORMAT_VERSION:
            loaded = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            if checksum(loaded) != header["arrays_crc32"]:
                raise ValueError("its arrays fail their checksum")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, but this irlkit reads up to "
            f"version {FORMAT_VERSION}; upgrade irlkit"
        )
    return Stored(header["kind"], header["info"], loaded)


def checksum(arrays: Mapping[str, Array]) -> int:
    crc = 0
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name}{array.dtype.str}{array.shape}".encode(), crc)
        crc = zlib.crc32(np.ascontiguousarray(array).data, crc)
    return crc


def prefixed(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Undo `prefixed`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}


def with_world(stored: Stored, spec: WorldSpec | None) -> Stored:
    world = spec and {"id": spec.id, "options": spec.options}
    arrays = prefixed("world", spec.arrays if spec else {})
    return Stored(stored.kind, {"world": world} | stored.info, arrays | stored.arrays)


def world_of(stored: Stored) -> WorldSpec | None:
    world = stored.info["world"]
    return (
        WorldSpec(world["id"], world["options"], under("world", stored.arrays)) if world else None
    )


@contextmanager
def _naming_damage(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged, or is not an irlkit file ({error})") from None
    except OSError as error:
        raise type(error)(f"{path} cannot be read ({error})") from None
