"""Record from the real Gymnasium what gymnasium.rs and classics.rs hold the environments to.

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


def tabular(env_id: str) -> dict[str, Any]:
    env: Any = gymnasium.make(env_id)
    table = env.unwrapped.P
    return {
        "step_limit": env.spec.max_episode_steps,
        "starts": {state: chance for state, chance in enumerate(env.unwrapped.initial_state_distrib) if chance},
        "table": [
            [[int(part) for part in only[1:]] for (only,) in (table[state][action] for action in sorted(table[state]))]
            for state in sorted(table)
        ],
    }


def space(of: Any) -> Any:
    return int(of.n) if isinstance(of, gymnasium.spaces.Discrete) else [of.low.tolist(), of.high.tolist()]


def play(env: Any, start: Any, push: Callable[[Any], float], most_steps: int) -> dict[str, Any]:
    """Play from `start`. `push` gives -1 to 1 for the range of actions; beyond that is out of range."""
    env.reset(seed=0)
    state = env.unwrapped.state = np.array(start, dtype=np.float64)
    actions: list[float] = []
    score = 0.0
    terminated = truncated = False
    while not (terminated or truncated) and len(actions) < most_steps:
        if isinstance(env.action_space, gymnasium.spaces.Discrete):
            action = np.clip(round(push(state)), -1, 1) + 1
        else:
            action = env.action_space.high * np.float32(push(state))
        seen, reward, terminated, truncated, _ = env.step(action)
        state = np.array(env.unwrapped.state, dtype=np.float64)
        actions.append(action.item())
        score += float(reward)
    return {
        "start": [float(part) for part in start],
        "actions": actions,
        "end": state.tolist(),
        "observation": seen.tolist(),
        "score": score,
        "terminated": bool(terminated),
        "truncated": bool(truncated),
    }


def physical(env_id: str, low: list[float], high: list[float], edges: list[list[float]]) -> dict[str, Any]:
    """Whole episodes, and a few random steps from each of `edges` and from all over `low` to `high`."""
    env: Any = gymnasium.make(env_id)
    dice = np.random.default_rng(0)

    def start(seed: int) -> Any:
        env.reset(seed=seed)
        return env.unwrapped.state

    def pump(state: Any) -> float:
        return 1.0 if state[-1] > 0 else -1.0

    limit = env.spec.max_episode_steps
    plays = [play(env, start(0), pump, limit), play(env, start(1), lambda _: 0.0, limit)]
    anywhere = edges + dice.uniform(low, high, (40, len(low))).round(3).tolist()
    for index, state in enumerate(anywhere):
        plays.append(play(env, state, lambda _: dice.uniform(-1.5, 1.5), 1 + index % 3))
    starts = np.array([start(seed) for seed in range(10_000)])
    return {
        "observations": space(env.observation_space),
        "actions": space(env.action_space),
        "step_limit": limit,
        "start_ranges": np.stack([starts.min(axis=0), starts.max(axis=0)], axis=1).tolist(),
        "plays": plays,
    }


def classics() -> dict[str, Any]:
    # Into each wall, over each speed limit, and past the flag but rolling back.
    valley_edges = [[-1.19, -0.05], [0.59, 0.05], [-0.9, 0.07], [-0.1, -0.07], [0.58, -0.01], [0.43, 0.04]]
    valley = ([-1.2, -0.07], [0.6, 0.07], valley_edges)
    return {
        "acrobot": physical("Acrobot-v1", [-3.1, -3.1, -12, -28], [3.1, 3.1, 12, 28], []),
        "mountain_car": physical("MountainCar-v0", *valley),
        "mountain_car_continuous": physical("MountainCarContinuous-v0", *valley),
        "pendulum": physical("Pendulum-v1", [-20, -8], [20, 8], [[1.5, 7.9], [-1.5, -7.9]]),
        "cliff_walking": tabular("CliffWalking-v1"),
        "taxi": tabular("Taxi-v4"),
    }


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    lakes = [frozen_lake(name, ice) for name in ("FrozenLake-v1", "FrozenLake8x8-v1") for ice in (True, False)]
    for name, data in {"cartpole": cartpole(), "frozen_lake": lakes, **classics()}.items():
        text = json.dumps({"gymnasium": gymnasium.__version__, "data": data}, separators=(",", ":"))
        Path(sys.argv[1], f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
