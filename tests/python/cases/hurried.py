"""Environments as people write them in a hurry, each with one peculiarity."""

import os
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces


def log(line):
    with open("life.txt", "a") as file:
        file.write(f"{line} {os.getpid()}\n")


class Guess(gym.Env):
    """Five steps, each of which pays for naming the coin that is shown. It logs its building and closing."""

    observation_space = spaces.Discrete(2)
    action_space = spaces.Discrete(2)

    def __init__(self, pay=1.0, length=5):
        self.pay, self.length, self.steps = pay, length, 0
        log("built")

    def toss(self):
        return int(self.np_random.integers(2))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.coin = 0, self.toss()
        return self.coin, {}

    def step(self, action):
        reward, self.coin = self.pay * (action == self.coin), self.toss()
        self.time, self.steps = self.time + 1, self.steps + 1
        return self.coin, reward, self.time == self.length, False, self.report()

    def report(self):
        return {}

    def close(self):
        log("closed")


class Licensed(Guess):
    """Only one may exist at a time."""

    def __init__(self):
        os.close(os.open("licence", os.O_CREAT | os.O_EXCL))
        super().__init__()

    def close(self):
        os.remove("licence")
        super().close()


class GlobalDice(Guess):
    def toss(self):
        return np.random.randint(2)


class Lottery(Guess):
    """Seeds itself, and pays a uniform number for an episode of one step."""

    def __init__(self):
        super().__init__(length=1)
        self.rng = np.random.default_rng(42)

    def step(self, action):
        return 0, self.rng.random(), True, False, {}


class Endless(Guess):
    def __init__(self):
        super().__init__(length=-1)


class Chatty(Guess):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012

    def __init__(self, **options):
        super().__init__()
        print("options", sorted(options.items()))

    def report(self):
        return {"cost": np.float32(2.5), "is_success": True, "plant": {"=Heat": self.time}, "note": "text"}

    def render(self):
        return np.full((8, 12, 3), 200 * self.coin, np.uint8)


class Hangs(Guess):
    def __init__(self, in_constructor=False):
        super().__init__()
        self.hang(in_constructor)

    def hang(self, now):
        if now and not Path("mended").exists():
            log("hung")
            time.sleep(600)

    def report(self):
        self.hang(self.steps == 503)
        return {}


class Corridor(gym.Env):
    """A walk of four steps with no time limit, at a cost of 1 a step. The other action stays put."""

    observation_space = spaces.Discrete(5)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return 0, {}

    def step(self, action):
        self.cell += action
        return self.cell, -1.0, self.cell == 4, False, {}


class Bluff(gym.Env):
    """Pays for a continuous action of another sign than the one before, which it does not show."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        self.time, self.sign = 0, 0
        return 0, {}

    def step(self, action):
        reward, self.sign = float(self.sign * action[0] < 0), np.sign(action[0])
        self.time += 1
        return 0, reward, self.time == 21, False, {}


class Pressure(gym.Env):
    """Pays for saying whether a pressure is above 100,000 pascals. A cold scaler cannot tell at first."""

    observation_space = spaces.Box(0, np.inf, (1,), np.float64)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.high = self.np_random.integers(2)
        return np.array([99_000.0 + 2000 * self.high]), {}

    def step(self, action):
        return np.array([100_000.0]), float(action == self.high), True, False, {}


class Scaler(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.observation_space = spaces.Box(-np.inf, np.inf, (1,), np.float64)
        self.n, self.centre, self.squares = 0, np.zeros(1), np.zeros(1)

    def observation(self, observation):
        self.n += 1
        shift = observation - self.centre
        self.centre += shift / self.n
        self.squares += shift * (observation - self.centre)
        return (observation - self.centre) / np.sqrt(self.squares / self.n + 1e-8)


def normalized():
    return gym.wrappers.NormalizeObservation(Pressure())


def scaled():
    return Scaler(Pressure())


class Leaky(Pressure):
    observation_space = spaces.Box(0, 1, (1,), np.float64)
