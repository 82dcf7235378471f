"""Turns SDL's keyboard and gamepad events into presses of named controls."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import pygame
from pygame._sdl2 import controller

from irl_demos import keyboard
from irl_demos.bindings import Input
from irl_demos.gamepads import MAPPED_EVENTS, RAW_EVENTS, Gamepad
from irl_demos.recorder import QUIT

# Queued like presses, so that they take effect after the moves that came before them.
UNPLUGGED, UNFOCUSED = "<unplugged>", "<unfocused>"


class Controls:
    """Call `poll` every frame; take from `presses`, and look at `held`."""

    def __init__(self, bindings: Mapping[str, Sequence[Input]]) -> None:
        self.presses: deque[str] = deque()
        self._meaning = {name: control for control, bound in bindings.items() for name in bound}
        self._bindings, self._key_labels = bindings, keyboard.labels()
        self._keys: set[Input] = set()
        self._pads: dict[int, Gamepad] = {}
        pygame.joystick.init()
        controller.init()
        for index in range(pygame.joystick.get_count()):
            self._connect(index)

    @property
    def held(self) -> set[str]:
        return self._controls(self._keys.union(*(pad.inputs for pad in self._pads.values())))

    @property
    def gamepads(self) -> list[str]:
        return [pad.name for pad in self._pads.values()]

    def labels(self, control: str) -> list[str]:
        """Its keys as the layout names them, and its inputs on the pads that are plugged in."""
        found = []
        for one in self._bindings[control]:
            if isinstance(one, str):
                found += [pad.label(one) for pad in self._pads.values()]
            else:
                found.append(self._key_labels[one])
        return [label for label in dict.fromkeys(found) if label]

    def poll(self) -> None:
        for event in pygame.event.get():
            match event.type:
                case pygame.QUIT:
                    self.presses.append(QUIT)
                case pygame.KEYDOWN:
                    self._keys.add(key := keyboard.position_of(event))
                    self.presses.extend(self._controls({key}))
                case pygame.KEYUP:
                    self._keys.discard(keyboard.position_of(event))
                case pygame.KEYMAPCHANGED:
                    self._key_labels = keyboard.labels()
                case pygame.WINDOWFOCUSLOST:  # the release will go to another window
                    self._keys.clear()
                    self.presses.append(UNFOCUSED)
                case pygame.JOYDEVICEADDED:
                    self._connect(event.device_index)
                case pygame.JOYDEVICEREMOVED if event.instance_id in self._pads:
                    del self._pads[event.instance_id]
                    self.presses.append(UNPLUGGED)
                case kind if kind in MAPPED_EVENTS + RAW_EVENTS and event.instance_id in self._pads:
                    pad = self._pads[event.instance_id]
                    before = self._controls(pad.inputs)
                    pad.update(event)
                    self.presses.extend(sorted(self._controls(pad.inputs) - before))

    def _controls(self, inputs: Iterable[Input]) -> set[str]:
        return {self._meaning[name] for name in inputs if name in self._meaning}

    def _connect(self, index: int) -> None:
        with suppress(pygame.error):  # unplugged again before its arrival was read
            if (instance := pygame.joystick.Joystick(index).get_instance_id()) not in self._pads:
                self._pads[instance] = Gamepad(index)
