from typing import Any

import gymnasium as gym
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]
GOAL = 10
SIMULATOR = {"position": 0}


class OneSimulator(gym.Env[Any, Any]):
    """A robot ten steps from its goal, in a simulator that the process has only one of."""

    def __init__(self) -> None:
        self.observation_space = spaces.Discrete(GOAL + 1)
        self.action_space = spaces.Discrete(2)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        SIMULATOR["position"] = 0
        return 0, {}

    def step(self, action: Any) -> Step:
        position = min(max(SIMULATOR["position"] + (1 if action else -1), 0), GOAL)
        SIMULATOR["position"] = position
        return position, -1.0, position == GOAL, False, {}


gym.register("OneSimulator-v0", f"{__name__}:OneSimulator", max_episode_steps=50)
