"""Stable-Baselines3 trains on a recovered reward. Needs: pip install stable-baselines3"""

import gymnasium
from stable_baselines3 import DQN

import irl

fit = irl.fit(irl.load("puddle-optimal"))
env = irl.RewardWrapper(gymnasium.make("irl_envs:Puddle-v0"), fit.reward)
model = DQN(
    "MlpPolicy",
    env,
    gamma=fit.reward.discount,  # the weights explain the play only at their own discount
    learning_rate=3e-3,
    learning_starts=500,
    target_update_interval=100,
    exploration_fraction=0.5,
    seed=0,
).learn(10_000)

played = irl.evaluate(lambda states: model.predict(states, deterministic=True)[0], "puddle")
print(f"It reaches the goal in {played.terminated.sum()} of 100 episodes.")
print(f"By the true reward, which it never saw, it earns {played.mean_return:.1f}.")
