"""Indices and vectors as bytes, and which of those or of fields an observation becomes."""

from __future__ import annotations

import math
import operator
import struct
from typing import Any

import numpy as np
from gymnasium import spaces

from bellows_link.errors import OLD_API, LinkError, brief
from bellows_link.fields import BYTES, FLOAT32, SUPPORTED, Fields, bounds_as_bits

INDEX = struct.Struct("<Q")
# The most values that Bellows takes in a discrete space of observations.
MOST_INDICES = 1_000_000
SHORTEST_SIDE = 7


class Indices:
    """A Discrete space, or a Tuple or MultiDiscrete of several, numbered from 0 with the last part fastest."""

    size = INDEX.size
    is_integer_box = False
    omitted = ()

    def __init__(self, space: Any, starts: Any, counts: Any) -> None:
        self.space, self.is_single = space, isinstance(space, spaces.Discrete)
        self.parts = [(int(start), int(count)) for start, count in zip(starts, counts)]
        self.counts = [count for _, count in self.parts]
        self.is_renumbered = any(start for start, _ in self.parts)

    def describe(self) -> Any:
        return math.prod(self.counts)

    def encode(self, observation: Any) -> bytes:
        if self.is_single and type(observation) is int:
            start, count = self.parts[0]
            if 0 <= observation - start < count:
                return INDEX.pack(observation - start)
        index = 0
        try:
            values = (observation,) if self.is_single else getattr(observation, "flat", observation)
            if len(values) != len(self.parts):
                raise ValueError
            for value, (start, count) in zip(values, self.parts):
                digit = operator.index(value) - start
                if not 0 <= digit < count:
                    raise ValueError
                index = index * count + digit
        except (TypeError, ValueError):
            raise LinkError(f"the observation {brief(observation)} is not in the space {self.space}") from None
        return INDEX.pack(index)

    def decode(self, payload: bytes, offset: int) -> Any:
        return self.parts[0][0] + INDEX.unpack_from(payload, offset)[0]


class Vectors:
    """A Box space, flattened to float32."""

    is_renumbered = False
    counts = omitted = ()

    def __init__(self, space: Any) -> None:
        self.space, self.shape = space, space.shape
        self.size = FLOAT32.itemsize * space.low.size
        self.is_integer_box = space.dtype.kind != "f"

    def describe(self) -> Any:
        return bounds_as_bits(self.space.low, self.space.high)

    def encode(self, observation: Any) -> bytes:
        try:
            array = np.asarray(observation, FLOAT32)
        except (TypeError, ValueError):
            raise LinkError(f"the observation {brief(observation)} is not an array of numbers") from None
        if array.shape != self.shape:
            raise LinkError(f"the observation has the shape {array.shape}, but its space has {self.shape}")
        return array.tobytes()

    def decode(self, payload: bytes, offset: int) -> Any:
        action: Any = np.ndarray(self.shape, FLOAT32, bytearray(payload[offset : offset + self.size]))
        space = self.space
        if space.dtype == FLOAT32:
            return action
        if self.is_integer_box:
            action = action.round()
        # A bound that was rounded to float32 may lie just outside the true one.
        return np.asarray(action.astype(float).clip(space.low, space.high), space.dtype)


def observation_codec(space: Any, is_masked: bool, keeps_pictures: bool) -> Indices | Vectors | Fields:
    if is_masked or (keeps_pictures and is_picture(space)):
        return Fields(space, is_masked)
    if isinstance(space, (spaces.Box, spaces.Discrete)):
        return simple_codec(space)
    indices = combined_codec(space)
    if indices is not None and indices.describe() <= MOST_INDICES:
        return indices
    if isinstance(space, (spaces.Dict, spaces.Tuple, spaces.MultiDiscrete, spaces.MultiBinary)):
        return Fields(space, is_masked)
    raise LinkError(f"the observation space {brief(space)} is not supported; it must be {SUPPORTED}")


def is_picture(space: Any) -> bool:
    """As `Field::picture` judges it."""
    if not isinstance(space, spaces.Box) or len(space.shape) < (2 if space.dtype in BYTES else 3):
        return False
    sides = space.shape[-2:]
    if len(space.shape) > 2:
        first, second, third = space.shape[-3:]
        if first == second or (second != third and third <= first):
            sides = (first, second)
    return min(sides) >= SHORTEST_SIDE


def combined_codec(space: Any) -> Indices | None:
    """For a space of several discrete parts, which one index can number."""
    if isinstance(space, spaces.MultiDiscrete):
        return Indices(space, space.start.flat, space.nvec.flat)
    if isinstance(space, spaces.Tuple):
        parts = [part for part in space.spaces if isinstance(part, spaces.Discrete)]
        if len(parts) == len(space.spaces):
            return Indices(space, [part.start for part in parts], [part.n for part in parts])
    return None


def simple_codec(space: Any) -> Indices | Vectors:
    return Vectors(space) if isinstance(space, spaces.Box) else Indices(space, [space.start], [space.n])


def space_of(env: Any, role: str) -> Any:
    space = getattr(env, f"{role}_space", None)
    if space is None:
        raise LinkError(f"it has no `{role}_space`; set one in its constructor")
    if type(space).__module__.startswith("gym."):
        raise LinkError(f"its {role} space comes from the package `gym`; {OLD_API}")
    return space
