"""Make the shipped Bomberman recording, which a script plays, and the clip in the docs."""

from pathlib import Path

import irl

ROOT = Path(__file__).resolve().parent.parent

if __name__ == "__main__":
    world = irl.make_world("bomberman", observation="report")
    path = ROOT / "recordings" / "irl_recordings" / "bomberman-rule-based"
    irl.record(world, "rule-based", episodes=10, path=path, force=True)
    short = irl.make_world("bomberman", max_steps=90)
    clip = irl.record(short, "rule-based", episodes=1, seed=1)
    irl.watch(clip, ROOT / "docs" / "images" / "bomberman.gif", fps=7, force=True)
