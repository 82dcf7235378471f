import numpy as np
import pytest

import irl
from irl_envs.bomberman import Game, report, rich
from irl_envs.bomberman.boards import imagine
from irl_envs.bomberman.env import make_vector_env
from irl_envs.bomberman.follower import Follower
from irl_envs.bomberman.game import COURSE_ACTIONS, course_state
from irl_envs.bomberman.observations import OBSERVATIONS
from irl_envs.bomberman.state import GAME, SCRATCH
from irl_envs.bomberman.symmetries import SYMMETRIES

FIELD = [
    "#########",
    "#...x...#",
    "#.#x#.#.#",
    "#.......#",
    "#.#.#.#.#",
    "#.......#",
    "#.#.#.#x#",
    "#....x..#",
    "#########",
]


def seen(game, name):
    observation = OBSERVATIONS[name]
    return dict(zip(observation.names, observation(game.games, 0)[0].tolist(), strict=True))


def lit(game):
    return {name for name, value in seen(game, "report").items() if value}


def features_of(game, *actions):
    """The auxiliary features of the first seat's last action. The others wait."""
    scratch = np.zeros(1, SCRATCH)[0]
    for action in actions:
        game.games["action"][0, 0] = COURSE_ACTIONS.index(action)
        report.prepare_features(game.games[0], scratch, 0)
        game.step([action] + ["WAIT"] * (len(game.scores) - 1))
        features = np.zeros(len(report.FEATURES))
        report.add_features(game.games[0], 0, features)
    return {report.FEATURES[index] for index in features.nonzero()[0] if index >= 16}


def played(copies, steps, **options):
    """Yields the games of a vector env before each step of a rule-based learner."""
    envs = make_vector_env(copies, observation="report", **options)
    observations, _ = envs.reset(seed=0)
    learner = envs.env.demonstrators["rule-based"]()
    learner.attach(envs.batch, None)
    for _ in range(steps):
        yield envs.batch.games
        observations, *_ = envs.step(learner.act(observations))


@pytest.fixture(scope="module")
def positions():
    return np.concatenate([games.copy() for games in played(4, 250)], dtype=GAME)


def test_the_report_inputs_by_a_crate_and_a_coin():
    game = Game(FIELD, [(1, 5, True), (4, 1, False)], [(3, 1)])
    assert len(report.INPUTS) == 21
    assert lit(game) == {
        *("target:dx>=0", "target:dy>=0", "target:dy<=0", "target_adjacent", "x_odd", "y_odd"),
        *("avoid:up", "avoid:right", "avoid:down", "coin_path:left", "coin_reachable"),
    }
    assert OBSERVATIONS["coin-table"](game.games, 0) == [7 * 5 + 4]
    assert OBSERVATIONS["crate-table"](game.games, 0) == [(7 * 9 + 7) * 11 + 1]
    assert OBSERVATIONS["coin-compass"](game.games, 0) == [(2 * 9 + 2) * 2]


def test_dead_ends_and_danger_zones_are_to_be_avoided():
    game = Game(FIELD, [], [(2, 1)])
    game.step(["BOMB"])
    assert {"threatened", "avoid:right"} <= lit(game)
    assert "avoid:left" not in lit(game)
    game.step(["LEFT"])
    assert {"bomb:dx>=0", "bomb:dy>=0", "bomb:dy<=0"} == {n for n in lit(game) if "bomb" in n}
    game.step(["DOWN"])
    assert "avoid:up" in lit(game)
    assert "threatened" not in lit(game)


def test_a_crate_stays_locked_but_a_nearer_opponent_is_the_target():
    game = Game(FIELD, [], [(3, 3)])
    for action in ("RIGHT", "RIGHT", "DOWN", "DOWN"):
        lit(game)
        game.step([action])
    assert {n for n in lit(game) if "target" in n} == {"target:dx<=0", "target:dy<=0"}
    game = Game(FIELD, [], [(1, 5), (1, 6)])
    assert {"target_adjacent", "target:dy>=0"} <= lit(game)


@pytest.mark.parametrize(
    ("start", "coins", "actions", "expected"),
    [
        ((1, 3), [(1, 5, True)], "DOWN", {"closer_coin"}),
        ((1, 3), [(1, 5, True)], "UP", {"further_coin"}),
        ((1, 3), [], "RIGHT", {"closer_crate"}),
        ((1, 3), [], "RIGHT LEFT", {"further_crate", "loop"}),
        ((1, 3), [], "LEFT", set()),
        ((1, 3), [], "WAIT", {"needless_wait"}),
        ((1, 3), [], "BOMB", {"wrong_bomb", "danger_zone"}),
        ((3, 3), [], "BOMB", {"perfect_move", "danger_zone"}),
        ((3, 4), [], "BOMB", {"perfect_move", "danger_zone"}),
        ((6, 7), [], "BOMB", {"wrong_bomb", "danger_zone"}),  # beside a crate, with no way out
        ((3, 3), [], "BOMB LEFT", {"run_away", "danger_zone"}),
        ((3, 3), [], "BOMB LEFT LEFT RIGHT", {"closer_bomb", "danger_zone"}),
        ((3, 3), [], "BOMB LEFT LEFT UP", {"run_away"}),
        ((3, 3), [], "BOMB LEFT LEFT UP WAIT", set()),
    ],
)
def test_the_auxiliary_features(start, coins, actions, expected):
    assert features_of(Game(FIELD, coins, [start]), *actions.split()) == expected


