"""Where each method, agent and kind of policy is registered.

All are given by name, so that nothing is imported before it is used.
"""

import pkgutil
from typing import Any, Literal, NamedTuple


class Method(NamedTuple):
    module: str  # with `Settings` and `recover`
    # What it needs beside a recording: a transition table, a world that can resume from any step,
    # the imitation library, or that and an expert to ask.
    needs: Literal["", "table", "resuming", "imitation", "expert"] = ""
    rewarding: bool = True  # False if it learns only a policy; its fits have an empty reward


METHODS = {
    "mlirl": Method("irl.methods.mlirl", "table"),
    "maxent": Method("irl.methods.maxent", "table"),
    "lookahead": Method("irl.methods.lookahead", "resuming"),
    "projection": Method("irl.methods.projection"),
    "max-margin": Method("irl.methods.max_margin"),
    "bc": Method("irl.methods.baselines.bc", "imitation", rewarding=False),
    "dagger": Method("irl.methods.baselines.dagger", "expert", rewarding=False),
    "gail": Method("irl.methods.baselines.gail", "imitation", rewarding=False),
    "airl": Method("irl.methods.baselines.airl", "imitation", rewarding=False),
}

# Modules with `Settings`, `learn` and `Responder`.
AGENTS = {
    "q-learning": "irl.agents.q_learning",
    "linear": "irl.agents.linear",
    "boosted": "irl.agents.boosted",
    "dqn": "irl.agents.dqn",
    "ppo": "irl.agents.ppo",
}

# Classes that are a `StorablePolicy`.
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
    if kind not in POLICIES:
        raise ValueError(f"this irlkit knows no policy of the kind {kind!r}; upgrade irlkit")
    return pkgutil.resolve_name(POLICIES[kind])
