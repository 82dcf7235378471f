"""Which key or gamepad input means which action or command.

Inputs are named as pygame names keys ("up", "w", "space"), or "pad-up" and the like for the D-pad
and left stick, or "button0", "button1" and so on.
"""

import re
from collections.abc import Mapping, Sequence

import pygame

from irl_demos.recorder import KEEP, PAUSE, QUIT, REDO
from irl_envs import checks

COMMANDS = {
    KEEP: ["return", "enter", "button3"],
    REDO: ["backspace", "button4"],
    PAUSE: ["p", "button6", "button7"],
    QUIT: ["escape"],
}
DIRECTION_KEYS = {"up": "w", "right": "d", "down": "s", "left": "a"}
_FREE_BUTTONS = 3
_NUMBERED = "0123456789qertyuiofghjklzxcvbnm"  # by action number; no key that has another job
# Where no action is named after a direction, a few actions get the arrows in this order.
_ARROWS = {2: ["left", "right"], 3: ["left", "down", "right"], 4: ["left", "down", "right", "up"]}


def is_gamepad(name: str) -> bool:
    return re.fullmatch(r"button\d+|pad-(up|right|down|left)", name) is not None


def bind(
    action_names: Sequence[str],
    idle: str | None,
    changes: Mapping[str, str],
    extras: Mapping[str, list[str]],
) -> dict[str, list[str]]:
    """Inputs by control. `changes` gives inputs with commas between, such as {"up": "i,button2"}.

    A change replaces the control's keys if it names keys, and likewise for the gamepad.
    """
    bindings = _defaults(action_names, idle) | dict(extras)
    taken: set[str] = set()
    for control, text in changes.items():
        checks.one_of("control", control, bindings)
        inputs = [_input_name(part) for part in text.split(",")]
        if twice := taken.intersection(inputs):
            raise ValueError(f"the input {twice.pop()!r} is given to two controls")
        taken.update(inputs)
        devices = set(map(is_gamepad, inputs))
        bindings = {
            name: [one for one in bound if one not in inputs] for name, bound in bindings.items()
        }
        bindings[control] = inputs + [
            one for one in bindings[control] if is_gamepad(one) not in devices
        ]
    for control, bound in bindings.items():
        if not bound:
            raise ValueError(f"{control!r} has no key; give it one with --key {control}=KEY")
    return bindings


def _defaults(action_names: Sequence[str], idle: str | None) -> dict[str, list[str]]:
    for name in COMMANDS.keys() & set(action_names):
        raise ValueError(f"an action is named {name!r}, like a command of the recorder; rename it")
    others = [name for name in action_names if name not in DIRECTION_KEYS]
    others.sort(key=lambda name: name == idle)  # doing nothing gets the last pick
    arrows = _ARROWS.get(len(others), []) if others == list(action_names) else []
    bindings = {}
    for index, name in enumerate(action_names):
        if name in DIRECTION_KEYS:
            bindings[name] = [name, DIRECTION_KEYS[name], f"pad-{name}"]
            continue
        rank = others.index(name)
        bindings[name] = ["space"] * (rank == 0 and not arrows) + arrows[index : index + 1]
        bindings[name] += _NUMBERED[index : index + 1]
        bindings[name] += [f"button{rank}"] * (rank < _FREE_BUTTONS)
    return bindings | COMMANDS


def _input_name(text: str) -> str:
    name = text.strip().lower()
    if is_gamepad(name):
        return name
    try:
        return pygame.key.name(pygame.key.key_code(name))
    except ValueError:
        raise ValueError(
            f"{text!r} is not a key or gamepad input; try names like w, space, pad-up or button0"
        ) from None
