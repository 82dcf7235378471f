"""Which columns of a CSV hold what."""

import logging
import re
from collections.abc import Sequence

from irl_demos.exchange.parts import parts_of, plain_names
from irl_demos.exchange.table import ROLES, STATE_WORDS, key_of
from irl_envs import checks
from irl_envs.world import World

_NOT_STATE = ("", "index", "unnamed0", "time", "timestamp", "t", "frame", "id", "note", "comment")


def places_of(header: Sequence[str], world: World, wanted: Sequence[str]) -> dict[str, list[int]]:
    """The columns of each role."""
    keys = [*map(key_of, header)]
    state = _state_places(header, keys, world, wanted)
    places = {"state": state}
    for place, key in enumerate(keys):
        if key in ROLES and place not in state and ROLES[key] != "state":
            if ROLES[key] in places:
                raise ValueError(f"two columns hold the {ROLES[key]}; rename {header[place]!r}")
            places[ROLES[key]] = [place]
    arrivals = [f"next{keys[place]}" for place in state]
    if set(arrivals) <= set(keys):
        places["next_state"] = [*map(keys.index, arrivals)]
    elif len(state) > 1:
        places.pop("next_state", None)
    if "action" not in places:
        raise ValueError("the action's column cannot be a part of the observation")
    return places


def _state_places(
    header: Sequence[str], keys: list[str], world: World, wanted: Sequence[str]
) -> list[int]:
    flat, plain = world.observation_names, plain_names(world)
    if wanted and len(wanted) not in (len(flat), len(plain)):
        raise ValueError(
            f"an observation of {world.name} has {len(plain)} numbers, not {len(wanted)}"
        )
    for name in wanted:
        if key_of(name) not in keys:
            checks.one_of("column", name, header)
    places = {key: place for place, key in enumerate(keys)}
    for names in [[*map(key_of, wanted)]] if wanted else _spellings(flat) + _spellings(plain):
        if (distinct := set(names)) <= places.keys():
            if sum(key in distinct for key in keys) > len(names):
                raise ValueError("two columns have the same name of the observation")
            return [places[name] for name in names]
    own = set(map(key_of, (*flat, *plain))) - {"state"}
    unknown = {
        place: key
        for place, key in enumerate(keys)
        if key in own or not (key in ROLES or key in _NOT_STATE or key.startswith("next"))
    }
    if len(unknown) not in (len(flat), len(plain)):
        raise ValueError(
            f"the observation needs the column{'s' * (len(plain) > 1)} "
            f"{checks.listing(plain)}, but the file has "
            f"{checks.listing(header)}; rename them, or list them with --columns (columns=)"
        )
    found = _arranged(unknown, world) if len(unknown) == len(plain) else [*unknown]
    names = [header[place] for place in found]
    logging.getLogger("irl").info("The observation is read from: %s.", checks.listing(names))
    return found


def _spellings(names: Sequence[str]) -> list[list[str]]:
    keys, numbers = [*map(key_of, names)], range(len(names))
    found = [[stem + key for key in keys] for stem in ("", *STATE_WORDS)]
    found += [[stem] for stem in STATE_WORDS if len(names) == 1]
    return found + [[f"{stem}{n + one}" for n in numbers] for stem in STATE_WORDS for one in (0, 1)]


def _arranged(unknown: dict[int, str], world: World) -> list[int]:
    """Columns that are named after a part, as agent_x after agent, take its place.

    Gymnasium sorts a Dict's keys, so the file's order may well be another. The rest keep theirs.
    """
    owners = [key_of(part.name) for part in parts_of(world) for _ in range(part.size)]
    left, named = dict(unknown), {}
    for entry, owner in sorted(enumerate(owners), key=lambda one: -len(one[1])):
        pattern = re.compile(f"({'|'.join(STATE_WORDS)})?{re.escape(owner)}")
        if (place := next((n for n, key in left.items() if pattern.match(key)), None)) is not None:
            named[entry] = place
            del left[place]
    rest = iter(left)
    return [named[entry] if entry in named else next(rest) for entry in range(len(owners))]
