"""Hold our Bomberman against the course's engine, of which you give a checkout.

rules     play fresh rounds in both engines and compare every step
stand-in  our rule-based script against three of the course's, in the course's engine
export    a stored agent against three rule_based_agent, in the course's engine
"""

import argparse
import itertools
import sys
import time
from pathlib import Path

import numpy as np
from course_engine import course_world, play_round, working_copy

import irl
from irl.evaluation import Estimate
from irl.exporting import export
from irl_envs.bomberman import Game
from irl_envs.bomberman.boards import SCENARIOS

LINE_UPS = (
    ["rule_based_agent"] * 4,
    ["rule_based_agent", "coin_collector_agent", "random_agent", "peaceful_agent"],
    ["random_agent"] * 4,
    ["rule_based_agent", "random_agent"],
    ["coin_collector_agent"],
)
STAND_IN = """
from irl_envs.bomberman.follower import Follower
from irl_envs.bomberman.game import COURSE_ACTIONS
from irl_envs.bomberman.opponents import RULE_BASED
from irl_envs.bomberman.players import ScriptPlayer
from irl_envs.bomberman.state import seed_dice

def setup(self):
    self.follower = Follower()

def act(self, game_state):
    games = self.follower.see(game_state)
    if game_state["step"] == 1:
        seed_dice(games[0], game_state["round"])
    return (*COURSE_ACTIONS, None)[ScriptPlayer(RULE_BASED).choose(games, 0, None)[0]]
"""


def compare_rules(rounds: int, seed: int) -> None:
    settings = itertools.cycle(itertools.product(LINE_UPS, SCENARIOS))
    steps = sum(
        compare_round(course_world(agents, seed + number, scenario))
        for number, (agents, scenario) in zip(range(rounds), settings, strict=False)
    )
    print(f"{steps:,} steps of {rounds} rounds match")


def compare_round(world) -> int:
    world.new_round()
    game = Game(
        ["".join(".x#"[tile] for tile in row) for row in world.arena.T],
        [(coin.x, coin.y, coin.collectable) for coin in world.coins],
        [(agent.x, agent.y) for agent in world.agents],
    )
    moves, perform = {}, world.perform_agent_action

    def listen(agent, action):
        moves[world.agents.index(agent)] = action
        perform(agent, action)

    world.perform_agent_action = listen
    while world.running:
        moves.clear()
        for agent in world.agents:
            agent.reset_game_events()
        world.do_step()
        events = game.step([moves.get(seat) for seat in range(len(world.agents))], list(moves))
        for seat, agent in enumerate(world.agents):
            ours = view(game.state_for(seat), events[seat], game.scores[seat], game.done)
            state = world.get_state_for_agent(agent)
            theirs = view(state, agent.events, agent.score, not world.running)
            if ours != theirs:
                sys.exit(f"step {world.step}, seat {seat}:\nours   {ours}\ntheirs {theirs}")
    return world.step


def view(state, events, score, done):
    if state is None:  # which of two victims hears of the other is left to chance in the course
        return sorted(name for name in events if name != "OPPONENT_ELIMINATED"), score, done
    players = [player[1:] for player in (state["self"], *state["others"])]
    boards = state["field"].tolist(), state["explosion_map"].tolist()
    return sorted(events), done, players, state["bombs"], sorted(state["coins"]), boards


def tournament(name: str, rounds: int, seed: int) -> None:
    world = course_world([name] + ["rule_based_agent"] * 3, seed)
    callbacks, seconds = sys.modules[f"agent_code.{name}.callbacks"], []
    act = callbacks.act

    def timed(agent, state):
        start = time.perf_counter()
        action = act(agent, state)
        seconds.append(time.perf_counter() - start)
        return action

    callbacks.act = timed
    measures, results = ("score", "coins", "kills", "suicides"), []
    for _ in range(rounds):
        play_round(world)
        results.append([[agent.statistics[key] for key in measures] for agent in world.agents])
    ours, theirs = np.array(results)[:, 0], np.array(results)[:, 1:].mean(axis=1)
    print(f"{rounds} rounds, mean ± 95% interval\n{'':10}{'ours':18}{'theirs':18}difference")
    for column, measure in enumerate(measures):
        columns = (Estimate.of(values[:, column]) for values in (ours, theirs, ours - theirs))
        print(f"{measure:10}" + "".join(f"{estimate!s:18}" for estimate in columns))
    first, median, slowest = 1000 * np.array([seconds[0], np.median(seconds), max(seconds)])
    print(f"Our moves: first {first:.2f} ms, median {median:.2f} ms, slowest {slowest:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("check", choices=["rules", "stand-in", "export"])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("agent", nargs="?", help="for export: a path or a shipped name")
    parser.add_argument("--rounds", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if (arguments.check == "export") != bool(arguments.agent):
        parser.error("export takes an agent, and the other checks take none")
    agent = arguments.agent and irl.load(arguments.agent)
    with working_copy(arguments.checkout) as copy:
        if arguments.check == "rules":
            return compare_rules(arguments.rounds, arguments.seed)
        folder = copy / "agent_code" / "irlkit_agent"
        if agent:
            export(agent, folder, to="course")
        else:
            folder.mkdir()
            (folder / "callbacks.py").write_text(STAND_IN, encoding="utf-8")
        return tournament(folder.name, arguments.rounds, arguments.seed)


if __name__ == "__main__":
    main()
