"""Your own Markov decision process: when does a mechanic replace a machine?"""

import numpy as np

import irl

WEAR = 6  # states; running the machine wears it further, and replacing it makes it new
transitions, features = np.zeros((WEAR, 2, WEAR)), np.zeros((WEAR, 2, 2))
for wear in range(WEAR):
    transitions[wear, 0, wear] += 0.6
    transitions[wear, 0, min(wear + 1, WEAR - 1)] += 0.4
    transitions[wear, 1, 0] = 1
    features[wear] = [[wear, 0], [0, 1]]

mdp = irl.TabularMDP(
    transitions,
    features,
    feature_names=["wear", "replacement"],
    action_names=["run", "replace"],
    weights=[-1, -8],  # only to script the mechanic; the fit never sees them
)
recording = irl.record(mdp, by="boltzmann", episodes=20)
fit = irl.fit(recording)

cost = fit.reward["replacement"] / fit.reward["wear"]
print(f"A replacement costs as much as {cost:.1f} days at one unit of wear.")
print("Replace from wear", irl.solve(mdp, fit.reward).actions.argmax())
