"""Draw the plots and clips that the README and the docs show."""

from pathlib import Path

import irl
from irl.watching import frames_of, write_clip

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"
CLIPS = {"puddle": "puddle-meadow", "car": "car-yellow", "bomberman": "bomberman-champion"}

if __name__ == "__main__":
    for world, name in CLIPS.items():
        with (IMAGES / f"{world}.gif").open("wb") as file:
            write_clip(frames_of(irl.load(name), None, 2), file, 90, 400)
    classic, meadow = (irl.fit(irl.load(name)) for name in ("puddle-optimal", "puddle-meadow"))
    irl.plot(classic, IMAGES / "heatmap.png", show=["reward", "true"], force=True)
    irl.plot(meadow, IMAGES / "meadow.png", force=True)
    irl.plot(irl.fit(irl.load("car-yellow")), IMAGES / "car-yellow.png", force=True)
    edited = irl.edit(irl.fit(irl.load("car-bumper")), "crash=0")
    panels = ["demonstrator", "apprentice", "expectations"]
    irl.plot(edited, IMAGES / "car-edited.png", show=panels, force=True)
