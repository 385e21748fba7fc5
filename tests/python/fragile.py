"""A user's own Gymnasium environment, which prints, and which fails while a file named `broken` exists."""

from pathlib import Path
from typing import Any

import gymnasium
from gymnasium import spaces


class Fragile(gymnasium.Env):  # type: ignore[misc,type-arg,unused-ignore]
    """Pays for naming the first part of the observation."""

    observation_space = spaces.Tuple((spaces.Discrete(2), spaces.Discrete(3)))
    action_space = spaces.Discrete(2, start=1)
    steps = 0
    answer = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        print("a new episode")
        return self.ask(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        Fragile.steps += 1
        if Fragile.steps > 333 and Path("broken").exists():
            raise RuntimeError("the belt snapped")
        reward = float(action == self.answer + 1)
        return self.ask(), reward, False, False, {}

    def ask(self) -> tuple[int, int]:
        self.answer = int(self.np_random.integers(2))
        return self.answer, int(self.np_random.integers(3))


gymnasium.register("Fragile-v0", entry_point="fragile:Fragile", max_episode_steps=10)
