import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from irl_envs.bomberman import Game
from irl_envs.bomberman.arena import Arena, outcomes
from irl_envs.bomberman.boards import Rules, imagine
from irl_envs.bomberman.game import board_of
from irl_envs.bomberman.opponents import SCRIPTS, advance
from irl_envs.bomberman.players import ScriptPlayer
from irl_envs.bomberman.records import copy_of, new_record
from irl_envs.bomberman.rules import step_in_order
from irl_envs.bomberman.state import BOMB_TILE, COIN, CRATE, NEVER, SCRATCH, SOLID, WALL
from irl_envs.bomberman.symmetries import SYMMETRIES
from irl_envs.jit import kernel

CHECKER = Path(__file__).parents[4] / "shared" / "bomberman" / "check_traces.py"
FIELD = [
    "#########",
    "#...xx..#",
    "#.#.#.#.#",
    "#.......#",
    "#.#.#.#.#",
    "#.......#",
    "#.#.#.#.#",
    "#......x#",
    "#########",
]
MIXED = ("rule-based", "rule-based", "coin-collector", "random")


def dealt(scripts, copies, seed=0, threads=1, **options):
    players = [ScriptPlayer(SCRIPTS[name]) for name in scripts]
    arena = Arena(Rules(**options), players, copies, seed, threads)
    arena.deal(arena.copies)
    return arena


def play(game, *plans):
    """Each plan is one seat's actions, with spaces between. Returns the last step's events."""
    for actions in zip(*(plan.split() for plan in plans), strict=True):
        events = game.step(actions, range(len(plans)))
    return events


@pytest.mark.skipif(not CHECKER.exists(), reason="needs rounds recorded in the course's engine")
def test_rounds_recorded_in_the_course_engine_match(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [CHECKER])
    runpy.run_path(str(CHECKER), run_name="__main__")
    assert capsys.readouterr().out == "17593 steps match\n"


@pytest.mark.parametrize(("rules", "deadly", "rearmed"), [("current", 2, 7), ("2021", 1, 5)])
def test_the_timeline_of_a_bomb(rules, deadly, rearmed):
    game = Game(FIELD, [(5, 1, False)], [(3, 1), (7, 1)], rules=rules)
    states = []
    for action in ["BOMB", "DOWN", "DOWN", "LEFT", "WAIT", "WAIT", "WAIT"]:
        game.step([action, "WAIT"])
        states.append(game.state_for(0))
    assert [state["bombs"] for state in states[:5]] == [[((3, 1), t)] for t in (3, 2, 1, 0)] + [[]]
    assert [state["explosion_map"].sum() for state in states] == [0, 0, 0, 0, 9, 0, 0]
    assert [state["self"][2] for state in states].index(True) + 1 == rearmed
    assert [state["coins"] for state in states[3:5]] == [[], [(5, 1)]]

    game = Game(FIELD, [], [(3, 1), (7, 1)], rules=rules)
    events = play(game, "BOMB DOWN DOWN LEFT WAIT RIGHT", "WAIT " * 6)
    assert ("KILLED_SELF" in events[0]) == (deadly == 2)


def test_the_earlier_rival_gets_a_tile_and_swaps_fail():
    game = Game(FIELD, [(2, 3, True)], [(1, 3), (3, 3)])
    assert game.step(["RIGHT", "LEFT"], [1, 0]) == [
        ["INVALID_ACTION"],
        ["MOVED_LEFT", "COIN_COLLECTED"],
    ]
    assert game.step(["RIGHT", "LEFT"]) == [["INVALID_ACTION"]] * 2
    assert game.step([None, "sideways"]) == [["INVALID_ACTION"]] * 2


def test_one_victim_pays_two_owners_who_are_dying_too():
    game = Game(FIELD, [], [(1, 5), (3, 5), (5, 5)])
    play(game, "BOMB" + " WAIT" * 4, "WAIT " * 5, "BOMB" + " WAIT" * 4)
    assert (game.scores, game.done) == ([5, 0, 5], True)
    with pytest.raises(ValueError, match="over"):
        game.step([None] * 3)


