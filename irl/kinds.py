"""The kinds of policy that can be stored."""

import pkgutil
from typing import Any

from irl_envs import checks

# By name, so that opening a table does not import what other kinds of policy need.
POLICIES = {
    "table": "irl.policies:TablePolicy",
    "random": "irl.policies:RandomPolicy",
    "mixture": "irl.policies:MixturePolicy",
    "network": "irl.networks:NetworkPolicy",
    "actor": "irl.actors:ActorPolicy",
    "boosted": "irl.trees:BoostedPolicy",
    "search": "irl.bomberman.searching:SearchPolicy",
    "switch": "irl.bomberman.switching:SwitchPolicy",
}


def policy_class(kind: str) -> Any:
    return pkgutil.resolve_name(POLICIES[checks.one_of("kind of policy", kind, POLICIES)])