def test_rich_sees_a_trap_one_step_ahead_and_then_at_hand():
    game = Game(FIELD, [], [(1, 2), (3, 1)])
    inputs = seen(game, "rich")
    assert [inputs[f"{a}:next_traps"] for a in ("up", "down", "wait")] == [1, 0, 0]
    game.step(["UP", "WAIT"])
    inputs = seen(game, "rich")
    assert [inputs[f"bomb:{n}"] for n in ("traps", "surely_survives")] == [1, 1]
    assert (inputs["wait:traps"], inputs["up:possible"], inputs["right:contested"]) == (0, 0, 1)
    game.step(["BOMB", "WAIT"])
    assert seen(game, "rich")["doomed_opponents"] == pytest.approx(1 / 3)


def test_rich_knows_which_coin_can_be_won():
    inputs = seen(Game(FIELD, [(1, 5, True), (7, 3, True)], [(3, 3), (1, 6)]), "rich")
    assert [inputs[f"{a}:best_coin"] for a in ("down", "left", "right")] == [1, 1, 1]
    assert [inputs[f"{a}:best_winnable_coin"] for a in ("down", "left", "right")] == [0, 0, 1]


@pytest.mark.parametrize("rules", ["current", "2021"])
def test_a_lone_player_who_heeds_survives_never_dies(rules):
    rng, width = np.random.default_rng(0), len(rich.PER_ACTION)

    def careful(observations):
        survives = observations[:, rich.PER_ACTION.index("survives") :: width][:, :6]
        return (survives + rng.random(survives.shape)).argmax(axis=1)

    world = irl.make_world("bomberman", opponents=0, rules=rules)
    result = irl.evaluate(careful, world, episodes=40, reward={"bomb_dropped": 1})
    assert result.measures["survival"].all()
    assert result.mean_return > 15


def test_survives_agrees_with_trying_every_sequence_of_moves(positions):
    def outlives(game, action, steps):
        game = game.copy()
        game.step([action, None, None, None], [0])
        if game.state_for(0) is None or steps == 1 or game.done:
            return game.state_for(0) is not None
        key = int(game.games["cell"][0, 0]), steps
        if key not in known:
            known[key] = any(outlives(game, then, steps - 1) for then in COURSE_ACTIONS[:5])
        return known[key]

    answers = []
    for position in positions[(positions["fuse"] >= 0).sum(axis=1) >= 2][::5]:
        game = Game.random()
        game.games[0] = position
        game.games["cell"][0, 1:] = 0
        inputs = seen(game, "rich")
        for action in COURSE_ACTIONS:
            if inputs[f"{action.lower()}:possible"]:
                known = {}
                answers.append(outlives(game, action, 6))
                assert inputs[f"{action.lower()}:survives"] == answers[-1]
    assert 10 < sum(answers) < len(answers) - 10


@pytest.mark.parametrize("name", OBSERVATIONS)
def test_observations_fit_their_space_and_keep_secrets(name, positions):
    observation, scratch = OBSERVATIONS[name], np.zeros(1, SCRATCH)[0]
    observations = observation(positions.copy(), 0)
    assert all(map(observation.space(17).contains, observations))
    redrawn = positions.copy()
    redrawn["surveyed"] = 0
    for game in redrawn:
        imagine(game, scratch, 1)
    assert (observation(redrawn, 0) == observations).all()


def test_every_rich_input_varies(positions):
    varies = np.ptp(OBSERVATIONS["rich"](positions, 0), axis=0) > 0
    names = {name.split(":")[-1] for name, used in zip(rich.INPUTS, varies, strict=True) if used}
    assert names == {*rich.PER_ACTION, *rich.OVERALL}


@pytest.mark.parametrize("symmetry", SYMMETRIES)
@pytest.mark.parametrize("name", ["rich", "planes", "report"])
def test_observations_turn_with_the_board(name, symmetry, positions):
    observe, games = OBSERVATIONS[name], positions.copy()
    expected = symmetry.observations(observe(games, 0), name)  # this locks a crate, if two are tied
    np.testing.assert_allclose(observe(symmetry.games(games), 0), expected, atol=1e-5)


@pytest.mark.parametrize("rules", ["current", "2021"])
def test_following_the_course_states_gives_the_same_observations(rules):
    follower = Follower(rules=rules)
    for games in played(1, 700, rules=rules):
        followed = follower.see(course_state(games[0], 0))
        for name in ("rich", "report", "planes"):
            assert (OBSERVATIONS[name](followed, 0) == OBSERVATIONS[name](games, 0)).all()


def test_a_follower_that_misses_steps_still_sees_the_board():
    follower, planes = Follower(), OBSERVATIONS["planes"]
    for number, games in enumerate(played(1, 400)):
        if number % 9 in (0, 1, 3):
            state = course_state(games[0], 0, round_number=number - games["step"][0])
            assert (planes(follower.see(state), 0) == planes(games, 0)).all()
