"""Runs exported models in ONNX Runtime. Reads a request as JSON and prints the reply as JSON."""

import json
import sys
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

Floats = NDArray[np.float32]

ENVIRONMENTS_AT_ONCE = 128
TYPES = {"tensor(uint8)": "uint8", "tensor(int64)": "int64", "tensor(float)": "float32", "tensor(bool)": "bool"}


def load(path: str) -> Any:
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


class Policy:
    """A model that has passed ONNX's checker and has the promised interface."""

    def __init__(self, path: str) -> None:
        self.runtime = load(path)
        inputs = {port.name: port for port in self.runtime.get_inputs()}
        action, *others = self.runtime.get_outputs()
        assert all(port.shape[0] == "batch" for port in [*inputs.values(), action])
        noise, state = inputs.pop("noise", None), inputs.pop("state", None)
        assert all(name in ("obs", "mask") or name.startswith("obs.") for name in inputs)
        assert "mask" not in inputs or inputs["mask"].type == "tensor(bool)"
        assert action.name == "action"
        assert (action.type, len(action.shape)) in [("tensor(int64)", 1), ("tensor(int64)", 2), ("tensor(float)", 2)]
        assert noise is None or (noise.type, noise.shape) == ("tensor(float)", action.shape)
        next_state = [(port.name, port.type, port.shape) for port in others]
        assert next_state == ([("next_state", "tensor(float)", state.shape)] if state else [])
        self.fields = list(inputs.values())
        self.sizes = [int(np.prod(port.shape[1:])) for port in self.fields]
        self.action_shape: list[int] = action.shape[1:]
        self.noise_size = int(np.prod(self.action_shape)) if noise else 0
        self.state_size: int = state.shape[1] if state else 0

    def __call__(self, observations: object, noise: Floats, state: Floats) -> tuple[NDArray[Any], Floats]:
        """The actions and the next state. Each argument has a row for each step, which is empty if it is not read."""
        assert noise.shape[1] == self.noise_size, "the noise's size is wrong"
        parts = np.split(np.asarray(observations).reshape(len(noise), -1), np.cumsum(self.sizes)[:-1], axis=1)
        inputs = {
            port.name: part.astype(TYPES[port.type]).reshape(len(part), *port.shape[1:])
            for port, part in zip(self.fields, parts)
        }
        if self.noise_size:
            inputs["noise"] = noise.reshape(len(noise), *self.action_shape)
        if self.state_size:
            inputs["state"] = state
        actions, *next_state = self.runtime.run(None, inputs)
        return actions, next_state[0] if next_state else state

    def start(self, episodes: int) -> Floats:
        return np.zeros((episodes, self.state_size), np.float32)


def floats(bits: NDArray[np.int64]) -> Floats:
    return bits.astype(np.uint32).view(np.float32)


def act(model: str, lines: str, are_indices: bool) -> str:
    """The kind of action, then an action for each line. Floats go both ways as their bits."""
    policy = Policy(model)
    rows = np.loadtxt(lines.splitlines(), np.int64, ndmin=2)
    end = 1 + sum(policy.sizes)
    batch, noise = rows[:, 1] if are_indices else floats(rows[:, 1:end]), floats(rows[:, end:])
    # Without a state, every step is an episode of its own.
    is_first = np.append(rows[:, 0] == 1 if policy.state_size else np.ones(len(rows), np.bool_), True)
    steps = np.flatnonzero(is_first[:-1])
    state = policy.start(len(steps))
    assert policy(batch[:1], noise[:1], state[:1])[0].shape == (1, *policy.action_shape)
    found: dict[int, NDArray[Any]] = {}
    while len(steps):
        chosen, state = policy(batch[steps], noise[steps], state)
        found.update(zip(steps.tolist(), chosen))
        goes_on = ~is_first[steps + 1]
        steps, state = steps[goes_on] + 1, state[goes_on]
    actions = np.array([found[step] for step in range(len(rows))])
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
        states = policy.start(episodes)
        while running:
            noise = rng.random((len(running), policy.noise_size), np.float32)
            space = envs[0].action_space
            actions, states[list(running)] = policy(list(running.values()), noise, states[list(running)])
            actions = actions.astype(space.dtype)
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
