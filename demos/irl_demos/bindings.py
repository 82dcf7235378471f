"""Which key or gamepad input means which action or command.

Users name keys as pygame does ("up", "w", "space"), and the rest as `gamepads` does.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from irl_demos import gamepads, keyboard
from irl_demos.recorder import KEEP, PAUSE, QUIT, REDO
from irl_envs import checks

Input: TypeAlias = int | str  # a key's position, or the name of a gamepad's input

# Here and in other defaults, a key's name stands for its position in the US layout.
COMMANDS = {
    KEEP: ["return", "enter", "pad-y", "button3"],
    REDO: ["backspace", "pad-back", "button4"],
    PAUSE: ["p", "pad-start", "button6", "button7"],
    QUIT: ["escape"],
}
DIRECTION_KEYS = {"up": "w", "right": "d", "down": "s", "left": "a"}
_FREE_BUTTONS = 3
_NUMBERED = "0123456789qertyuiofghjklzxcvbnm"  # by action number; no key that has another job
# Where no action is named after a direction, a few actions get the arrows in this order.
_ARROWS = {2: ["left", "right"], 3: ["left", "down", "right"], 4: ["left", "down", "right", "up"]}


def bind(
    action_names: Sequence[str],
    idle: str | None,
    changes: Mapping[str, str],
    extras: Mapping[str, list[str]],
) -> dict[str, list[Input]]:
    """Inputs by control. `changes` gives inputs with commas between, such as {"up": "i,button2"}.

    A change replaces the control's keys if it names keys, and likewise for the gamepad.
    """
    bindings: dict[str, list[Input]] = {
        control: [name if gamepads.is_input(name) else keyboard.us_position(name) for name in names]
        for control, names in (_defaults(action_names, idle) | dict(extras)).items()
    }
    taken: set[Input] = set()
    for control, text in changes.items():
        checks.one_of("control", control, bindings)
        inputs: list[Input] = []
        for name in text.split(","):
            if taken.intersection(named := _inputs(name)):
                raise ValueError(f"the input {name.strip()!r} is given to two controls")
            inputs += named
        taken.update(inputs)
        devices = set(map(type, inputs))
        bindings = {
            name: [one for one in bound if one not in inputs] for name, bound in bindings.items()
        }
        bindings[control] = inputs + [one for one in bindings[control] if type(one) not in devices]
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
        bindings[name] += gamepads.synonyms(f"button{rank}") * (rank < _FREE_BUTTONS)
    return bindings | COMMANDS


def _inputs(text: str) -> Sequence[Input]:
    name = text.strip().lower()
    if gamepads.is_input(name):
        return gamepads.synonyms(name)
    try:
        return [keyboard.position(name)]
    except ValueError:
        raise ValueError(
            f"{text!r} is not a key or gamepad input; try names like w, space, pad-up or pad-a"
        ) from None
