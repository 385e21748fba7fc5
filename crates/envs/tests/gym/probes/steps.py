"""Environments whose steps end, report or fail in some way."""

import sys

import gymnasium
import numpy as np
from probe import Probe


class EndsBothWays(Probe):
    ending = (True, True)


class GivesUp(Probe):
    ending = (False, True)


class Raises(Probe):
    def act(self, action):
        raise ValueError("out of\nfuel")


class RaisesInReset(Probe):
    def reset(self, **_):
        sys.exit(3)


class RaisesInLaterReset(Probe):
    resets = 0

    def reset(self, **_):
        self.resets += 1
        return (0, {}) if self.resets == 1 else sys.exit(3)


class NoReward(Probe):
    def act(self, action):
        return 0, None


class NoReturn(Probe):
    def step(self, action):
        pass


class BadUnpacking(Probe):
    def step(self, action):
        _, _, _, _, _ = range(4)


class Reports(Probe):
    def act(self, action):
        numbers = {"cost": np.float32(0.5), "won": np.True_, "stock": {"bolts": np.array([3])}, 7: 1}
        others = {"name": "x", "path": np.zeros(2), "ratio": np.nan, "vast": 10**400, "none": None}
        self.info = {**numbers, **others} if action else {}
        return 0, 0.0


def pendulum():
    return gymnasium.make("Pendulum-v1")
