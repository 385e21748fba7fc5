from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]
ROOMS = 8


class LayoutAtInit(gym.Env[Any, Any]):
    """Eight rooms of four doors. The constructor draws which door of each room pays 1."""

    def __init__(self) -> None:
        self.observation_space = spaces.Discrete(ROOMS + 1)
        self.action_space = spaces.Discrete(4)
        self.doors = np.random.randint(4, size=ROOMS)
        self.room = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.room = 0
        return 0, {}

    def step(self, action: Any) -> Step:
        reward = float(action == self.doors[self.room])
        self.room += 1
        return self.room, reward, self.room == ROOMS, False, {}


gym.register("LayoutAtInit-v0", f"{__name__}:LayoutAtInit")
