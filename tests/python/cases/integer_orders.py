from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]


class IntegerOrders(gym.Env[Any, Any]):
    """Order as many crates, 0 to 20, as each of two shops shows. A wrong crate costs 1."""

    def __init__(self) -> None:
        self.observation_space = spaces.Box(0, 20, (2,), np.int8)
        self.action_space = spaces.Box(0, 20, (2,), np.int8)
        self.wanted = np.zeros(2, np.int8)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.wanted = self.np_random.integers(21, size=2, dtype=np.int8)
        return self.wanted, {}

    def step(self, action: Any) -> Step:
        assert self.action_space.contains(action), action
        return self.wanted, -float(np.abs(action - self.wanted).sum()), True, False, {}


gym.register("IntegerOrders-v0", f"{__name__}:IntegerOrders")
