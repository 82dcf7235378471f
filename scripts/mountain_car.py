"""From people's MountainCar play to an agent, over several seeds (docs/own-data.md).

    python scripts/mountain_car.py maxent_expert_demo.npy [PICTURE]

The file is in the repository reinforcement-learning-kr/lets-do-irl.
"""

import sys

import numpy as np

import irl
from irl.evaluation import Estimate

SEEDS = range(100, 105)  # no setting was chosen on these

if __name__ == "__main__":
    recording = irl.import_recording(sys.argv[1], "MountainCar-v0", shift=1)
    print(f"The people: {Estimate.of(np.array([*map(len, recording)]))} steps")
    steps = []
    for seed in SEEDS:
        fit = irl.fit(recording, seed=seed)
        played = irl.evaluate(irl.train(recording.world, fit.reward, seed=seed), seed=seed)
        steps.append(played.lengths.mean())
        print(f"Seed {seed}: the flag in {played.terminated.sum()} of 100, in {steps[-1]} steps")
    print(f"The agents: {Estimate.of(np.array(steps))} steps")
    for path in sys.argv[2:]:
        irl.plot(fit, path, show=["reward", "history"], force=True)
