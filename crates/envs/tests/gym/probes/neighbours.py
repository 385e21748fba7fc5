"""Environments whose copies do or do not disturb each other."""

import fcntl
import os
import time

import gymnasium
import numpy as np
from gymnasium import spaces
from probe import Probe

SIMULATOR = {"position": 0}
LICENCES = ["the only one"]


class Walk(Probe):
    observation_space = spaces.Discrete(6)

    def __init__(self):
        self.simulator = {}

    def reset(self, *, seed=None, options=None):
        gymnasium.Env.reset(self, seed=seed)
        self.simulator["position"] = 0
        return 0, {}

    def step(self, action):
        self.simulator["position"] += action
        position = self.simulator["position"]
        return position, self.noise(), position >= 5, False, {}

    def noise(self):
        return self.np_random.random()


class OneSimulator(Walk):
    def __init__(self):
        self.simulator = SIMULATOR


class GlobalNoise(Walk):
    def noise(self):
        return np.random.random()


class OneLicence(Walk):
    def __init__(self):
        super().__init__()
        LICENCES.pop()


class Sleeps(Walk):
    def noise(self):
        time.sleep(0.005)
        return super().noise()


class Remembers(Walk):
    steps = 0

    def noise(self):
        self.steps += 1
        return self.steps


class Ages(Walk):
    """Reports how many steps it has ever taken, which changes nothing that the probe compares."""

    steps = 0

    def step(self, action):
        self.steps += 1
        return *super().step(action)[:4], {"steps": self.steps}


class Locks(Walk):
    def __init__(self, path):
        super().__init__()
        fcntl.flock(os.open(path, os.O_CREAT | os.O_WRONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
