from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]


class LargeBalance(gym.Env[Any, Any]):
    """Buy (above 1.5) on a positive signal, else sell, for 1. A cash balance sits beside the signal."""

    def __init__(self, balance: float, discrete: bool) -> None:
        self.observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
        self.action_space = (
            spaces.Discrete(2) if discrete else spaces.Box(0.0, 3.0, (1,), np.float32)
        )
        self.balance, self.discrete, self.signal = balance, discrete, 0.0

    def draw(self) -> Any:
        self.signal = self.np_random.choice([-1.0, 1.0])
        return np.array([self.signal, self.balance * self.np_random.uniform(0.9, 1.1)])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self.draw(), {}

    def step(self, action: Any) -> Step:
        buys = action == 1 if self.discrete else action[0] > 1.5
        reward = float(buys == (self.signal > 0))
        return self.draw(), reward, False, False, {}


for size, balance in {"Large": 100_000.0, "Small": 1.0}.items():
    for kind, discrete in {"Box": False, "Discrete": True}.items():
        arguments = {"balance": balance, "discrete": discrete}
        gym.register(
            f"{size}{kind}-v0", f"{__name__}:LargeBalance", max_episode_steps=10, kwargs=arguments
        )
