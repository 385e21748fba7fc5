from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]


class DictGrid(gym.Env[Any, Any]):
    """Walk to a flag on a line of five cells, for 1. The observation names both places."""

    def __init__(self) -> None:
        place = spaces.Box(0, 4, (1,), np.int64)
        self.observation_space = spaces.Dict({"walker": place, "flag": place})
        self.action_space = spaces.Discrete(2)
        self.walker, self.flag = 0, 0

    def observe(self) -> Any:
        return {"walker": np.array([self.walker]), "flag": np.array([self.flag])}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.walker, self.flag = (int(cell) for cell in self.np_random.permutation(5)[:2])
        return self.observe(), {}

    def step(self, action: Any) -> Step:
        self.walker = min(max(self.walker + (1 if action else -1), 0), 4)
        arrived = self.walker == self.flag
        return self.observe(), float(arrived), arrived, False, {}


gym.register("DictGrid-v0", f"{__name__}:DictGrid", max_episode_steps=4)
