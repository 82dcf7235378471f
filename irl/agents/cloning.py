"""Behavioural cloning: the actor under which demonstrated actions are likeliest."""

import numpy as np
import torch

from irl.actors import ActorPolicy, logits
from irl.agents.dqn.perceptron import computing
from irl.agents.ppo import tensors, trainable
from irl_envs.arrays import Array, Floats, Ints
from irl_envs.world import World

HIDDEN, BATCH_SIZE, LEARNING_RATE = 32, 256, 1e-2
PASSES, FEWEST_UPDATES, MOST_UPDATES = 20, 200, 1500


def clone(
    world: World, observations: Array, actions: Ints, counts: Floats, rng: np.random.Generator
) -> ActorPolicy:
    """`counts` says how much each step counts. The clone may take any action, wise or not."""
    actor = ActorPolicy.untrained(world, observations, HIDDEN, False, rng)
    updates = int(np.clip(PASSES * len(actions) // BATCH_SIZE, FEWEST_UPDATES, MOST_UPDATES))
    batches = rng.choice(len(actions), (updates, BATCH_SIZE), p=counts / counts.sum())
    with computing(1), torch.inference_mode(False):
        weights, kinds = trainable(actor), torch.from_numpy(actor.kinds)
        optimiser = torch.optim.Adam(weights.values(), fused=True)
        for number, rows in enumerate(batches):
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - number / updates)
            optimiser.zero_grad()
            scores = logits(weights, kinds, tensors(actor.inputs(observations[rows])))
            loss = torch.nn.functional.cross_entropy(scores, torch.tensor(actions[rows]).long())
            torch.autograd.backward(loss)
            optimiser.step()
    return actor.copy()
