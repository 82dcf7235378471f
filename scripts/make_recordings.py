"""Make the shipped puddle recordings. Scripts play them all."""

from pathlib import Path

import irl

SHIPPED = Path(__file__).resolve().parent.parent / "recordings" / "irl_recordings"
MEADOW = """
S..~....#..S
.#.~.~~.#...
.#...~....~.
.#~~...##.~.
...~.#..~...
~..~.#.G~.#.
S....#....#S
"""

if __name__ == "__main__":
    classic = irl.make_world("puddle")
    irl.record(classic, "optimal", episodes=10, path=SHIPPED / "puddle-optimal", force=True)
    meadow = irl.make_world("puddle", map=MEADOW, slip=0.05)
    irl.record(meadow, "boltzmann", episodes=20, path=SHIPPED / "puddle-meadow", force=True)
