"""Make a shipped Bomberman agent: `champion` (4 minutes on one core) or `apprentice` (1 minute)."""

import argparse
from pathlib import Path

import irl

SHIPPED = Path(__file__).resolve().parent.parent / "recordings" / "irl_recordings"


def champion() -> irl.Agent:
    reward = {"coin_collected": 1, "killed_opponent": 5, "crate_destroyed": 0.02, "got_killed": -2}
    return irl.train("bomberman", reward, discount=0.985, steps=10_000_000)


def apprentice() -> irl.Agent:
    recording = irl.record("bomberman", "rule-based", episodes=200)
    return irl.train("bomberman", irl.fit(recording).reward, steps=2_000_000)


if __name__ == "__main__":
    makers = {"champion": champion, "apprentice": apprentice}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", choices=makers)
    name = parser.parse_args().agent
    makers[name]().save(SHIPPED / f"bomberman-{name}", force=True)
