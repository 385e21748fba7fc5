"""Environments whose observations have several parts."""

from collections import OrderedDict

import numpy as np
from gymnasium import spaces
from probe import Probe


class Nested(Probe):
    """`changes` replaces parts of what a step shows, and `None` removes one."""

    observation_space = spaces.Dict(
        OrderedDict(
            picture=spaces.Box(0, 255, (2, 1, 2), np.uint8),
            mission=spaces.Text(9),
            arm=spaces.Tuple([spaces.Box(-1, np.inf, (2,), np.float64), spaces.Dict(grip=spaces.Discrete(3, start=-1))]),
            cell=spaces.Box(-5, 5, (1,), np.int32),
            dials=spaces.MultiDiscrete([2, 4]),
            active=spaces.MultiBinary(2),
            order=spaces.Space(dtype=str),
            nothing=spaces.Box(0, 1, (0,)),
        )
    )

    def __init__(self, **changes):
        self.changes = changes
        self.first = {
            "dials": [1, 3],
            "active": np.array([0, 1], np.int8),
            "cell": np.array([-4], np.int32),
            "picture": np.array([[[1, 3]], [[2, 255]]], np.uint8).T,
            "arm": (np.array([0.5, 7.0]), {"grip": 1}),
        }

    def act(self, action):
        seen = {**self.first, **self.changes}
        return {key: seen[key] for key in reversed(seen) if seen[key] is not None}, 0.0


class Dials(Probe):
    def __init__(self, counts, as_tuple=False):
        parts = [spaces.Discrete(count) for count in counts]
        self.observation_space = spaces.Tuple(parts) if as_tuple else spaces.MultiDiscrete(counts)
        self.first = tuple(count - 1 for count in counts)


class Lamps(Probe):
    observation_space = spaces.MultiBinary([1, 3])
    first = np.array([[True, False, True]])


class Cells(Probe):
    observation_space = spaces.Box(0, 9, (2,), np.int64)
    first = (3, 4)


class OnlyText(Probe):
    observation_space = spaces.Dict(mission=spaces.Text(9))


class Growing(Probe):
    observation_space = spaces.Dict(queue=spaces.Sequence(spaces.Discrete(2)))


class Ambiguous(Probe):
    observation_space = spaces.Dict({"a.0": spaces.Discrete(2), "a": spaces.Tuple([spaces.Discrete(2)])})

    def __init__(self):
        self.first = {"a.0": 0, "a": (0,)}
