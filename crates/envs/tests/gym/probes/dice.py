"""Environments that draw random numbers, from each source and at each time."""

import random
import tempfile
import zlib

import gymnasium
import numpy as np
from gymnasium import spaces
from probe import Probe


def reseeded():
    random.seed()
    return random.random()


SOURCES = {
    "random": lambda env: random.random(),
    "reseeded": lambda env: reseeded(),
    "numpy": lambda env: np.random.random(),
    "default_rng": lambda env: np.random.default_rng().random(),
    "RandomState": lambda env: np.random.RandomState().random(),
    "Random": lambda env: random.Random().random(),
    "np_random": lambda env: env.np_random.random(),
}
AT_IMPORT = {name: draw(Probe()) for name, draw in SOURCES.items()}


class Layouts(Probe):
    """Shows what each source gave at import, in the constructor and at the first reset."""

    observation_space = spaces.Box(0, 1, (3 * len(SOURCES),))

    def __init__(self):
        self.first = [*AT_IMPORT.values(), *(draw(self) for draw in SOURCES.values())]

    def reset(self, *, seed=None, options=None):
        gymnasium.Env.reset(self, seed=seed)
        if len(self.first) < 3 * len(SOURCES):
            self.first += [draw(self) for draw in SOURCES.values()]
        return self.first, {}


class GlobalDice(Probe):
    def act(self, action):
        return 0, random.random() + np.random.random()


class Holder:
    def __init__(self):
        self.generator = np.random.default_rng(0)


IN_MODULE = Holder()


class SeedsItself(Probe):
    """Seeds its generators once, and ignores the seed of `reset`. Shows a draw from each."""

    observation_space = spaces.Box(0, 1, (11,))
    in_class = random.Random(0)
    space_in_class = spaces.Box(0, 1, (1,), seed=0)

    def __init__(self):
        self.modern, self.legacy, self.plain = np.random.default_rng(0), np.random.RandomState(0), random.Random(0)
        self._np_random = np.random.default_rng(0)
        self.crowd = [Holder()]
        self.method = np.random.default_rng(0).random
        enclosed = np.random.default_rng(0)
        self.closure = lambda: enclosed.random()
        self.inner = gymnasium.make("CartPole-v1")
        self.inner.reset(seed=0)

    def reset(self, **_):
        held = [self.modern, self.legacy, self.plain, self._np_random, self.in_class]
        held += [self.crowd[0].generator, IN_MODULE.generator]
        others = [self.method(), self.closure(), self.space_in_class.sample()[0], abs(self.inner.reset()[0][0])]
        return [generator.random() for generator in held] + others, {}

    def act(self, action):
        return self.reset()[0], 0.0


class Scratch(Probe):
    """Pays a digest of the name of its temporary folder."""

    def __init__(self):
        with tempfile.TemporaryDirectory() as folder:
            self.reward = zlib.crc32(folder.encode())

    def act(self, action):
        return 0, self.reward
