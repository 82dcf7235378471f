"""We play the env that was given: with its changes, and whatever its attributes are called."""

import uuid

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils import EzPickle

import irl
from irl_envs.copies import own_batch
from irl_envs.featuring import featured
from irl_envs.making import drawable, unplayed


class Corridor(gymnasium.Env):
    """The exit is too far for random play to find, and play leaves traces."""

    observation_space, action_space = spaces.Discrete(200), spaces.Discrete(2)
    fee = 1.0

    def __init__(self):
        self.exit, self.episodes, self.won, self.doors = 150, 0, False, {"locked": [180]}
        self.trail, self.window = [], None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.won, self.episodes = 0, False, self.episodes + 1
        return 0, {}

    def step(self, action):
        self.at = min(max(self.at + 2 * int(action) - 1, 0), 199)
        self.trail.append(self.at)
        self.won = self.at == self.exit
        return self.at, -self.fee, self.won, False, {}


class Engine:
    """Like an object of a C library, it can be neither copied nor looked into."""

    fee = 1.0

    def __reduce__(self):
        raise TypeError("cannot pickle an Engine")


class Remade(Corridor, EzPickle):
    def __init__(self):
        Corridor.__init__(self)
        EzPickle.__init__(self)
        self.engine = Engine()

    def step(self, action):
        at, reward, *rest = super().step(action)
        return at, reward * self.engine.fee, *rest


@pytest.fixture(autouse=True)
def registered():
    for kind in (Corridor, Remade):
        gymnasium.register(f"{kind.__name__}-v0", kind, max_episode_steps=170)
    yield
    del gymnasium.registry["Corridor-v0"], gymnasium.registry["Remade-v0"]


def forward(observations):
    return np.ones(len(observations), int)


def returns_of_copies(env):
    batch = own_batch(irl.make_world(env), 4, 0, None)
    totals = np.zeros(len(batch.reset(np.ones(len(batch.steps), bool))))
    while True:
        step = batch.step(forward(totals))
        totals += step.rewards
        if (step.terminated | step.truncated).any():
            return totals.tolist()


@pytest.mark.parametrize("name", ["Corridor-v0", "Remade-v0"])
def test_play_is_no_change(name):
    env = gymnasium.make(name)
    env.reset()
    for _ in range(150):
        env.step(1)
    env.unwrapped.note = "an attribute that the env never reads"
    assert env.unwrapped.won
    assert irl.make_world(env).spec.id == name
    assert returns_of_copies(env) == [-150] * 4


@pytest.mark.parametrize("name", ["CartPole-v1", "Blackjack-v1", "FrozenLake-v1", "ToyCar-v0"])
def test_real_envs_keep_their_spec_after_play_and_drawing(name):
    options = {"map_name": None} if "Lake" in name else {}
    env = gymnasium.make(name, render_mode="rgb_array", **options)
    irl.record(env, "random", episodes=1)
    env.render()
    assert irl.make_world(env).spec.id == name


@pytest.mark.parametrize("name", ["Corridor-v0", "Remade-v0"])
@pytest.mark.parametrize(
    ("change", "earned"),
    [
        (lambda env: setattr(env, "exit", 140), -140),
        (lambda env: setattr(env, "fee", 2.0), -300),  # over an attribute of the class
        (lambda env: env.doors["locked"].append(190), -150),
        (lambda env: setattr(env, "step", lambda _: (0, 7.0, True, False, {})), 7),
    ],
)
def test_a_changed_env_is_played_as_it_is_and_never_rebuilt(name, change, earned):
    env = gymnasium.make(name)
    change(env.unwrapped)
    assert set(returns_of_copies(env)) == {earned}
    recording = irl.record(env, forward, episodes=1)
    with pytest.raises(ValueError, match="does not carry its world"):
        irl.fit(recording)


class Stamped(Corridor):
    def __init__(self):
        import torch

        super().__init__()
        self.run, self.dice = uuid.uuid4().hex, np.random.RandomState()
        self.fees, self.wins = torch.ones(2), 0

    def step(self, action):
        at, _, won, *rest = super().step(action)
        if won:
            self.wins += 1
        return at, -float(self.fees[action]) + 0 * self.dice.rand(), won, *rest


def test_what_differs_in_every_env_or_counts_wins_is_no_change():
    gymnasium.registry["Corridor-v0"].entry_point = Stamped
    env = gymnasium.make("Corridor-v0")
    irl.record(env, forward, episodes=1)
    assert env.unwrapped.wins == 1
    assert irl.make_world(env).spec
    env.unwrapped.doors.clear()
    assert irl.make_world(env).spec is None


def test_rules_drawn_by_the_constructor_are_never_drawn_again():
    class Drawn(Corridor):
        def __init__(self):
            super().__init__()
            self.exit = next(exits)

    exits = iter(range(150, 199))
    gymnasium.registry["Corridor-v0"].entry_point = Drawn
    assert irl.make_world(gymnasium.make("Corridor-v0")).spec is None


