"""Record from the real Gymnasium what gymnasium.rs holds the environments to.

Usage: python record_gymnasium.py FOLDER
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

Controller = Callable[[Any], int]


def balance_at(position: float) -> Controller:
    """Keep the pole up while steering for `position`, which may lie off the track."""
    gains = np.array([0.03, 0.1, 1.0, 0.3])
    return lambda seen: int(gains @ (seen - [position, 0, 0, 0]) > 0)


def cartpole_episode(env: Any, seed: int, controller: Controller) -> dict[str, Any]:
    seen, _ = env.reset(seed=seed)
    episode = {"start": env.unwrapped.state.tolist(), "steps": []}
    terminated = truncated = False
    while not (terminated or truncated):
        action = controller(seen)
        seen, reward, terminated, truncated, _ = env.step(action)
        episode["steps"].append([action, env.unwrapped.state.tolist(), reward, terminated, truncated])
    return episode


def cartpole() -> dict[str, Any]:
    env: Any = gymnasium.make("CartPole-v1")
    coin = np.random.default_rng(0)
    controllers: list[Controller] = [lambda _: 0, lambda _: 1]
    controllers += [balance_at(position) for position in (0.0, -4.0, 4.0)]
    controllers += [lambda _: int(coin.integers(2))] * 10
    starts = np.array([env.reset(seed=seed)[0] for seed in range(10_000)])
    return {
        "actions": int(env.action_space.n),
        "high": [str(bound) for bound in env.observation_space.high],
        "low": [str(bound) for bound in env.observation_space.low],
        "step_limit": env.spec.max_episode_steps,
        "start_range": [float(starts.min()), float(starts.max())],
        "episodes": [cartpole_episode(env, seed, controller) for seed, controller in enumerate(controllers)],
    }


def frozen_lake(env_id: str, slippery: bool) -> dict[str, Any]:
    env: Any = gymnasium.make(env_id, is_slippery=slippery)
    table = env.unwrapped.P
    return {
        "id": env_id,
        "slippery": slippery,
        "step_limit": env.spec.max_episode_steps,
        "start": env.reset(seed=0)[0],
        "table": [[table[cell][action] for action in sorted(table[cell])] for cell in sorted(table)],
    }


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    lakes = [frozen_lake(name, ice) for name in ("FrozenLake-v1", "FrozenLake8x8-v1") for ice in (True, False)]
    for name, data in {"cartpole": cartpole(), "frozen_lake": lakes}.items():
        text = json.dumps({"gymnasium": gymnasium.__version__, "data": data}, separators=(",", ":"))
        Path(sys.argv[1], f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
