"""Your own Gymnasium env and features: which temperature does this person like?"""

import gymnasium
import numpy as np

import irl


class Room(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(5, 35, (1,))
    action_space = gymnasium.spaces.Discrete(2)
    action_names = ("off", "heat")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.degrees = self.np_random.uniform(10, 30, 1).astype(np.float32)
        return self.degrees, {}

    def step(self, action):
        self.degrees = (self.degrees + (0.5 if action else -0.5)).clip(5, 35)
        return self.degrees, 0.0, False, False, {}


def features(observation, action, next_observation):
    degrees = next_observation[0]
    return {"cold": degrees < 17, "mild": 17 <= degrees < 23, "warm": degrees >= 23}


env = gymnasium.wrappers.TimeLimit(Room(), 60)
world = irl.make_world(env, features=features, discount=0.9)
recording = irl.record(world, by=lambda degrees: (degrees[:, 0] < 20).astype(int))
fit = irl.fit(recording, world)
agent = irl.train(env, fit.reward, steps=20_000)

print(fit.reward)
print("At 12 and at 28 degrees:", [Room.action_names[n] for n in agent.act([[12], [28]])])