def test_a_recording_is_of_the_env_as_it_was_before_play():
    class Remembering(Corridor):
        def step(self, action):
            if self.at == 140:
                self.doors["locked"].clear()
            return super().step(action)

    gymnasium.registry["Corridor-v0"].entry_point = Remembering
    assert irl.record(gymnasium.make("Corridor-v0"), forward, episodes=1).world


def test_a_space_of_an_unknown_kind_is_refused_by_name():
    env = Corridor()
    env.observation_space = spaces.Dict({"mission": spaces.Space()})
    with pytest.raises(ValueError, match=r"fixed size.*mission"):
        irl.make_world(env)


def test_a_change_that_only_play_shows():
    env = gymnasium.make("Remade-v0")
    env.unwrapped.engine.fee = 3.0
    assert returns_of_copies(env) == [-450]
    assert irl.make_world(env).spec is None
    with pytest.raises(ValueError, match="workers=0"):
        unplayed(irl.make_world(env))


def test_copies_do_not_share_a_closure_over_the_env():
    class Closed(Corridor):
        def __init__(self):
            super().__init__()
            self.arrived = lambda: self.at == 20

        def step(self, action):
            return *super().step(action)[:2], self.arrived(), False, {}

    gymnasium.registry["Corridor-v0"].entry_point = Closed
    assert set(returns_of_copies(gymnasium.make("Corridor-v0"))) == {-20}


def test_a_changed_env_is_not_shown_as_another():
    env = gymnasium.make("CartPole-v1")
    env.unwrapped.gravity = 1.6
    with pytest.raises(ValueError, match="must be made with render_mode"):
        drawable(irl.make_world(env))


def test_checking_leaves_an_episode_alone():
    env = gymnasium.make("CartPole-v1")
    env.reset(seed=1)
    state = env.unwrapped.state.copy()
    assert irl.make_world(env).spec
    assert np.array_equal(env.unwrapped.state, state)


def test_an_env_that_is_registered_as_one_object_stays_open():
    only, closed = Corridor(), []
    only.close = lambda: closed.append(True)
    gymnasium.registry["Corridor-v0"].entry_point = lambda: only
    assert irl.make_world(gymnasium.make("Corridor-v0")).spec
    assert not closed


def test_a_lifted_time_limit_stays_lifted():
    world = irl.make_world(gymnasium.make("CartPole-v1").unwrapped)
    assert irl.make_world(world.spec).max_steps == world.max_steps == 10_000


def test_a_table_follows_the_env():
    lake = gymnasium.make("FrozenLake-v1", is_slippery=False)
    lake.unwrapped.P[0][1] = [(1.0, 15, 5.0, True)]
    assert irl.evaluate(forward, lake, episodes=2).mean_return == 5
    assert irl.make_world(lake).spec is None
    puddle = gymnasium.make("Puddle-v0", map="S...G")
    puddle.unwrapped.start_state = 3
    assert irl.evaluate(forward, puddle, episodes=2).lengths.tolist() == [1, 1]
    car = gymnasium.make("ToyCar-v0")
    car.unwrapped.max_steps = 7
    assert irl.make_world(car).spec is None


NAMES = (
    "P discount max_steps max_copies position id options setting seat place demonstrators "
    "symmetries action_blocks default_method outcome_features feature_units features_of "
    "true_weights make_batch make_scorer feature_names action_names observation_names idle_action "
    "get_action_meanings check_stored standard fickle_passenger"
)


@pytest.mark.parametrize("value", [0.1, 3, "text", {0: 1}, np.ones((200, 2, 3)), lambda _: None])
def test_a_strangers_attributes_are_not_hooks(value):
    kind = type("Stranger", (Corridor,), dict.fromkeys(NAMES.split(), value))
    gymnasium.registry["Corridor-v0"].entry_point = kind
    world = irl.make_world("Corridor-v0")
    assert (world.discount, world.max_steps, world.setting) == (0.99, 170, "")
    assert (world.model, world.true_weights, world.feature_names) == (None, None, ())
    assert not any([world.batched, world.placeable, world.demonstrators])
    assert world.action_names == ("action0", "action1")
    assert irl.evaluate(forward, world.spec, episodes=1).mean_return == -150


def test_what_the_manual_names_is_read_and_checked():
    env = Corridor()
    env.action_names, env.feature_names, env.place = ["back", "on"], ["price"], lambda at: None
    world = irl.make_world(env)
    assert world.action_names == ("back", "on")
    assert world.placeable
    assert featured(world).features.kind == "state"  # no step reports the named features
    env.step = lambda _: (0, 0.0, False, False, {"features": [1, 2]})
    with pytest.raises(ValueError, match=r"info\['features'\] has shape \(2,\)"):
        featured(irl.make_world(env))

    env = Corridor()
    env.P = {state: {a: [(1.0, 1, -1, True)] for a in (0, 1)} for state in range(200)}
    assert irl.make_world(env).model.n_states == 200
    del env.P[7]
    with pytest.raises(ValueError, match=r"P\[state\]\[action\] must list"):
        irl.make_world(env)
