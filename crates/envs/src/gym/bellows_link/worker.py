"""Copies of one environment, and the requests that Bellows makes of them."""

from __future__ import annotations

import json
import math
import os
import signal
import struct
import sys
import time
import traceback
from collections.abc import Iterator
from typing import Any

import numpy as np

from bellows_link import loading
from bellows_link.attributes import layers
from bellows_link.errors import OLD_API, LinkError, brief, describe
from bellows_link.process import DONE, FAILED, Link
from bellows_link.seeding import Generators, seed_globals
from bellows_link.spaces import action_codec, observation_codec
from bellows_link.statistics import Statistics

RESET, STEP, CALL = range(3)
RUNNING, TERMINATED, TRUNCATED = range(3)
SLOT_AND_SEED = struct.Struct("<II")
NUMBER = struct.Struct("<I")
OUTCOME = struct.Struct("<dB?")
MOST_INFO_NUMBERS = 64


class Copy:
    """An environment that has had its first reset, so that what it draws only once is alike in every copy."""

    def __init__(self, env: Any, seed: int) -> None:
        self.env = env
        self.observations, self.actions = observation_codec(env), action_codec(env)
        self.info: Any = None
        self.start(seed)
        self.generators, self.statistics = Generators(env), Statistics(env)

    def reset(self, seed: int) -> bytes:
        seed_globals(seed)
        self.generators.seed(seed)
        self.statistics.start_episode()
        return self.start(seed)

    def start(self, seed: int) -> bytes:
        try:
            result = self.env.reset(seed=seed)
        except TypeError as error:
            if "reset() got an unexpected keyword argument" in str(error):
                raise LinkError(f"{error}; {OLD_API}") from None
            raise
        if not (isinstance(result, tuple) and len(result) == 2):
            raise LinkError(f"`reset` returned {brief(result)} with no info; {OLD_API}")
        return self.observations.encode(result[0])

    def step(self, action: Any) -> bytes:
        try:
            observation, reward, terminated, truncated, self.info = self.env.step(action)
        except ValueError as error:
            # A wrapper may be the first to unpack the result.
            if "(expected 5, got 4)" in str(error):
                raise LinkError(f"`step` returned 4 values; {OLD_API}") from None
            raise
        status = TERMINATED if terminated else TRUNCATED if truncated else RUNNING
        if isinstance(reward, np.ndarray):
            reward = reward.item()
        has_info = isinstance(self.info, dict) and bool(self.info)
        return OUTCOME.pack(float(reward), status, has_info) + self.observations.encode(observation)


def numbers_in(info: dict[Any, Any], prefix: str = "", depth: int = 3) -> Iterator[tuple[str, float]]:
    for key, value in info.items():
        name = f"{prefix}{key}".encode(errors="replace").decode()
        if isinstance(value, (np.generic, np.ndarray)) and value.size == 1:
            value = value.item()
        if isinstance(value, dict) and depth > 0:
            yield from numbers_in(value, f"{name}.", depth - 1)
        elif isinstance(value, (int, float)) and abs(value) < 1e300:
            yield name, float(value)


class Worker:
    def __init__(self) -> None:
        self.copies: list[Copy] = []
        self.unclosed: list[Any] = []

    def answer(self, operation: int, payload: bytes) -> bytes:
        copies = self.copies
        if operation == STEP:
            actions, records = copies[0].actions, []
            for offset in range(0, len(payload), NUMBER.size + actions.size):
                (slot,) = NUMBER.unpack_from(payload, offset)
                records.append(copies[slot].step(actions.decode(payload, offset + NUMBER.size)))
            return b"".join(records)
        if operation == RESET:
            return b"".join([copies[slot].reset(seed) for slot, seed in SLOT_AND_SEED.iter_unpack(payload)])
        method, arguments = json.loads(payload)
        result = getattr(self, method)(**arguments)
        return result if isinstance(result, bytes) else json.dumps(result).encode()

    def make(self, name: str, kwargs: str, step_limit: int, seed: int, draws: bool) -> dict[str, Any]:
        seed_globals(seed)
        loading.import_source(name)
        # The import may have drawn numbers too, and only for the first copy.
        seed_globals(seed)
        env = loading.make(name, json.loads(kwargs), step_limit, draws)
        self.unclosed.append(env)
        copy = Copy(env, seed)
        self.copies.append(copy)
        rate = metadata_of(env).get("render_fps")
        return {
            "observations": copy.observations.describe(),
            "actions": copy.actions.describe(),
            "step_limit": step_limit or loading.step_limit_of(env),
            "is_renumbered": copy.observations.is_renumbered or copy.actions.is_renumbered,
            "has_integer_actions": copy.actions.is_integer_box,
            "may_have_statistics": copy.statistics.may_exist,
            "renders": renders(env, draws),
            "seconds_per_step": 1 / rate if isinstance(rate, (int, float)) and 0 < rate < math.inf else 0.1,
        }

    def info(self, slot: int) -> list[tuple[str, float]]:
        return list(dict(numbers_in(self.copies[slot].info)).items())[:MOST_INFO_NUMBERS]

    def statistics(self, slot: int) -> dict[str, Any] | None:
        return self.copies[slot].statistics.read()

    def set_statistics(self, slot: int, values: str, frozen: bool) -> None:
        self.copies[slot].statistics.write(values, frozen)

    def busy_seconds(self, slot: int) -> float:
        return time.process_time()

    def render(self, slot: int) -> bytes:
        """The width and the pixels, or nothing."""
        env = self.copies[slot].env
        base = layers(env)[-1]
        mode = getattr(base, "render_mode", None)
        if mode is None:
            base.render_mode = "rgb_array"
        try:
            picture = np.asarray(env.render())
        except NotImplementedError:
            return b""
        finally:
            if mode is None:
                base.render_mode = None
        if picture.ndim == 2:
            picture = np.stack([picture] * 3, axis=-1)
        if picture.ndim != 3 or picture.shape[2] not in (3, 4) or picture.size == 0:
            return b""
        if picture.dtype.kind == "f" and picture.max() <= 1:
            picture = picture * 255
        return NUMBER.pack(picture.shape[1]) + bytes(picture[:, :, :3].clip(0, 255).astype(np.uint8).tobytes())

    def close(self) -> None:
        while self.unclosed:
            try:
                getattr(self.unclosed.pop(), "close", lambda: None)()
            except Exception:  # noqa: BLE001
                traceback.print_exc()


def renders(env: Any, is_asked: bool) -> bool:
    """Unasked, a `render` that does not offer an array is left alone, since it may open a window."""
    mode = getattr(layers(env)[-1], "render_mode", None)
    may_try = "rgb_array" in metadata_of(env).get("render_modes", ()) or (is_asked and hasattr(env, "render"))
    return mode == "rgb_array" or (mode is None and may_try)


def metadata_of(env: Any) -> dict[str, Any]:
    metadata = getattr(env, "metadata", None)
    return metadata if isinstance(metadata, dict) else {}


def serve(link: Link) -> None:
    # Only now, so that a file of the user's cannot hide a module that Gymnasium imports.
    sys.path.insert(0, os.getcwd())
    worker = Worker()
    try:
        while request := link.receive():
            try:
                code, reply = DONE, worker.answer(*request)
            except (Exception, SystemExit) as error:  # noqa: BLE001
                if not isinstance(error, LinkError):
                    traceback.print_exc()
                code, reply = FAILED, describe(error).encode(errors="replace")
            link.send(code, reply)
    except BrokenPipeError:
        pass
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        worker.close()
