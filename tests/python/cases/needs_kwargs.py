from typing import Any

import gymnasium as gym
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]


class NeedsKwargs(gym.Env[Any, Any]):
    """Three arms, of which the constructor's argument names the one that pays 1."""

    def __init__(self, best: int) -> None:
        self.observation_space = spaces.Discrete(1)
        self.action_space = spaces.Discrete(3)
        self.best = best

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return 0, {}

    def step(self, action: Any) -> Step:
        return 0, float(action == self.best), True, False, {}


gym.register("NeedsKwargs-v0", f"{__name__}:NeedsKwargs")
