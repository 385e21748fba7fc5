"""The Python end of Bellows' link to Gymnasium. child.rs starts it and describes the frames."""

import atexit
import json
import math
import operator
import os
import random
import select
import signal
import struct
import sys
import time
import traceback
from typing import Any, BinaryIO

GREETING = b"\nbellows link\n"
REQUEST = struct.Struct("<BIQ")
REPLY = struct.Struct("<BdI")
INDEX = struct.Struct("<Q")
RESET, STEP = range(2)
RUNNING, TERMINATED, TRUNCATED, FAILED = range(4)
SECONDS_TO_CLOSE = 1.0


class LinkError(Exception):
    """A fault whose message says it all, with no need of a traceback."""


class Indices:
    """A Discrete space, or a Tuple or MultiDiscrete of several, numbered from 0 with the last part fastest."""

    payload_size = 0

    def __init__(self, space: Any, starts: Any, counts: Any, single: bool = False) -> None:
        self.space, self.single = space, single
        self.starts = [int(start) for start in starts]
        self.counts = [int(count) for count in counts]

    def describe(self) -> Any:
        count = math.prod(self.counts)
        if count > sys.maxsize:
            raise LinkError(f"the space {self.space} has too many values to number")
        return count

    def encode(self, observation: Any) -> bytes:
        parts = (observation,) if self.single else getattr(observation, "flat", observation)
        index = 0
        try:
            for part, start, count in zip(parts, self.starts, self.counts, strict=True):
                digit = operator.index(part) - start
                if not 0 <= digit < count:
                    raise ValueError
                index = index * count + digit
        except (TypeError, ValueError):
            raise LinkError(f"the observation {observation!r} is not in the space {self.space}") from None
        return INDEX.pack(index)

    def decode(self, index: int, _: bytes) -> Any:
        return self.starts[0] + index


class Numbers:
    """A Box space, flattened to float32."""

    def __init__(self, space: Any, numpy: Any) -> None:
        self.space, self.shape, self.numpy = space, space.shape, numpy
        self.wire = numpy.dtype("<f4")
        self.payload_size = self.wire.itemsize * space.low.size

    def describe(self) -> Any:
        # As bits, since JSON has no infinity.
        return [bound.astype(self.wire).ravel().view("<u4").tolist() for bound in (self.space.low, self.space.high)]

    def encode(self, observation: Any) -> bytes:
        array = self.numpy.asarray(observation, self.wire)
        if array.shape != self.shape:
            raise LinkError(f"the observation has the shape {array.shape}, but its space has {self.shape}")
        encoded: bytes = array.tobytes()
        return encoded

    def decode(self, _: int, payload: bytes) -> Any:
        action = self.numpy.ndarray(self.shape, self.wire, bytearray(payload))
        space = self.space
        if space.dtype == self.wire:
            return action
        if space.dtype.kind != "f":
            action = action.round()
        # A bound that was rounded to float32 may lie just outside the true one.
        return self.numpy.asarray(action.astype(float).clip(space.low, space.high), space.dtype)


