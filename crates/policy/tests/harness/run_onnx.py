"""Runs exported models in ONNX Runtime. Reads a request as JSON and prints the reply as JSON."""

import json
import sys
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

ENVIRONMENTS_AT_ONCE = 128
TYPES = {"tensor(uint8)": np.uint8, "tensor(int64)": np.int64, "tensor(float)": np.float32}


def load(path: str) -> Any:
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


class Policy:
    """A model that has passed ONNX's checker and has the promised interface."""

    def __init__(self, path: str) -> None:
        self.runtime = load(path)
        (obs, *others), (action,) = self.runtime.get_inputs(), self.runtime.get_outputs()
        assert (obs.name, action.name) == ("obs", "action")
        assert obs.shape[0] == action.shape[0] == "batch"
        kinds = [("tensor(int64)", 1), ("tensor(float)", 2)]
        assert (obs.type, len(obs.shape)) in kinds
        assert (action.type, len(action.shape)) in [*kinds, ("tensor(int64)", 2)]
        noise = [(port.name, port.type, port.shape) for port in others]
        assert noise in ([], [("noise", "tensor(float)", action.shape)])
        self.reads_indices: bool = obs.type == "tensor(int64)"
        self.observation_size: int = 1 if self.reads_indices else obs.shape[1]
        self.action_shape: list[int] = action.shape[1:]
        self.noise_size = int(np.prod(self.action_shape)) if noise else 0

    def __call__(self, observations: object, noise: NDArray[np.float32]) -> NDArray[Any]:
        """Takes a row of noise for each observation, which is empty unless the model samples."""
        assert noise.shape[1] == self.noise_size, "the noise's size is wrong"
        batch = np.asarray(observations, np.int64 if self.reads_indices else np.float32)
        inputs = {"obs": batch if self.reads_indices else batch.reshape(len(batch), -1)}
        if self.noise_size:
            inputs["noise"] = noise.reshape(len(batch), *self.action_shape)
        return np.asarray(self.runtime.run(["action"], inputs)[0])


def floats(bits: NDArray[np.int64]) -> NDArray[np.float32]:
    return bits.astype(np.uint32).view(np.float32)


def act(model: str, lines: str) -> str:
    """The kind of action, then an action for each line. Floats go both ways as their bits."""
    policy = Policy(model)
    rows = np.loadtxt(lines.splitlines(), np.int64, ndmin=2)
    size = policy.observation_size
    batch = rows[:, 0] if policy.reads_indices else floats(rows[:, :size])
    noise = floats(rows[:, size:])
    actions = policy(batch, noise)
    assert policy(batch[:1], noise[:1]).shape == (1, *actions.shape[1:])
    if actions.ndim == 1:
        return "\n".join(["indices", *map(str, actions.tolist())])
    bits = actions.astype(np.float32).view(np.uint32)
    return "\n".join(["vectors", *(" ".join(map(str, row)) for row in bits.tolist())])


def feed(model: str, inputs: dict[str, Any]) -> dict[str, Any]:
    """The model's inputs, and its actions for the rows that each of them is given by name."""
    runtime = load(model)
    ports = runtime.get_inputs()
    arrays = {port.name: np.array(inputs[port.name], TYPES[port.type]).reshape(-1, *port.shape[1:]) for port in ports}
    action = runtime.run(["action"], arrays)[0]
    return {"inputs": [(port.name, port.type, port.shape) for port in ports], "action": action.tolist()}


def play(folder: str, model: str, env_id: str, episodes: int, seed: int) -> list[float]:
    """The return of each episode. Episode n starts from seed + n."""
    import gymnasium  # Only this mode needs it.

    sys.path.insert(0, folder)
    policy = Policy(model)
    # The seed alone would give the noise the same stream as the first episode.
    rng = np.random.default_rng([seed, 1])
    envs = [gymnasium.make(env_id) for _ in range(min(episodes, ENVIRONMENTS_AT_ONCE))]
    scores = [0.0] * episodes
    for first in range(0, episodes, ENVIRONMENTS_AT_ONCE):
        players = dict(zip(range(first, episodes), envs))
        running = {episode: env.reset(seed=seed + episode)[0] for episode, env in players.items()}
        while running:
            noise = rng.random((len(running), policy.noise_size), np.float32)
            space = envs[0].action_space
            actions = policy(list(running.values()), noise).astype(space.dtype)
            for episode, action in zip(list(running), actions.reshape(-1, *space.shape or ())):
                running[episode], reward, terminated, truncated, _ = players[episode].step(action)
                scores[episode] += float(reward)
                if terminated or truncated:
                    del running[episode]
    return scores


def main() -> None:
    request = json.load(sys.stdin)
    # An environment may print.
    with redirect_stdout(sys.stderr):
        if sys.argv[1] == "act":
            reply: object = [act(**job) for job in request]
        else:
            reply = play(**request) if sys.argv[1] == "play" else feed(**request)
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
