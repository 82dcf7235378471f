"""The one format of all that irlkit stores: JSON and arrays in a safetensors file."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from irl_demos.files import PathLike, write_bytes
from irl_envs.arrays import Array
from irl_envs.checks import MALFORMED
from irl_envs.spec import WorldSpec

FORMAT_VERSION = 1
MAX_BYTES = 32 << 30  # the largest model that can be made takes about a third of this

_RESULT = {"world": dict | None, "policy": str, "history": list, "settings": dict, "seed": int}
_FIELDS: dict[str, dict[str, Any]] = {  # of `info`, by kind
    "recording": {"world": dict | None, "feature_names": list},
    "episode": {
        "steps": int,
        "ending": str,
        "return": float | None,
        "seed": int | None,
        "player": str,
    },
    "fit": _RESULT | {"reward": dict, "method": str, "converged": bool, "message": str},
    "agent": _RESULT | {"reward": dict | None, "algorithm": str, "discount": float},
    "checkpoint": {"run": dict, "steps": int},
}


class Stored(NamedTuple):
    kind: str  # "recording", "episode", "fit", "agent", "checkpoint" or a sweep's "job"
    info: dict[str, Any]
    arrays: dict[str, Array]


def write(path: PathLike, stored: Stored, *, force: bool = False) -> None:
    write_bytes(path, encode(stored), force=force)


def encode(stored: Stored) -> bytes:
    arrays = {name: plain(array) for name, array in stored.arrays.items()}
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


def plain(array: Array) -> Array:
    """The array as it will be read back: contiguous, in native byte order, and at most 64-bit."""
    extended = array.dtype.type is np.longdouble
    return np.ascontiguousarray(array, np.float64 if extended else array.dtype.newbyteorder("="))


def kind_of(path: Path) -> str | None:
    """The kind of a stored file, or None for whatever else is or is not at `path`."""
    with suppress(ValueError):
        return read(path, arrays=False).kind if path.is_file() else None
    return None


def read(path: PathLike, *, arrays: bool = True) -> Stored:
    """With `arrays=False` only the header is read, which still notices a file cut short."""
    if Path(path).is_file() and Path(path).stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than {MAX_BYTES >> 30} GiB, the limit")
    with naming_damage(path), safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
        if str(zlib.crc32(metadata["irlkit"].encode())) != metadata["crc32"]:
            raise ValueError("its header fails its checksum")
        header = json.loads(metadata["irlkit"])
        version, loaded = header["version"], {}
        if arrays and version <= FORMAT_VERSION:
            loaded = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            if checksum(loaded) != header["arrays_crc32"]:
                raise ValueError("its arrays fail their checksum")
        if version <= FORMAT_VERSION:
            _check_fields(header["info"], _FIELDS.get(header["kind"], {}))
            return Stored(header["kind"], header["info"], loaded)
    raise ValueError(
        f"{path} has format version {version}, but this irlkit reads up to "
        f"version {FORMAT_VERSION}; upgrade irlkit"
    )


def _check_fields(info: Any, fields: Mapping[str, Any]) -> None:
    for name, kind in fields.items():
        if name not in info or not isinstance(info[name], kind):
            raise ValueError(f"its {name} is missing, or of another type")
    if info.get("world") is not None:
        _check_fields(info["world"], {"id": str, "options": dict})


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
def naming_damage(path: PathLike) -> Iterator[None]:
    """Around all that takes a file apart, since it may hold anything."""
    try:
        yield
    except (safetensors.SafetensorError, *MALFORMED) as error:
        raise ValueError(f"{path} is damaged, or is not an irlkit file ({error})") from None
    except OSError as error:
        raise type(error)(f"{path} cannot be read ({error})") from None
