"""Deep Q-learning (Mnih et al., 2015), for any world with array or numbered observations."""

from irl.agents.dqn.responder import Responder
from irl.agents.dqn.settings import Settings
from irl.agents.dqn.training import learn

__all__ = ["Responder", "Settings", "learn"]
