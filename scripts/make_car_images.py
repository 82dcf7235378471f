"""Make the pictures of docs/car.md and docs/editing.md."""

from pathlib import Path

import irl

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"

if __name__ == "__main__":
    irl.plot(irl.fit(irl.load("car-yellow")), IMAGES / "car-yellow.png", force=True)
    edited = irl.edit(irl.fit(irl.load("car-bumper")), "crash=0")
    panels = ["demonstrator", "apprentice", "expectations"]
    irl.plot(edited, IMAGES / "car-edited.png", show=panels, force=True)
