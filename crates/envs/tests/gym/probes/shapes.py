"""Environments with spaces of each kind."""

import numpy as np
from gymnasium import spaces
from probe import Probe


class Shifted(Probe):
    observation_space = spaces.Discrete(3, start=-1)
    action_space = spaces.Discrete(3, start=10)

    def act(self, action):
        return np.int64(action - 11), action


class Paired(Probe):
    observation_space = spaces.Tuple([spaces.Discrete(3, start=5), spaces.Discrete(4)])
    first = (7, 1)


class Multiple(Probe):
    observation_space = spaces.MultiDiscrete(np.array([[2, 3], [4, 5]]), start=np.array([[0, 0], [0, 1]]))
    first = np.array([[1, 0], [2, 4]])


class Echo(Probe):
    observation_space = spaces.Box(-np.inf, np.inf, (2, 2), np.float64)
    action_space = spaces.Box(-0.1, 0.1, (2, 2), np.float64)
    first = np.zeros((2, 2))

    def act(self, action):
        assert action.dtype == self.action_space.dtype and action in self.action_space
        return action.T, np.array([1.5])


class WholeEcho(Echo):
    action_space = spaces.Box(0, 9, (2, 2), np.int32)


class Wide(Probe):
    observation_space = action_space = spaces.Box(0, 1, (100_000,))
    first = np.zeros(100_000)

    def act(self, action):
        action += 1
        return action, 0.0


class WrongShape(Echo):
    first = np.zeros(3)


class OutOfRange(Probe):
    first = 2


class Words(Probe):
    observation_space = spaces.Text(5)


class Speaks(Probe):
    action_space = spaces.Dict(word=spaces.Text(5))


class Vast(Probe):
    observation_space = spaces.Discrete(10**9)


class NotNumbers(Echo):
    first = "north"


class NoChoice(Probe):
    action_space = spaces.Box(0, 0, (2,))


class NoActions(Probe):
    action_space = None
