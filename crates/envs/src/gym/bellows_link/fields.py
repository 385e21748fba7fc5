"""Observations made of named fields, as bytes."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from bellows_link.errors import LinkError, brief

BYTE, INT64, FLOAT32 = np.dtype("u1"), np.dtype("<i8"), np.dtype("<f4")
BYTES = (BYTE, np.dtype(bool))
INTEGER = struct.Struct("<q")
MASK = "action_mask"
SUPPORTED = "a Box, a Discrete, a MultiDiscrete, a MultiBinary, or a Dict or Tuple of those"


class Field:
    """One array of an observation, and the keys that lead to it."""

    def __init__(self, path: tuple[Any, ...], space: Any) -> None:
        self.path, self.space, self.name = path, space, name_of(path)
        if self.name == MASK:
            # Bellows takes a field of that name for the mask.
            self.name += "_"
        self.label = f"the observation's field `{name_of(path)}`" if path else "the observation"
        self.dtype: np.dtype[Any] = INT64
        self.starts: Any = None
        self.counts: Any = None
        self.bounds: list[Any] | None = None
        if isinstance(space, spaces.Box):
            if space.dtype in BYTES:
                self.dtype = BYTE
            elif space.low.dtype.kind == "f":
                self.dtype = FLOAT32
            self.bounds = bounds_as_bits(space.low, space.high)
        elif isinstance(space, spaces.MultiBinary):
            self.dtype, self.bounds = BYTE, bounds_as_bits(np.zeros(space.shape), np.ones(space.shape))
        elif isinstance(space, (spaces.Discrete, spaces.MultiDiscrete)):
            counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
            self.starts, self.counts = np.asarray(space.start, INT64), np.asarray(counts, INT64)
        else:
            raise LinkError(f"{self.label} has the space {brief(space)}, which is not supported; it must be {SUPPORTED}")
        self.shape = tuple(int(length) for length in space.shape or ())
        # The types of array that are sent as they are, and the values of a lone category.
        self.plain = () if self.counts is not None else BYTES if self.dtype == BYTE else (self.dtype,)
        is_lone = isinstance(space, spaces.Discrete)
        self.labels = range(int(self.starts), int(self.starts + self.counts)) if is_lone else range(0)

    def describe(self) -> dict[str, Any]:
        kind: Any = {BYTE: "bytes", INT64: "integers", FLOAT32: "floats"}[self.dtype]
        if self.counts is not None:
            kind = {"categories": self.counts.ravel().tolist()}
        return {"name": self.name, "shape": self.shape, "kind": kind, "bounds": self.bounds}

    def pick(self, observation: Any) -> Any:
        value = observation
        try:
            for key in self.path:
                value = value[key]
        except (LookupError, TypeError):
            raise LinkError(f"the observation {brief(observation)} lacks the field `{name_of(self.path)}`") from None
        return value

    def encode(self, observation: Any) -> bytes:
        value = self.pick(observation)
        kind = type(value)
        if kind is np.ndarray:
            if value.dtype in self.plain and value.shape == self.shape:
                return value.tobytes()  # type: ignore[no-any-return]
        elif (kind is int or kind is np.int64) and int(value) in self.labels:
            return INTEGER.pack(value - self.labels.start)
        array = self.as_array(value)
        if array.shape != self.shape:
            raise LinkError(f"{self.label} has the shape {array.shape}, but its space has {self.shape}")
        if self.counts is not None:
            array = array - self.starts
            if ((array < 0) | (array >= self.counts)).any():
                raise LinkError(f"{self.label} is {brief(value)}, which is not in the space {brief(self.space)}")
        return bytes(array.tobytes())

    def as_array(self, value: Any) -> Any:
        try:
            given = np.asarray(value)
            if given.dtype == self.dtype:
                return given
            if given.dtype.kind not in "biufO":
                raise TypeError
            with np.errstate(invalid="ignore", over="ignore"):
                array = given.astype(self.dtype)
        except (TypeError, ValueError, OverflowError):
            raise LinkError(f"{self.label} is {brief(value)}, which is not an array of numbers") from None
        # A cast drops fractions and wraps around without a word.
        if self.dtype != FLOAT32 and (array != given).any():
            wanted = "whole numbers from 0 to 255" if self.dtype == BYTE else "whole numbers"
            raise LinkError(f"{self.label} holds {given[array != given][0]}, but its space has {wanted}")
        return array


class Fields:
    """Any space but a flat Box or one index. Categories are numbered from 0."""

    is_integer_box = False

    def __init__(self, space: Any, is_masked: bool) -> None:
        self.omitted: list[str] = []
        kept = []
        for path, part in leaves(space, ()):
            if is_text(part) or 0 in (getattr(part, "shape", None) or ()):
                self.omitted.append(name_of(path))
            else:
                kept.append((path, part))
        if is_masked:
            # A mask is sent apart, and is an input as well only where there is no other.
            kept = [(path, part) for path, part in kept if path[:1] != (MASK,)] or kept
        self.fields = [Field(path, part) for path, part in kept]
        if not self.fields:
            raise LinkError(f"the observation space {brief(space)} holds no numbers")
        self.is_renumbered = any(field.starts is not None and field.starts.any() for field in self.fields)
        self.encode = self.fields[0].encode if len(self.fields) == 1 else self.encode_all

    def describe(self) -> Any:
        return {"fields": [field.describe() for field in self.fields]}

    def encode_all(self, observation: Any) -> bytes:
        return b"".join([field.encode(observation) for field in self.fields])


def is_text(space: Any) -> bool:
    """Also for a space of a package's own that holds strings, such as MiniGrid's missions."""
    return isinstance(space, spaces.Text) or getattr(getattr(space, "dtype", None), "kind", None) in ("U", "S")


def leaves(space: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(space, spaces.Dict):
        # Sorted, so that a policy does not depend on the order in which the keys were given.
        for key in sorted(space.spaces, key=str):
            yield from leaves(space.spaces[key], (*path, key))
    elif isinstance(space, spaces.Tuple):
        for position, part in enumerate(space.spaces):
            yield from leaves(part, (*path, position))
    else:
        yield path, space


def name_of(path: tuple[Any, ...]) -> str:
    return ".".join(map(str, path)).encode(errors="replace").decode()


def bounds_as_bits(low: Any, high: Any) -> list[Any]:
    return [bound.astype(FLOAT32).ravel().view("<u4").tolist() for bound in (low, high)]