def test_a_copy_goes_its_own_way():
    game = Game.random(seed=1)
    twin = game.copy()
    twin.step(["BOMB"] * 4)
    assert (len(twin.state_for(0)["bombs"]), game.state_for(0)["bombs"]) == (4, [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["#.#######", *FIELD[1:]], [], [(1, 1)]), "rim"),
        (([*FIELD[:-1], "####"], [], [(1, 1)]), "row 8"),
        ((FIELD, [(1, 1, False)], [(1, 1)]), "needs a crate"),
        ((FIELD, [], [(1, 1), (1, 1)]), "of its own"),
        ((FIELD, [], [(1, 40)]), "coordinate"),
        ((FIELD, [], []), "number of agents"),
    ],
)
def test_impossible_boards_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        Game(*arguments)


@pytest.mark.parametrize(
    "options",
    [{}, {"scenario": "loot-crate", "size": 11}, {"rules": "2021"}, {"size": 31}, {"size": 7}],
)
def test_invariants_hold_at_every_step(options):
    arena = dealt(MIXED, 24, max_steps=150, **options)
    games, rows = arena.games, np.arange(24)[:, None]
    while not games["done"].all():
        before = games.copy()
        arena.play(games, arena.copies, 1)
        tiles, cells, results = games["tiles"], games["cell"], outcomes(games)
        assert (tiles & WALL == before["tiles"] & WALL).all()
        assert (tiles & CRATE <= before["tiles"] & CRATE).all()
        assert ((tiles & CRATE != 0).sum(axis=1) == games["crates"]).all()
        assert ((tiles & (CRATE | COIN) == COIN).sum(axis=1) == games["coins"]).all()
        coins = games["coins"] + games["hidden_coins"] + results["coins"].sum(axis=1)
        assert (coins == Rules(**options).coin_count).all()
        assert ((tiles & BOMB_TILE != 0).sum(axis=1) == (games["fuse"] != NEVER).sum(axis=1)).all()
        assert not (tiles[rows, cells] & SOLID)[cells != 0].any()
        assert not cells[before["cell"] == 0].any()
        assert np.isin(abs(cells - before["cell"])[cells != 0], [0, 1, 32]).all()
        ordered = np.sort(cells, axis=1)
        assert not ((np.diff(ordered) == 0) & (ordered[:, 1:] != 0)).any()
    assert games["step"].max() <= 150


@pytest.mark.parametrize("symmetry", SYMMETRIES)
def test_the_rules_are_the_same_on_a_turned_board(symmetry):
    arena, rng = dealt(MIXED, 1, seed=3, size=11), np.random.default_rng(0)
    games, turned = arena.games, symmetry.games(arena.games)
    while not games["done"][0]:
        actions = [ScriptPlayer(1).choose(games, seat, None)[0].clip(max=5) for seat in range(4)]
        games["action"], turned["action"] = actions, symmetry.actions(np.array(actions))
        order = int(rng.integers(24))
        step_in_order(games[0], order)
        step_in_order(turned[0], order)
        expected = symmetry.games(games)
        for field in ("tiles", "cell", "bomb", "fuse", "score", "armed", "restless", "done"):
            assert (turned[field] == expected[field]).all()
    assert games["score"].sum() > 0


def test_boards_are_dealt_as_the_course_deals_them():
    games = dealt(MIXED, 2000).games
    crates = np.mean([board_of(game) & CRATE != 0 for game in games], axis=0)
    assert np.count_nonzero(crates) == 176 - 12
    assert crates[crates > 0] == pytest.approx(0.75, abs=0.04)
    assert (games["hidden_coins"] == 9).all()
    coins = np.mean([board_of(game) & COIN != 0 for game in games], axis=0)
    assert coins[crates > 0] == pytest.approx(9 / 164, abs=0.02)
    _, counts = np.unique(games["cell"], axis=0, return_counts=True)
    assert counts == pytest.approx([2000 / 24] * 24, abs=35)
    few = dealt(MIXED, 50, scenario="loot-crate", crate_density=0.1).games
    assert (few["hidden_coins"] == few["crates"]).all()
    assert (few["hidden_coins"] + few["coins"] == 50).all()


