"""Make the shipped Bomberman recording, which a script plays, and the picture in the docs."""

from pathlib import Path

from PIL import Image

import irl
from irl_demos.replay import replay

ROOT = Path(__file__).resolve().parent.parent
PICTURED_STEP = 52

if __name__ == "__main__":
    world = irl.make_world("bomberman", observation="report", render_mode="rgb_array")
    path = ROOT / "recordings" / "irl_recordings" / "bomberman-rule-based"
    recording = irl.record(world, "rule-based", episodes=10, path=path, force=True)
    frames = [world.env.render() for _ in replay(world, recording.episodes[0])]
    Image.fromarray(frames[PICTURED_STEP]).quantize().save(ROOT / "docs/images/bomberman.png")
