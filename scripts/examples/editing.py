"""Editing: walk as this careless player does, but stay out of the puddles."""

import irl

world = irl.make_world("puddle")
careless = irl.record(world, by="boltzmann", beta=0.1, episodes=50)
fit = irl.fit(careless, method="projection")
dry = irl.edit(fit, "puddle=0")

for name, player in {"before": fit, "after": dry}.items():
    puddles = irl.evaluate(player, world, reward={"puddle": 1}, episodes=1000).mean_return
    print(f"Puddles per episode {name}: {puddles:.2f}")
