from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]
SIDE = 10
MOVES = [(0, 1), (1, 0), (0, -1), (-1, 0)]
WALLS = {(row, 2) for row in range(1, SIDE)}


class IntegerMaze(gym.Env[Any, Any]):
    """From (9, 0) to (9, 9), through a wall's only gap at (0, 2). Each step costs 1."""

    def __init__(self, numbered: bool = False) -> None:
        box = spaces.Box(0, SIDE - 1, (2,), np.int64)
        self.observation_space = spaces.MultiDiscrete([SIDE, SIDE]) if numbered else box
        self.action_space = spaces.Discrete(4)
        self.cell = (SIDE - 1, 0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.cell = (SIDE - 1, 0)
        return np.array(self.cell), {}

    def step(self, action: Any) -> Step:
        cell = (self.cell[0] + MOVES[action][0], self.cell[1] + MOVES[action][1])
        if min(cell) >= 0 and max(cell) < SIDE and cell not in WALLS:
            self.cell = cell
        return np.array(self.cell), -1.0, self.cell == (SIDE - 1, SIDE - 1), False, {}


gym.register("IntegerMaze-v0", f"{__name__}:IntegerMaze", max_episode_steps=200)
gym.register(
    "NumberedMaze-v0", f"{__name__}:IntegerMaze", max_episode_steps=200, kwargs={"numbered": True}
)
