"""What the environments in this folder share."""

import gymnasium
from gymnasium import spaces


class Probe(gymnasium.Env):
    """Gives `first` at a reset. At a step `act` gives the observation and the reward."""

    observation_space = spaces.Discrete(2)
    action_space = spaces.Discrete(2)
    first = 0
    ending = (False, False)
    info = None

    def __init_subclass__(cls):
        gymnasium.register(f"{cls.__name__}-v0", f"{cls.__module__}:{cls.__name__}")

    def reset(self, **_):
        return self.first, {}

    def act(self, action):
        return self.first, 0.0

    def step(self, action):
        return *self.act(action), *self.ending, self.info or {}
