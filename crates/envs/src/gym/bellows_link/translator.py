"""A policy's observations as the link's bytes, and its actions from them."""

from __future__ import annotations

import json
import math
import types
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from bellows_link.actions import action_codec
from bellows_link.errors import LinkError, brief
from bellows_link.fields import BYTE, FLOAT32, INT64, MASK, Field, Fields
from bellows_link.masks import Masks, entry
from bellows_link.rows import decode_rows, split_rows
from bellows_link.spaces import Indices, Vectors, observation_codec

# Gives the bytes of one observation or of several, and whether they were a batch.
Encoder = Callable[[Any], tuple[bytes, bool]]


class Translator:
    """`description` is what `describe_spaces` gives in Rust.

    Without Gymnasium's own spaces, indices start at 0, an observation that was numbered as one index must be
    given as that index, and an action that is not one index is a flat array.
    """

    def __init__(self, description: str, observation_space: Any = None, action_space: Any = None) -> None:
        described = json.loads(description)
        seen, done = described["observations"], described["actions"]
        fields = seen["fields"] if isinstance(seen, dict) else []
        inputs = [field for field in fields if field["kind"] != "mask"]
        is_masked = len(inputs) < len(fields)

        known = flat_action_space(done) if action_space is None else action_space
        self.actions = action_codec(types.SimpleNamespace(action_space=known))
        if outline(self.actions.describe()) != outline(done):
            raise LinkError(f"the action space {brief(action_space)} is not the one that the policy was trained for")
        self.has_flat_actions = action_space is None and isinstance(known, spaces.Tuple)
        self.masks = Masks("`mask`", lambda mask, _: mask, self.actions) if is_masked else None

        self.shape: tuple[int, ...] | None = None
        self.encode_inputs: Encoder
        if observation_space is not None:
            codec = observation_codec(observation_space, is_masked, bool(fields))
            if outline(codec.describe()) != outline({"fields": inputs} if fields else seen):
                raise LinkError(
                    f"the observation space {brief(observation_space)} is not the one that the policy was trained on"
                )
            self.encode_inputs = encoder_of(codec)
            self.shape = codec.shape if isinstance(codec, Vectors) else None
        elif fields:
            self.encode_inputs = fields_encoder([NamedField(field) for field in inputs])
        elif isinstance(seen, int):
            self.encode_inputs = index_encoder(Indices(spaces.Discrete(seen), [0], [seen]))
        else:
            self.shape = (len(seen[0]),)
            self.encode_inputs = flat_encoder(len(seen[0]))

    def encode(self, observation: Any, mask: Any = None) -> tuple[bytes, bool]:
        """The bytes, and whether they are of a batch. With no mask here or in the observation, all is allowed."""
        is_array = type(observation) is np.ndarray
        if is_array and observation.shape == self.shape and observation.dtype == FLOAT32 and mask is None:
            return observation.tobytes(), False
        encoded, is_batch = self.encode_inputs(observation)
        if self.masks is None:
            if mask is not None:
                raise LinkError("a mask was given, but the policy was trained without masks")
            return encoded, is_batch
        if not is_batch:
            return encoded + self.encode_mask(entry(observation) if mask is None else mask), False
        rows = split_rows(observation)
        if mask is not None and len(mask) != len(rows):
            raise LinkError(f"there are {len(mask)} masks for {len(rows)} observations")
        return b"".join([self.encode(row, None if mask is None else mask[at])[0] for at, row in enumerate(rows)]), True

    def encode_mask(self, mask: Any) -> bytes:
        assert self.masks
        return self.masks.everything if mask is None else self.masks.encode(mask, None)

    def decode(self, payload: bytes, is_batch: bool) -> Any:
        """One action, or a batch as a `VectorEnv` takes it."""
        if self.has_flat_actions:
            flat = np.frombuffer(bytearray(payload), FLOAT32)
            return flat.reshape(-1, self.actions.size // FLOAT32.itemsize) if is_batch else flat
        return decode_rows(self.actions, payload) if is_batch else self.actions.decode(payload, 0)


class NamedField(Field):
    """A field that is found by its dotted name, since the keys that lead to it are not known."""

    def __init__(self, described: dict[str, Any]) -> None:
        kind, shape = described["kind"], tuple(described["shape"])
        space: Any
        if isinstance(kind, dict):
            counts = np.reshape(kind["categories"], shape)
            space = spaces.MultiDiscrete(counts) if shape else spaces.Discrete(int(counts))
        else:
            dtype: Any = {"bytes": BYTE, "integers": INT64, "floats": FLOAT32}[kind]
            space = spaces.Box(0, 1, shape, dtype)
        super().__init__((), space)
        self.name = MASK if described["name"] == f"{MASK}_" else described["name"]
        self.label = f"the observation's field `{self.name}`" if self.name else self.label

    def pick(self, observation: Any) -> Any:
        value = follow(observation, self.name) if self.name else observation
        if value is None:
            raise LinkError(f"the observation {brief(observation)} lacks the field `{self.name}`")
        return value


def follow(value: Any, name: str) -> Any:
    """What the dotted `name` leads to, if anything. A key may itself hold a dot, or be a number."""
    parts = value.items() if isinstance(value, Mapping) else enumerate(value) if isinstance(value, tuple) else ()
    for key, part in parts:
        if name == str(key):
            return part
        if name.startswith(f"{key}.") and (found := follow(part, name.removeprefix(f"{key}."))) is not None:
            return found
    return None


def encoder_of(codec: Indices | Vectors | Fields) -> Encoder:
    if isinstance(codec, Fields):
        return fields_encoder(codec.fields)
    return index_encoder(codec) if isinstance(codec, Indices) else shaped_encoder(codec)


def fields_encoder(fields: list[Any]) -> Encoder:
    first = fields[0]
    is_nested = bool(first.name)

    def encode(observation: Any) -> tuple[bytes, bool]:
        is_list = is_nested and isinstance(observation, list)
        is_batch = is_list or np.ndim(first.pick(observation)) > len(first.shape)
        rows = split_rows(observation) if is_batch else [observation]
        return b"".join([field.encode(row) for row in rows for field in fields]), is_batch

    return encode


def index_encoder(codec: Indices) -> Encoder:
    dimensions = 1 if codec.space.shape is None else len(codec.space.shape)

    def encode(observation: Any) -> tuple[bytes, bool]:
        if codec.is_single and isinstance(observation, tuple):
            raise LinkError(f"the policy sees one index; to give it {brief(observation)}, it needs the observation space")
        if type(observation) is int or np.ndim(observation) <= dimensions:
            return codec.encode(observation), False
        return b"".join(map(codec.encode, split_rows(observation))), True

    return encode


def shaped_encoder(codec: Vectors) -> Encoder:
    def encode(observation: Any) -> tuple[bytes, bool]:
        array = numbers(observation)
        if array.ndim > len(codec.shape) and array.shape[1:] == codec.shape:
            return array.tobytes(), True
        return codec.encode(array), False

    return encode


def flat_encoder(size: int) -> Encoder:
    def encode(observation: Any) -> tuple[bytes, bool]:
        array = numbers(observation)
        is_batch = array.ndim > (array.size == size) and math.prod(array.shape[1:]) == size
        if not is_batch and array.size != size:
            raise LinkError(f"the observation has the shape {array.shape}, but the policy takes {size} numbers, or rows of them")
        return array.tobytes(), is_batch

    return encode


def numbers(observation: Any) -> Any:
    try:
        return np.asarray(observation, FLOAT32)
    except (TypeError, ValueError):
        raise LinkError(f"the observation {brief(observation)} is not an array of numbers") from None


def flat_action_space(described: Any) -> Any:
    if isinstance(described, int):
        return spaces.Discrete(described)
    size = len((described["bounds"] if isinstance(described, dict) else described)[0])
    box = spaces.Box(-np.inf, np.inf, (size,)) if size else None
    if not isinstance(described, dict):
        return box
    choices = spaces.MultiDiscrete(described["counts"])
    return choices if box is None else spaces.Tuple([choices, box])


def outline(described: Any) -> Any:
    """A space without its bounds, which a policy may be used beyond."""
    if isinstance(described, list):
        return "numbers", len(described[0])
    if isinstance(described, dict) and "fields" in described:
        return [(field["name"], list(field["shape"]), field["kind"]) for field in described["fields"]]
    return (described["counts"], outline(described["bounds"])) if isinstance(described, dict) else described
