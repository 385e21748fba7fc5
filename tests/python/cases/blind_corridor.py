from typing import Any

import gymnasium as gym
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]


class BlindCorridor(gym.Env[Any, Any]):
    """Three cells that look alike before the exit. The middle one swaps left and right."""

    def __init__(self) -> None:
        self.observation_space = spaces.Discrete(1)
        self.action_space = spaces.Discrete(2)
        self.cell = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.cell = 0
        return 0, {}

    def step(self, action: Any) -> Step:
        forward = bool(action) != (self.cell == 1)
        self.cell = max(self.cell + (1 if forward else -1), 0)
        return 0, -1.0, self.cell == 3, False, {}


gym.register("BlindCorridor-v0", f"{__name__}:BlindCorridor", max_episode_steps=100)
