"""Environments with masks, and with actions of several parts."""

from collections import OrderedDict

import gymnasium
import numpy as np
from gymnasium import spaces
from probe import Probe


class Informs(Probe):
    """Gives `masks[0]` at a reset and `masks[1]` at a step, as arrays of `dtype` if there is one."""

    observation_space = spaces.Discrete(4, start=1)
    first = 3

    def __init__(self, masks=([1, 0, 1], [0, 1, 0]), dtype=None, counts=None, ending=(False, False)):
        self.action_space = spaces.MultiDiscrete(counts) if counts else spaces.Discrete(3)
        self.masks = [np.array(mask, dtype) if dtype else mask for mask in masks]
        self.ending, self.mask = ending, None

    def show(self, mask):
        self.mask = mask
        return self.first, {} if mask is None else {"action_mask": mask}

    def reset(self, **_):
        return self.show(self.masks[0])

    def step(self, action):
        observation, info = self.show(self.masks[1])
        return observation, 0.0, *self.ending, info


class Answers(Informs):
    observation_space = spaces.Box(0, 9, (1, 2), np.int32)
    first = np.array([[3, 4]], np.int32)

    def show(self, mask):
        return super().show(mask)[0], {}

    def action_masks(self):
        return list(self.mask)


def wrapped(**kwargs):
    return gymnasium.wrappers.TimeLimit(gymnasium.Wrapper(Answers(**kwargs)), 9)


class Shows(Informs):
    observation_space = spaces.Dict(action_mask=spaces.MultiBinary(3), cell=spaces.Discrete(4))

    def show(self, mask):
        return {"cell": 2, **super().show(mask)[1]}, {}


class Steers(Shows):
    def __init__(self):
        super().__init__()
        self.action_space = spaces.Box(-1, 1, (1,))


class Nested(Probe):
    action_space = spaces.Dict(
        OrderedDict(
            speed=spaces.Box(-1, 1, (2,), np.float64),
            gear=spaces.Discrete(3, start=-1),
            arm=spaces.Tuple(
                [
                    spaces.MultiDiscrete(np.array([[2], [3]]), np.int32, start=np.array([[5], [0]])),
                    spaces.Box(0, 9, (), np.int64),
                    spaces.MultiBinary(2),
                ]
            ),
        )
    )

    def action_masks(self):
        return {"arm": ((np.array([0, 1]), [1, 0, 1]), None, [[1, 1], [True, False]]), "gear": [1, 0, 1]}

    def act(self, action):
        assert action in self.action_space
        joints, reach, lamps = action["arm"]
        assert (joints.dtype, reach.dtype, lamps.dtype) == (np.int32, np.int64, np.int8)
        assert type(action["arm"]) is tuple and type(action["gear"]) is int
        self.info = dict(enumerate([action["gear"], *joints.flat, *lamps, *action["speed"], reach]))
        return 0, 0.0


class Switches(Probe):
    action_space = spaces.MultiBinary([1, 3])

    def act(self, action):
        assert action in self.action_space
        return 0, action[0] @ [4, 2, 1]


class Levers(Probe):
    action_space = spaces.Tuple([spaces.Box(0, 1, (1,)), spaces.Box(2, 3, (1,))])

    def act(self, action):
        return 0, action[1] - action[0]


class Sees(Probe):
    """Its last element but one is 1."""

    def __init__(self, shape, dtype):
        self.observation_space = spaces.Box(0, 1, shape, np.dtype(dtype).type)
        self.first = np.zeros(shape, dtype, order="F")
        self.first.flat[-2] = 1
