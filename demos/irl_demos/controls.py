"""Turns SDL's keyboard and gamepad events into presses of named controls."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pygame

from irl_demos.recorder import QUIT

# Queued like presses, so that they take effect after the moves that came before them.
UNPLUGGED, UNFOCUSED = "<unplugged>", "<unfocused>"
STICK_PRESS, STICK_RELEASE = 0.55, 0.35  # the gap keeps a trembling thumb from repeating
# PlayStation and Switch pads have no hat in SDL, and report their D-pad as these buttons.
_DPAD_BUTTONS = {11: "pad-up", 12: "pad-down", 13: "pad-left", 14: "pad-right"}


@dataclass
class _Gamepad:
    device: "pygame.joystick.JoystickType"
    axes: list[float] = field(default_factory=lambda: [0.0, 0.0])
    stick: set[str] = field(default_factory=set)
    hat: set[str] = field(default_factory=set)
    buttons: set[str] = field(default_factory=set)

    @property
    def inputs(self) -> set[str]:
        return self.stick | self.hat | self.buttons

    def update(self, event: pygame.event.Event) -> None:
        if event.type == pygame.JOYHATMOTION:
            self.hat = _directions(event.value[0], -event.value[1])
        elif event.type == pygame.JOYAXISMOTION:
            # Further axes are the other stick and the triggers, which rest at -1.
            if event.axis < len(self.axes):
                self.axes[event.axis] = event.value
                self._aim()
        else:
            name = f"button{event.button}"
            names = {name, _DPAD_BUTTONS.get(event.button, name) if self._lacks_hat else name}
            pressed = event.type == pygame.JOYBUTTONDOWN
            self.buttons = self.buttons | names if pressed else self.buttons - names

    @property
    def _lacks_hat(self) -> bool:
        return self.device.get_numhats() == 0

    def _aim(self) -> None:
        """A stick points one way at a time, and keeps it until it is clearly let go."""
        x, y = self.axes
        pushes = {"pad-right": x, "pad-left": -x, "pad-down": y, "pad-up": -y}
        if not any(pushes[name] > STICK_RELEASE for name in self.stick):
            strongest = max(pushes, key=pushes.__getitem__)
            self.stick = {strongest} if pushes[strongest] > STICK_PRESS else set()


def _directions(right: int, down: int) -> set[str]:
    active = {
        "pad-right": right > 0,
        "pad-left": right < 0,
        "pad-down": down > 0,
        "pad-up": down < 0,
    }
    return {name for name, on in active.items() if on}


class Controls:
    """Call `poll` every frame; take from `presses`, and look at `held`."""

    def __init__(self, bindings: Mapping[str, Sequence[str]]) -> None:
        self.presses: deque[str] = deque()
        self._meaning = {name: control for control, bound in bindings.items() for name in bound}
        self._keys: set[str] = set()
        self._pads: dict[int, _Gamepad] = {}
        pygame.joystick.init()
        for index in range(pygame.joystick.get_count()):
            self._connect(index)

    @property
    def held(self) -> set[str]:
        return self._controls(self._keys.union(*(pad.inputs for pad in self._pads.values())))

    @property
    def gamepads(self) -> list[str]:
        return [pad.device.get_name() for pad in self._pads.values()]

    def poll(self) -> None:
        for event in pygame.event.get():
            match event.type:
                case pygame.QUIT:
                    self.presses.append(QUIT)
                case pygame.KEYDOWN:
                    self._keys.add(name := pygame.key.name(event.key))
                    self.presses.extend(self._controls({name}))
                case pygame.KEYUP:
                    self._keys.discard(pygame.key.name(event.key))
                case pygame.WINDOWFOCUSLOST:  # the release will go to another window
                    self._keys.clear()
                    self.presses.append(UNFOCUSED)
                case pygame.JOYDEVICEADDED:
                    self._connect(event.device_index)
                case pygame.JOYDEVICEREMOVED if event.instance_id in self._pads:
                    del self._pads[event.instance_id]
                    self.presses.append(UNPLUGGED)
                case (
                    pygame.JOYAXISMOTION
                    | pygame.JOYHATMOTION
                    | pygame.JOYBUTTONDOWN
                    | pygame.JOYBUTTONUP
                ) if pad := self._pads.get(event.instance_id):
                    before = self._controls(pad.inputs)
                    pad.update(event)
                    self.presses.extend(sorted(self._controls(pad.inputs) - before))

    def _controls(self, inputs: set[str]) -> set[str]:
        return {self._meaning[name] for name in inputs if name in self._meaning}

    def _connect(self, index: int) -> None:
        try:
            device = pygame.joystick.Joystick(index)
        except pygame.error:
            return  # unplugged again before its arrival was read
        self._pads.setdefault(device.get_instance_id(), _Gamepad(device))