def test_in_2021_each_block_has_one_coin():
    for game in dealt(MIXED, 20, rules="2021", crate_density=0.05).games:
        blocks = board_of(game)[1:-1, 1:-1].reshape(3, 5, 3, 5)
        assert ((blocks & COIN != 0).sum(axis=(1, 3)) == 1).all()
        hidden = (blocks == COIN | CRATE).any(axis=(1, 3))
        assert (hidden == (blocks & CRATE).any(axis=(1, 3))).all()


def test_the_same_seed_gives_the_same_games_on_any_number_of_threads():
    played = []
    for threads in (1, 3):
        arena = dealt(MIXED, 400, seed=5, threads=threads, max_steps=60)
        arena.play(arena.games, arena.copies)
        played.append(arena.games)
    assert (played[0] == played[1]).all()


def test_four_rule_based_players_reach_the_figures_of_the_course_agent():
    arena = dealt(["rule-based"] * 4, 1000)
    arena.play(arena.games, arena.copies)
    means = {name: values.mean() for name, values in outcomes(arena.games).items()}
    expected = {"score": 3.25, "coins": 2.23, "kills": 0.21, "suicides": 0.53, "win_rate": 0.25}
    assert {name: means[name] for name in expected} == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(("script", "bombs"), [("peaceful", 0), ("random", 0.08)])
def test_the_random_scripts_draw_as_described(script, bombs):
    actions = ScriptPlayer(SCRIPTS[script]).choose(dealt(MIXED, 10_000).games, 0, None)
    shares = np.bincount(actions, minlength=6) / len(actions)
    assert shares == pytest.approx([(1 - bombs) / 4] * 4 + [0, bombs], abs=0.015)


def test_only_the_rule_based_script_bombs_an_opponent():
    games = Game(FIELD, [], [(3, 5), (4, 5)]).games
    assert ScriptPlayer(SCRIPTS["rule-based"]).choose(games, 0, None) == [5]
    assert ScriptPlayer(SCRIPTS["coin-collector"]).choose(games, 0, None) != [5]


@kernel
def survival_by_action(root, tries):
    """A search in the small: try each action, and let the scripts play on."""
    scratch, survived = new_record(SCRATCH), np.zeros(6)
    for seed in range(6 * tries):
        game = copy_of(root[0])
        imagine(game, scratch, seed)
        game.action[0] = seed % 6
        for _ in range(6):
            advance(game, scratch)
            game.script[0] = 1
        survived[seed % 6] += game.cell[0] != 0
    return survived / tries


def test_a_compiled_search_copies_and_steps_games():
    game = Game(FIELD, [], [(3, 1), (7, 5)])
    play(game, "BOMB LEFT LEFT WAIT", "WAIT " * 4)
    before = game.games.copy()
    assert survival_by_action(game.games, 10).tolist() == [0, 0, 1, 0, 0, 0]
    assert game.games == before


@kernel
def remembered_past_an_allocation():
    scratch = new_record(SCRATCH)
    scratch.cells[500] = 7
    later = np.zeros(1, SCRATCH)
    return scratch.cells[500] + later[0].cells[500], later


def test_working_memory_is_not_handed_out_again():
    assert remembered_past_an_allocation()[0] == 7


def test_an_imagined_game_keeps_what_is_seen_and_forgets_the_rest():
    real, scratch = dealt(MIXED, 1).games, np.zeros(1, SCRATCH)[0]
    first, second = real.copy(), real.copy()
    imagine(second[0], scratch, 1)
    assert (second["tiles"] != real["tiles"]).any()
    assert (second["tiles"] == COIN | CRATE).sum() == 9
    for games in (first, second):
        imagine(games[0], scratch, 2)
    assert first == second
