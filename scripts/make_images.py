"""Draw the plots that the README and docs/pictures.md show."""

from pathlib import Path

import irl

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"

if __name__ == "__main__":
    classic, meadow = (irl.fit(irl.load(name)) for name in ("puddle-optimal", "puddle-meadow"))
    irl.plot(classic, IMAGES / "heatmap.png", show=["reward", "true"], force=True)
    irl.plot(meadow, IMAGES / "meadow.png", force=True)
