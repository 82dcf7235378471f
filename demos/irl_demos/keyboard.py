"""Keys by their position (SDL's scancode), and their names in the layout that is in use.

SDL knows the layout only while its display is initialised.
"""

from typing import Any

import pygame

# What the keys from scancode 4 on give in the US layout; SDL takes the order from USB.
_US = dict(enumerate("abcdefghijklmnopqrstuvwxyz1234567890\r\x1b\b\t -=[]\\#;'`,./", 4))
_CHARACTERS = range(0x21, 0x500)  # Latin, Greek and Cyrillic, which the window's font can show
_SCANCODES = 512
_NO_CHARACTER = 1 << 30  # the keycode of such a key is its scancode with this bit


def us_position(name: str) -> int:
    """Of the key that has this name in the US layout; 0 if there is none."""
    code = pygame.key.key_code(name)
    if code & _NO_CHARACTER:
        return code ^ _NO_CHARACTER
    return next((place for place, character in _US.items() if ord(character) == code), 0)


def position(name: str) -> int:
    """Of the key that has this name in the user's layout, or else in the US layout.

    Raises:
        ValueError: if neither has it.
    """
    if not (found := _layout()[pygame.key.key_code(name)] or us_position(name)):
        raise ValueError(f"no key is named {name!r}")
    return found


def position_of(event: pygame.event.Event) -> int:
    """Of a key that went down or up. Some on-screen keyboards send only its character."""
    return getattr(event, "scancode", 0) or _layout()[event.key]


def labels() -> dict[int, str]:
    """The name of the key at each position, as the user sees it."""
    layout = _layout()
    named = {n: ord(_US[n]) if n in _US else n | _NO_CHARACTER for n in range(_SCANCODES)}
    found = {place: pygame.key.name(code) for place, code in named.items()}
    found |= {pygame.KSCAN_DELETE: "delete"}
    return found | {layout[code]: chr(code) for code in _CHARACTERS if chr(code).isprintable()}


def _layout() -> Any:
    """Scancodes by keycode: pygame's table of pressed keys looks them up in this way."""
    table: Any = type(pygame.key.get_pressed())
    return table(range(_SCANCODES))
