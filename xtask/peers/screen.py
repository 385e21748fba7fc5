"""Atari's observations and actions with no emulator, so that only the learner is timed."""

from typing import Any

import gymnasium
import numpy as np

Base: Any = gymnasium.Env


class Screen(Base):  # type: ignore[misc]
    observation_space = gymnasium.spaces.Box(0, 255, (4, 84, 84), np.uint8)
    action_space = gymnasium.spaces.Discrete(6)
    frames = np.random.default_rng(0).integers(0, 256, (64, 4, 84, 84), np.uint8)

    def reset(self, **_: Any) -> Any:
        self.steps = 0
        return self.frames[0], {}

    def step(self, action: int) -> Any:
        self.steps += 1
        return self.frames[self.steps % 64], float(action == self.steps % 6), self.steps == 500, False, {}