class Server:
    """Numbered copies of one environment, each made at its first reset."""

    def __init__(self, env_id: str, step_limit: int) -> None:
        try:
            import gymnasium
            import numpy
        except ModuleNotFoundError as error:
            raise LinkError(
                f"{sys.executable} has no module {error.name!r}; install Gymnasium with "
                f"`{sys.executable} -m pip install gymnasium`, or set BELLOWS_PYTHON to a Python that has it"
            ) from None
        # Only now, so that a file of the user's cannot hide a module that Gymnasium imports.
        sys.path.insert(0, os.getcwd())
        self.gymnasium, self.numpy = gymnasium, numpy
        self.env_id, self.step_limit = env_id, step_limit
        first = self.make()
        self.copies = {0: first}
        self.observations = self.observation_codec(first.observation_space)
        self.actions = self.action_codec(first.action_space)

    def make(self) -> Any:
        try:
            return self.gymnasium.make(self.env_id, max_episode_steps=self.step_limit or None, disable_env_checker=True)
        except (self.gymnasium.error.UnregisteredEnv, self.gymnasium.error.DependencyNotInstalled) as error:
            raise LinkError(str(error)) from None

    def observation_codec(self, space: Any) -> Any:
        kinds = self.gymnasium.spaces
        if isinstance(space, (kinds.Box, kinds.Discrete)):
            return self.action_codec(space)
        if isinstance(space, kinds.MultiDiscrete):
            return Indices(space, space.start.flat, space.nvec.flat)
        if isinstance(space, kinds.Tuple):
            parts = [part for part in space.spaces if isinstance(part, kinds.Discrete)]
            if len(parts) == len(space.spaces):
                return Indices(space, [part.start for part in parts], [part.n for part in parts])
        raise LinkError(
            f"the observation space {space} is not supported; it must be a Box, a Discrete, "
            "a MultiDiscrete or a Tuple of Discrete"
        )

    def action_codec(self, space: Any) -> Any:
        if isinstance(space, self.gymnasium.spaces.Box):
            return Numbers(space, self.numpy)
        if isinstance(space, self.gymnasium.spaces.Discrete):
            return Indices(space, [space.start], [space.n], single=True)
        raise LinkError(f"the action space {space} is not supported; it must be a Box or a Discrete")

    def describe(self) -> bytes:
        spaces = [self.observations.describe(), self.actions.describe()]
        shifted = any(any(getattr(space, "starts", ())) for space in (self.observations, self.actions))
        return frame(RUNNING, 0.0, json.dumps([*spaces, self.copies[0].spec.max_episode_steps, shifted]).encode())

    def reset(self, slot: int, seed: int) -> bytes:
        # Many home-made environments draw from the global generators.
        random.seed(seed)
        self.numpy.random.seed(seed)
        if slot not in self.copies:
            self.copies[slot] = self.make()
        result = self.copies[slot].reset(seed=seed)
        if not (isinstance(result, tuple) and len(result) == 2):
            raise LinkError(f"it must return (observation, info), but returned {result!r}")
        return frame(RUNNING, 0.0, self.observations.encode(result[0]))

    def step(self, slot: int, index: int, payload: bytes) -> bytes:
        observation, reward, terminated, truncated, _ = self.copies[slot].step(self.actions.decode(index, payload))
        status = TERMINATED if terminated else TRUNCATED if truncated else RUNNING
        if isinstance(reward, self.numpy.ndarray):
            reward = reward.item()
        return frame(status, float(reward), self.observations.encode(observation))

    def serve(self, requests: BinaryIO, replies: BinaryIO) -> None:
        while header := requests.read(REQUEST.size):
            operation, slot, number = REQUEST.unpack(header)
            try:
                if operation == STEP:
                    reply = self.step(slot, number, requests.read(self.actions.payload_size))
                else:
                    reply = self.reset(slot, number)
            except BaseException as error:  # noqa: BLE001
                reply = failure(error)
            replies.write(reply)
            replies.flush()
        for copy in self.copies.values():
            copy.close()


def frame(status: int, reward: float, payload: bytes) -> bytes:
    return REPLY.pack(status, reward, len(payload)) + payload


def failure(error: BaseException) -> bytes:
    text = str(error)[:1000]
    if not isinstance(error, LinkError):
        text = f"{type(error).__name__}: {text}" if text else type(error).__name__
        # Gymnasium raises some errors anew, far from where they began.
        origin = error.__cause__ or error
        places = [place for place in traceback.extract_tb(origin.__traceback__) if not place.filename.startswith("<")]
        if places:
            text += f" ({places[-1].filename}, line {places[-1].lineno}, in {places[-1].name})"
    return frame(FAILED, 0.0, text.encode(errors="replace"))


def take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Move the link off standard input and output, where an environment might read or print."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def start_watchdog(requests: BinaryIO) -> None:
    """End our whole process group once Bellows or this process has gone.

    A thread would not do: an environment that is stuck in C code may hold the interpreter's lock.
    """
    server = os.getpid()
    watchdog = os.fork()
    if watchdog == 0:
        hangup = select.poll()
        hangup.register(requests, select.POLLHUP)
        while os.getppid() == server and not hangup.poll(100):
            pass
        deadline = time.monotonic() + SECONDS_TO_CLOSE
        while os.getppid() == server and time.monotonic() < deadline:
            time.sleep(0.01)
        os.killpg(0, signal.SIGKILL)

    @atexit.register
    def dismiss_the_group() -> None:
        if os.getpid() == server:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            os.killpg(0, signal.SIGTERM)
            os.kill(watchdog, signal.SIGKILL)
            os.waitpid(watchdog, 0)


def main() -> None:
    env_id, step_limit = sys.argv[1:]
    # An environment may parse the command line as it is imported.
    del sys.argv[1:]
    requests, replies = take_pipes()
    if sys.platform != "win32":
        start_watchdog(requests)
    try:
        server = Server(env_id, int(step_limit))
        description = server.describe()
    except BaseException as error:  # noqa: BLE001
        replies.write(GREETING + failure(error))
        replies.flush()
        return
    replies.write(GREETING + description)
    replies.flush()
    server.serve(requests, replies)


if __name__ == "__main__":
    main()
