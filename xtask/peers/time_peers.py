#!/usr/bin/env python3
"""Time one peer library on one speed workload; print one JSON line.

    taskset -c 0 python time_peers.py rejax dqn-64

`seconds` is training alone: no imports and no JIT compilation. `cold_seconds` adds
compilation, which a user of a JAX library pays at every start. Needs requirements.txt.
"""

import json
import os
import sys
import time
from typing import Any

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("JAX_PLATFORMS", "cpu")

DQN = {  # hidden width, batch, env steps
    "dqn-64": (64, 64, 21_000),
    "dqn-128": (128, 32, 21_000),
    "dqn-256": (256, 64, 11_000),
}


def baselines(library: str, workload: str) -> tuple[float, float]:
    """Stable-Baselines3, or SBX, its JAX port with the same interface."""
    from stable_baselines3.common.env_util import make_vec_env

    if library == "sbx":
        import flax.linen
        import sbx as lib

        relu = flax.linen.relu
    else:
        import stable_baselines3 as lib
        import torch

        torch.set_num_threads(1)
        relu = torch.nn.ReLU

    small = {"net_arch": [64, 64], "activation_fn": relu}
    if workload in DQN:
        width, batch, steps = DQN[workload]
        model = lib.DQN(
            "MlpPolicy", "CartPole-v1", learning_rate=1e-3, batch_size=batch, buffer_size=10_000,
            learning_starts=1_000, train_freq=1, target_update_interval=100, seed=0,
            policy_kwargs={"net_arch": [width, width]},
        )
    elif workload == "ppo-pendulum":
        steps = 303_104
        model = lib.PPO(
            "MlpPolicy", make_vec_env("Pendulum-v1", 4), n_steps=1_024, batch_size=256, n_epochs=2,
            gamma=0.9, learning_rate=1e-3, seed=0, policy_kwargs=small,
        )
    elif workload == "sac-pendulum":
        steps = 10_000
        model = lib.SAC(
            "MlpPolicy", "Pendulum-v1", batch_size=100, learning_starts=100, learning_rate=1e-3,
            seed=0, policy_kwargs=small,
        )
    else:
        sys.exit(f"{library} has no workload {workload}")

    start = time.perf_counter()
    if library == "sbx":  # a first short run compiles
        model.learn(1_100)
    warm = time.perf_counter()
    model.learn(steps)
    end = time.perf_counter()
    return end - warm, end - start


def rejax_(workload: str, seeds: int) -> tuple[float, float]:
    """rejax: environment and learner compiled together into one XLA program."""
    import jax
    import rejax
    from rejax.networks import DiscreteQNetwork, EpsilonGreedyPolicy

    def create(algo: Any, env: str, steps: int, **settings: Any) -> Any:
        return algo.create(
            env=env, total_timesteps=steps, eval_freq=steps, skip_initial_evaluation=True,
            learning_rate=1e-3, agent_kwargs={"activation": "relu"}, **settings,
        ).replace(eval_callback=lambda *_: ())

    if workload in DQN:
        width, batch, steps = DQN[workload]
        network = EpsilonGreedyPolicy(DiscreteQNetwork)(
            hidden_layer_sizes=(width, width), action_dim=2, activation=jax.nn.relu
        )
        algo = create(
            rejax.DQN, "CartPole-v1", steps, num_envs=1, batch_size=batch, buffer_size=10_000,
            fill_buffer=1_000, target_update_freq=100, polyak=0.0, ddqn=False,
        ).replace(agent=network)
    elif workload == "ppo-pendulum":
        algo = create(
            rejax.PPO, "Pendulum-v1", 303_104, num_envs=4, num_steps=1_024, num_minibatches=16,
            num_epochs=2, gamma=0.9, ent_coef=0.0, normalize_observations=True,
        )
    elif workload == "sac-pendulum":
        algo = create(
            rejax.SAC, "Pendulum-v1", 10_000, num_envs=1, batch_size=100, buffer_size=10_000,
            fill_buffer=100,
        )
    else:
        sys.exit(f"rejax has no workload {workload}")

    key = jax.random.PRNGKey(0)
    train, keys = (algo.train, key) if seeds == 1 else (jax.vmap(algo.train), jax.random.split(key, seeds))
    start = time.perf_counter()
    compiled = jax.jit(train).lower(keys).compile()
    warm = time.perf_counter()
    jax.block_until_ready(compiled(keys))
    end = time.perf_counter()
    return end - warm, end - start


def q_table() -> tuple[float, float]:
    """Gymnasium and NumPy, as a course would write it."""
    import gymnasium
    import numpy as np

    env, rng, table = gymnasium.make("FrozenLake-v1"), np.random.default_rng(0), np.zeros((16, 4))
    env.reset(seed=0)
    start = time.perf_counter()
    for episode in range(50_000):
        state, _ = env.reset()
        for _ in range(99):
            action = int((table[state] + rng.standard_normal(4) / (episode + 1)).argmax())
            after, reward, ended, _, _ = env.step(action)
            table[state, action] += 0.85 * (reward + 0.99 * table[after].max() - table[state, action])
            state = after
            if ended:
                break
    seconds = time.perf_counter() - start
    return seconds, seconds


def main() -> None:
    if len(sys.argv) not in (3, 4) or sys.argv[1] not in ("sb3", "sbx", "rejax", "gymnasium"):
        sys.exit("usage: time_peers.py sb3|sbx|rejax|gymnasium WORKLOAD [SEEDS, rejax only]")
    library, workload = sys.argv[1:3]
    seeds = int(sys.argv[3]) if len(sys.argv) == 4 and library == "rejax" else 1
    if library == "gymnasium":
        warm, cold = q_table()
    elif library == "rejax":
        warm, cold = rejax_(workload, seeds)
    else:
        warm, cold = baselines(library, workload)
    print(json.dumps({
        "peer": library, "workload": workload, "seeds": seeds,
        "seconds": round(warm, 3), "cold_seconds": round(cold, 3),
    }))


if __name__ == "__main__":
    main()
