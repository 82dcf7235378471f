"""Text files in the encodings that Excel and Notepad save."""

import math
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

# In order of preference: nearly any bytes are valid cp1252, and few are valid UTF-8 by chance.
_ENCODINGS = {"utf_8": "utf-8-sig", "utf_16": "utf-16", "cp1252": "cp1252"}
SAMPLE_BYTES = 16 << 20  # that decide the encoding of a larger file


def open_text(path: Path, newline: str | None = None) -> TextIO:
    """Open a UTF-8, UTF-16 or cp1252 file for reading, without its byte-order mark.

    Raises:
        ValueError: if it is in none of them.
    """
    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES)
    if len(sample) == SAMPLE_BYTES:  # an even length and a last byte below 128 split no character
        sample = sample[: 2 * len(sample[1::2].rstrip(bytes(range(128, 256))))]
    # Maps and tables of numbers do not look like prose, so no text is too "chaotic".
    matches = from_bytes(
        sample, cp_isolation=[*_ENCODINGS], threshold=math.inf, preemptive_behaviour=False
    )
    valid = {name for match in matches for name in match.could_be_from_charset}
    for name, codec in _ENCODINGS.items():
        if name in valid:
            return path.open(encoding=codec, newline=newline)
    raise ValueError(f"{path} is not text in UTF-8, UTF-16 or cp1252; save it as UTF-8")
