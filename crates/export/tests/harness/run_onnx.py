"""Runs exported models in ONNX Runtime. Reads a request as JSON and prints the reply as JSON."""

import json
import sys
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

ENVIRONMENTS_AT_ONCE = 128


class Policy:
    """A model that has passed ONNX's checker and has the promised interface."""

    def __init__(self, path: str) -> None:
        onnx.checker.check_model(path, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.runtime = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        (obs,), (action,) = self.runtime.get_inputs(), self.runtime.get_outputs()
        assert (obs.name, action.name) == ("obs", "action")
        for port in (obs, action):
            assert port.shape[0] == "batch"
            assert (port.type, len(port.shape)) in [("tensor(int64)", 1), ("tensor(float)", 2)]
        self.reads_indices: bool = obs.type == "tensor(int64)"

    def __call__(self, observations: object) -> NDArray[Any]:
        batch = np.asarray(observations, np.int64 if self.reads_indices else np.float32)
        return np.asarray(self.runtime.run(["action"], {"obs": batch})[0])


def act(model: str, observations: str) -> str:
    """The kind of action, then an action for each line. Floats go both ways as their bits."""
    policy = Policy(model)
    rows = np.loadtxt(observations.splitlines(), np.int64, ndmin=2)
    batch = rows[:, 0] if policy.reads_indices else rows.astype(np.uint32).view(np.float32)
    actions = policy(batch)
    assert policy(batch[:1]).shape == (1, *actions.shape[1:])
    if actions.ndim == 1:
        return "\n".join(["indices", *map(str, actions.tolist())])
    lines = (" ".join(map(str, row)) for row in actions.view(np.uint32).tolist())
    return "\n".join(["vectors", *lines])


def play(model: str, env_id: str, episodes: int, seed: int) -> list[float]:
    """The return of each episode. Episode n starts from seed + n."""
    import gymnasium  # Only this mode needs it.

    policy = Policy(model)
    envs = [gymnasium.make(env_id) for _ in range(min(episodes, ENVIRONMENTS_AT_ONCE))]
    scores = [0.0] * episodes
    for first in range(0, episodes, ENVIRONMENTS_AT_ONCE):
        players = dict(zip(range(first, episodes), envs))
        running = {episode: env.reset(seed=seed + episode)[0] for episode, env in players.items()}
        while running:
            for episode, action in zip(list(running), policy(list(running.values()))):
                running[episode], reward, terminated, truncated, _ = players[episode].step(action)
                scores[episode] += float(reward)
                if terminated or truncated:
                    del running[episode]
    return scores


def main() -> None:
    request = json.load(sys.stdin)
    reply = play(**request) if sys.argv[1] == "play" else [act(**job) for job in request]
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
