"""Environments for gym_link.rs, each with one peculiarity."""

import ctypes
import os
import random
import signal
import subprocess
import sys
import time
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

print("printed at import")
os.write(1, b"written at import\n")

Pair = tuple[Any, Any]


class Probe(gymnasium.Env):  # type: ignore[misc, type-arg, unused-ignore]
    """Gives `first` at a reset. At a step `act` gives the observation and the reward."""

    observation_space: Any = spaces.Discrete(2)
    action_space: Any = spaces.Discrete(2)
    first: Any = 0
    ending = (False, False)

    def __init_subclass__(cls) -> None:
        gymnasium.register(f"{cls.__name__}-v0", f"{__name__}:{cls.__name__}")

    def reset(self, **_: Any) -> Any:
        return self.first, {}

    def act(self, action: Any) -> Pair:
        return self.first, 0.0

    def step(self, action: Any) -> Any:
        return *self.act(action), *self.ending, {}


class Shifted(Probe):
    observation_space = spaces.Discrete(3, start=-1)
    action_space = spaces.Discrete(3, start=10)

    def act(self, action: Any) -> Pair:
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

    def act(self, action: Any) -> Pair:
        assert action.dtype == self.action_space.dtype and action in self.action_space
        return action.T, np.array([1.5])


class WholeEcho(Echo):
    action_space = spaces.Box(0, 9, (2, 2), np.int32)


class Wide(Probe):
    observation_space = action_space = spaces.Box(0, 1, (100_000,))
    first = np.zeros(100_000)

    def act(self, action: Any) -> Pair:
        action += 1
        return action, 0.0


class EndsBothWays(Probe):
    ending = (True, True)


class GivesUp(Probe):
    ending = (False, True)


class GlobalDice(Probe):
    def act(self, action: Any) -> Pair:
        return 0, random.random() + np.random.random()


class Counted(Probe):
    made = 0

    def __init__(self) -> None:
        Counted.made += 1

    def act(self, action: Any) -> Pair:
        return 0, Counted.made


class Noisy(Probe):
    def act(self, action: Any) -> Pair:
        print("\x1b[2J" + "é" * 100_000)
        os.write(1, b"\xff" * 100_000)
        os.write(2, b"\0" * 100_000)
        return 1, len(sys.stdin.read()) + len(os.read(0, 9))


class Raises(Probe):
    def act(self, action: Any) -> Pair:
        raise ValueError("out of\nfuel")


class RaisesInReset(Probe):
    def reset(self, **_: Any) -> Any:
        sys.exit(3)


class RaisesInMake(Probe):
    def __init__(self) -> None:
        raise KeyError("licence")


class NeedsExtra(Probe):
    def __init__(self) -> None:
        raise gymnasium.error.DependencyNotInstalled('Box2D is not installed; run `pip install "gymnasium[box2d]"`')


class OldReset(Probe):
    def reset(self, **_: Any) -> Any:
        return 0


class WrongShape(Echo):
    first = np.zeros(3)


class OutOfRange(Probe):
    first = 2


class Dictionary(Probe):
    observation_space = spaces.Dict({"x": spaces.Discrete(2)})


class Switches(Probe):
    action_space = spaces.MultiBinary(3)


class Vast(Probe):
    observation_space = spaces.MultiDiscrete([1000] * 3)


class Dies(Noisy):
    def act(self, action: Any) -> Pair:
        super().act(action)
        # This copy of the process keeps the pipes open.
        if os.fork() == 0:
            time.sleep(60)
            os._exit(0)
        print("last words")
        os.kill(os.getpid(), signal.SIGKILL)
        return 0, 0.0


class Stuck(Probe):
    """Starts a process. Action 0 pays the number of the process group; action 1 never returns."""

    def act(self, action: Any) -> Pair:
        self.helper = subprocess.Popen(["sleep", "60"])
        if action == 1:
            open(os.environ["STUCK_MARK"], "w").close()
            # PyDLL holds the interpreter's lock throughout.
            ctypes.PyDLL(None).sleep(60)
        return 0, os.getpgrp()
