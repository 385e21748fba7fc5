"""Time one peer library on one of the larger workloads; print one JSON line.

    taskset -c 0 python time_large.py torch pqn-pixels

`seconds` is training alone: no imports and no JIT compilation. Needs requirements.txt.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("JAX_PLATFORMS", "cpu")


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def torch_pixels() -> float:
    """The network and schedule of `pqn-pixels` with no game at all: the least that a PyTorch library can take."""
    import torch
    from torch import nn

    torch.set_num_threads(1)
    conv = nn.Conv2d(4, 16, 3).to(memory_format=torch.channels_last)
    rest = nn.Sequential(
        nn.LayerNorm(16), nn.ReLU(), nn.Flatten(), nn.Linear(1_024, 128), nn.LayerNorm(128), nn.ReLU(), nn.Linear(128, 3)
    )
    optimiser = torch.optim.Adam([*conv.parameters(), *rest.parameters()], 5e-4, fused=True)
    seen = (torch.rand(4_096, 10, 10, 4) < 0.08).float()
    actions, targets = torch.randint(3, (4_096, 1)), torch.rand(4_096, 1)

    def values(grids: Any) -> Any:
        return rest(conv(grids.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))

    def train(rollouts: int) -> None:
        for _ in range(rollouts):
            with torch.no_grad():
                for grids in seen.split(128):
                    values(grids).argmax(1)
            for rows in [*torch.randperm(4_096).split(128), *torch.randperm(4_096).split(128)]:
                optimiser.zero_grad()
                nn.functional.mse_loss(values(seen[rows]).gather(1, actions[rows]), targets[rows]).backward()
                optimiser.step()

    train(1)
    return timed(lambda: train(50))


def simulator_alone(name: str, steps: int) -> float:
    """A plain Python loop with actions drawn beforehand: the least that any learner can take."""
    import gymnasium

    env = gymnasium.make(name)
    env.reset(seed=0)
    actions = [env.action_space.sample() for _ in range(1_000)]

    def play() -> None:
        for step in range(steps):
            if any(env.step(actions[step % 1_000])[2:4]):
                env.reset()

    return timed(play)


def baselines(library: str, workload: str) -> float:
    """Stable-Baselines3 with its contrib package, or SBX, its JAX port."""
    import torch
    from stable_baselines3.common.env_util import make_vec_env

    torch.set_num_threads(1)
    lib = __import__("sbx" if library == "sbx" else "stable_baselines3")
    if workload == "ppo-hopper":
        model, warm, steps = lib.PPO("MlpPolicy", make_vec_env("Hopper-v5", 8), n_steps=256, seed=0), 2_048, 51_200
    elif workload == "sac-cheetah":
        model, warm, steps = lib.SAC("MlpPolicy", "HalfCheetah-v5", learning_starts=300, seed=0), 400, 2_000
    elif (library, workload) == ("sb3", "ppo-memory"):
        from sb3_contrib import RecurrentPPO

        model = RecurrentPPO(
            "MlpLstmPolicy", make_vec_env("CartPole-v1", 32), n_steps=64, batch_size=512, n_epochs=4, seed=0,
            policy_kwargs={"lstm_hidden_size": 64, "net_arch": [64]},
        )
        warm, steps = 2_048, 51_200
    elif (library, workload) == ("sb3", "dqn-screen"):
        from screen import Screen

        model = lib.DQN("CnnPolicy", Screen(), buffer_size=5_000, learning_starts=100, seed=0)
        warm, steps = 120, 2_000
    else:
        sys.exit(f"{library} has no workload {workload}")
    model.learn(warm)
    return timed(lambda: model.learn(steps, reset_num_timesteps=False))


def main() -> None:
    match sys.argv[1:]:
        case ["torch", "pqn-pixels"]:
            seconds = torch_pixels()
        case ["simulator", "ppo-hopper"]:
            seconds = simulator_alone("Hopper-v5", 51_200)
        case [("sb3" | "sbx") as library, workload]:
            seconds = baselines(library, workload)
        case _:
            sys.exit("usage: time_large.py sb3|sbx|torch|simulator WORKLOAD")
    print(json.dumps({"peer": sys.argv[1], "workload": sys.argv[2], "seconds": round(seconds, 3)}))


if __name__ == "__main__":
    main()
