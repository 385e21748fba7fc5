from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]
DAYS, HOURS = 10, 4


class WalkingDays(gym.Env[Any, Any]):
    """Each reset moves on a day. Selling pays 1 an hour on the first day, 10 on the tenth."""

    def __init__(self) -> None:
        self.observation_space = spaces.Box(0.0, 1.0, (2,), np.float32)
        self.action_space = spaces.Discrete(2)
        self.day, self.hour = -1, 0

    def observe(self) -> Any:
        return np.array([self.day / DAYS, self.hour / HOURS], np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.day, self.hour = (self.day + 1) % DAYS, 0
        return self.observe(), {}

    def step(self, action: Any) -> Step:
        self.hour += 1
        return self.observe(), float(action * (self.day + 1)), self.hour == HOURS, False, {}


gym.register("WalkingDays-v0", f"{__name__}:WalkingDays")
