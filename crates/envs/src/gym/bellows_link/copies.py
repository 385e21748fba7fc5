"""One copy of an environment: its resets and steps, as bytes."""

from __future__ import annotations

import numbers
import struct
import traceback
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from bellows_link import masks
from bellows_link.actions import action_codec
from bellows_link.errors import OLD_API, LinkError, brief
from bellows_link.fields import MASK
from bellows_link.seeding import Generators, seed_globals
from bellows_link.spaces import observation_codec, space_of
from bellows_link.statistics import Statistics

RUNNING, TERMINATED, TRUNCATED = range(3)
OUTCOME = struct.Struct("<dB?")
MOST_INFO_NUMBERS = 64


class Copy:
    """An environment that has had its first reset, so that what it draws only once is alike in every copy."""

    def __init__(self, env: Any, seed: int, seeks_masks: bool, keeps_pictures: bool) -> None:
        self.env = env
        space, self.actions = space_of(env, "observation"), action_codec(env)
        self.info: Any = None
        observation, info = self.start(seed)
        self.seeks_masks = seeks_masks and bool(self.actions.counts)
        self.masks = masks.find(env, self.actions, info) if self.seeks_masks else None
        self.observations = observation_codec(space, self.masks is not None, keeps_pictures)
        self.encode_first(observation, info)
        # None where the seed of `reset` is known to be enough.
        self.generators: Generators | None = Generators(env, seed)
        self.statistics = Statistics(env)

    def reset(self, seed: int) -> bytes:
        if self.generators:
            seed_globals(seed)
            self.generators.seed(seed)
        self.statistics.start_episode()
        return self.encode_first(*self.start(seed))

    def encode_first(self, observation: Any, info: Any) -> bytes:
        return self.observations.encode(observation) + (self.masks.encode(observation, info) if self.masks else b"")

    def start(self, seed: int) -> tuple[Any, Any]:
        try:
            result = self.env.reset(seed=seed)
        except (TypeError, ValueError) as error:
            if "reset() got an unexpected keyword argument" in str(error):
                raise LinkError(f"{error}; {OLD_API}") from None
            if is_from_unpacking(error):
                raise LinkError(f"`reset` returned no info; {OLD_API}") from None
            raise
        # An observation may itself be a pair of numbers.
        if not (isinstance(result, tuple) and len(result) == 2) or isinstance(result[1], numbers.Number):
            raise LinkError(f"`reset` returned {brief(result)} with no info; {OLD_API}")
        return result

    def step(self, action: Any) -> bytes:
        try:
            observation, reward, terminated, truncated, info = self.env.step(action)
        except (TypeError, ValueError) as error:
            if not is_from_unpacking(error):
                raise
            if "(expected 5, got 4)" in str(error):
                raise LinkError(f"`step` returned 4 values; {OLD_API}") from None
            raise LinkError(f"`step` must return (observation, reward, terminated, truncated, info): {error}") from None
        self.info = info
        status = TERMINATED if terminated else TRUNCATED if truncated else RUNNING
        if type(reward) is not float:
            reward = as_reward(reward)
        has_info = isinstance(info, dict) and info
        record = OUTCOME.pack(reward, status, has_info) + self.observations.encode(observation)
        if self.masks:
            encode = self.masks.encode if status == RUNNING else self.masks.encode_last
            return record + encode(observation, info)
        if has_info and self.seeks_masks and info.get(MASK) is not None:
            raise LinkError(masks.LATE_MASK)
        return record


def info_numbers(info: dict[Any, Any]) -> list[tuple[str, float]]:
    return list(dict(numbers_in(info)).items())[:MOST_INFO_NUMBERS]


def is_from_unpacking(error: Exception) -> bool:
    """Whether the link, or a wrapper before it, could not unpack what `reset` or `step` returned."""
    frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
    is_caller = isinstance(frame.f_locals.get("self"), (Copy, gymnasium.Wrapper))
    return is_caller and frame.f_code.co_name in ("reset", "step") and "unpack" in str(error)


def as_reward(value: Any) -> float:
    try:
        return float(value.item() if isinstance(value, np.ndarray) else value)
    except (TypeError, ValueError):
        raise LinkError(f"the reward {brief(value)} is not a number") from None


def numbers_in(info: dict[Any, Any], prefix: str = "", depth: int = 3) -> Iterator[tuple[str, float]]:
    for key, value in info.items():
        name = f"{prefix}{key}".encode(errors="replace").decode()
        if isinstance(value, (np.generic, np.ndarray)) and value.size == 1:
            value = value.item()
        if isinstance(value, dict) and depth > 0:
            yield from numbers_in(value, f"{name}.", depth - 1)
        elif isinstance(value, (int, float)) and abs(value) < 1e300:
            yield name, float(value)
