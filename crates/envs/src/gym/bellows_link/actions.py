"""Actions from bytes, in the types that an environment's space has."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from bellows_link.errors import LinkError, brief
from bellows_link.fields import FLOAT32, SUPPORTED
from bellows_link.spaces import Indices, Vectors, simple_codec, space_of

FLOAT = struct.Struct("<f")
# Takes the payload, and the offsets in it of the action's choices and of its numbers.
Decoder = Callable[[bytes, int, int], Any]


class Parts:
    """An action of several parts, as float32: the index of each choice, and then the numbers of each Box."""

    def __init__(self, space: Any) -> None:
        self.space = space
        self.counts: list[int] = []
        self.boxes: list[Vectors] = []
        self.is_renumbered = False
        self.decoder = self.add(space)
        self.choices_size = FLOAT.size * len(self.counts)
        self.size = self.choices_size + sum(box.size for box in self.boxes)
        self.is_integer_box = bool(self.boxes) and all(box.is_integer_box for box in self.boxes)

    def add(self, space: Any) -> Decoder:
        """Gives `space` the next places, in the order of its own parts."""
        if isinstance(space, spaces.Dict):
            named = [(key, self.add(part)) for key, part in space.spaces.items()]
            return lambda *place: {key: decode(*place) for key, decode in named}
        if isinstance(space, spaces.Tuple):
            decoders = [self.add(part) for part in space.spaces]
            return lambda *place: tuple([decode(*place) for decode in decoders])
        if isinstance(space, spaces.Box):
            box, skipped = Vectors(space), sum(box.size for box in self.boxes)
            self.boxes.append(box)
            return lambda payload, _, numbers: box.decode(payload, numbers + skipped)
        return self.add_choices(space)

    def add_choices(self, space: Any) -> Decoder:
        skipped = FLOAT.size * len(self.counts)
        if isinstance(space, spaces.Discrete):
            first = int(space.start)
            self.counts.append(int(space.n))
            self.is_renumbered |= first != 0
            return lambda payload, choices, _: first + int(FLOAT.unpack_from(payload, choices + skipped)[0])
        if isinstance(space, spaces.MultiDiscrete):
            counts, starts = space.nvec, space.start
        elif isinstance(space, spaces.MultiBinary):
            counts, starts = np.full(space.shape, 2), np.zeros(space.shape, space.dtype)
        else:
            raise LinkError(f"the action space {brief(space)} is not supported; it must be {SUPPORTED}")
        self.counts += counts.ravel().tolist()
        self.is_renumbered |= bool(starts.any())
        shape, dtype = space.shape, space.dtype
        return lambda payload, choices, _: np.ndarray(shape, FLOAT32, payload, choices + skipped).astype(dtype) + starts

    def describe(self) -> Any:
        described = [box.describe() for box in self.boxes]
        bounds = [[bits for box in described for bits in box[end]] for end in range(2)]
        return {"counts": self.counts, "bounds": bounds} if self.counts else bounds

    def decode(self, payload: bytes, offset: int) -> Any:
        return self.decoder(payload, offset, offset + self.choices_size)


def action_codec(env: Any) -> Indices | Vectors | Parts:
    space = space_of(env, "action")
    return simple_codec(space) if isinstance(space, (spaces.Box, spaces.Discrete)) else Parts(space)
