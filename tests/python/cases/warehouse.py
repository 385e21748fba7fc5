"""A picture in a Dict, masked MultiDiscrete actions and a need for memory, all in one task."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Warehouse(gym.Env[Any, Any]):
    """A label, shown only at the start, says which of two bays to use. Each of the three steps
    also pays for the one of three docks that is lit, and a dock that is shut must not be named."""

    def __init__(self) -> None:
        self.observation_space = spaces.Dict(
            {"camera": spaces.Box(0, 255, (3, 8, 8), np.uint8), "label": spaces.Discrete(3)}
        )
        self.action_space = spaces.MultiDiscrete([3, 2])
        self.time = self.bay = self.lit = self.shut = 0

    def observe(self) -> Any:
        self.lit, self.shut = (int(dock) for dock in self.np_random.permutation(3)[:2])
        camera = np.zeros((3, 8, 8), np.uint8)
        camera[self.lit, self.np_random.integers(8)] = 200
        return {"camera": camera, "label": 1 + self.bay if self.time == 0 else 0}

    def action_masks(self) -> Any:
        return [dock != self.shut for dock in range(3)] + [True, True]

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.time, self.bay = 0, int(self.np_random.integers(2))
        return self.observe(), {}

    def step(self, action: Any) -> Any:
        assert self.action_space.contains(action) and action[0] != self.shut
        self.time += 1
        reward = float(action[0] == self.lit) + float(self.time == 3 and action[1] == self.bay)
        return self.observe(), reward, self.time == 3, False, {}
