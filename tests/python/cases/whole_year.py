from typing import Any

import gymnasium as gym
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]
QUARTER_HOURS = 35_040


class WholeYear(gym.Env[Any, Any]):
    """A year of quarter hours that ends by itself. Each costs 1 with heating and 2 without."""

    def __init__(self) -> None:
        self.observation_space = spaces.Discrete(1)
        self.action_space = spaces.Discrete(2)
        self.time = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.time = 0
        return 0, {}

    def step(self, action: Any) -> Step:
        self.time += 1
        return 0, float(action - 2), self.time == QUARTER_HOURS, False, {}


gym.register("WholeYear-v0", f"{__name__}:WholeYear")
