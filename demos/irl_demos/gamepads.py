"""Gamepads, and the names of their inputs.

"pad-up" and its like are the D-pad and the left stick. SDL has mappings for most pads, which name
each button after its place on an Xbox pad: "pad-a", "pad-start". On any other pad the buttons have
only their numbers: "button0", "button1".
"""

import re

import pygame
from pygame._sdl2 import controller

STICK_PRESS, STICK_RELEASE = 0.55, 0.35  # the gap keeps a trembling thumb from repeating
_AXIS_END = 32767
_DIRECTIONS = ("pad-up", "pad-down", "pad-left", "pad-right")
_ON_XBOX = "a b x y back guide start leftstick rightstick leftshoulder rightshoulder"
_BUTTONS = [f"pad-{name}" for name in _ON_XBOX.split()]
_MAPPED = (*_BUTTONS, *_DIRECTIONS)  # in SDL's order
_ON_PLAYSTATION = "cross circle square triangle share PS options L3 R3 L1 R1"
_PLAYSTATION_LABELS = dict(zip(_BUTTONS, _ON_PLAYSTATION.split(), strict=True))

# Button down, button up, and motion. A pad with a mapping sends both kinds.
MAPPED_EVENTS = pygame.CONTROLLERBUTTONDOWN, pygame.CONTROLLERBUTTONUP, pygame.CONTROLLERAXISMOTION
RAW_EVENTS = pygame.JOYBUTTONDOWN, pygame.JOYBUTTONUP, pygame.JOYAXISMOTION, pygame.JOYHATMOTION


def is_input(name: str) -> bool:
    return name in _MAPPED or re.fullmatch(r"button\d+", name) is not None


def synonyms(name: str) -> list[str]:
    """A button's number also stands for the mapped button that has this number in SDL."""
    return [*(one for number, one in enumerate(_BUTTONS) if name == f"button{number}"), name]


class Gamepad:
    """The device of this index in SDL. Raises pygame.error if it is gone."""

    def __init__(self, index: int) -> None:
        self._device = pygame.joystick.Joystick(index)
        self._mapping = controller.Controller(index) if controller.is_controller(index) else None
        self.name: str = getattr(self._mapping, "name", None) or self._device.get_name()
        self._axes = [0.0, 0.0]
        self._stick: set[str] = set()
        self._hat: set[str] = set()
        self._buttons: set[str] = set()

    @property
    def inputs(self) -> set[str]:
        """Those that are held."""
        return self._stick | self._hat | self._buttons

    def label(self, name: str) -> str:
        """An input as the user knows it on this pad; "" if the pad does not have it."""
        if name in _DIRECTIONS:
            return name
        if (name in _MAPPED) != (self._mapping is not None):
            return ""
        sony = re.search(r"\bPS\d|PlayStation|DualS|Sony", self.name, re.IGNORECASE)
        return _PLAYSTATION_LABELS.get(name, name) if sony else name

    def update(self, event: pygame.event.Event) -> None:
        mapped = self._mapping is not None
        if event.type not in (MAPPED_EVENTS if mapped else RAW_EVENTS):
            return
        if event.type == pygame.JOYHATMOTION:
            x, y = event.value
            pushed = zip(_DIRECTIONS, (y > 0, y < 0, x < 0, x > 0), strict=True)
            self._hat = {name for name, on in pushed if on}
        elif event.type in (pygame.JOYAXISMOTION, pygame.CONTROLLERAXISMOTION):
            if event.axis < len(self._axes):  # further axes are the other stick and the triggers
                self._axes[event.axis] = event.value / _AXIS_END if mapped else event.value
                self._aim()
        elif event.type in (pygame.JOYBUTTONDOWN, pygame.CONTROLLERBUTTONDOWN):
            self._buttons |= self._names(event.button)
        else:
            self._buttons -= self._names(event.button)

    def _names(self, button: int) -> set[str]:
        mapped = set(_MAPPED[button : button + 1])
        if self._mapping is not None:
            return mapped or {f"button{button}"}
        # A pad with no hat is likely to report its D-pad by SDL's numbers.
        lacks_hat = self._device.get_numhats() == 0
        return {f"button{button}", *(mapped.intersection(_DIRECTIONS) if lacks_hat else ())}

    def _aim(self) -> None:
        """A stick points one way at a time, and keeps it until it is clearly let go."""
        x, y = self._axes
        pushes = {"pad-right": x, "pad-left": -x, "pad-down": y, "pad-up": -y}
        if not any(pushes[name] > STICK_RELEASE for name in self._stick):
            strongest = max(pushes, key=pushes.__getitem__)
            self._stick = {strongest} if pushes[strongest] > STICK_PRESS else set()
