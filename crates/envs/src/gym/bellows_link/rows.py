"""Batches in the layout of Gymnasium's vector environments, to and from a row of bytes for each copy."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from bellows_link.errors import LinkError
from bellows_link.fields import FLOAT32, INT64
from bellows_link.spaces import Indices, Vectors


def encode_rows(codec: Any, batched_space: Any, observations: Any, count: int) -> bytes:
    if isinstance(codec, Vectors):
        array = np.asarray(observations, FLOAT32)
        if array.shape != (count, *codec.shape):
            raise LinkError(f"the observations have the shape {array.shape}, but their space has {(count, *codec.shape)}")
        return array.tobytes()
    rows = [codec.encode(observation) for observation in iterate(batched_space, observations)]
    if len(rows) != count:
        raise LinkError(f"there are {len(rows)} observations for {count} copies")
    return b"".join(rows)


def decode_rows(codec: Any, payload: bytes) -> Any:
    if isinstance(codec, Indices):
        return np.frombuffer(payload, INT64) + codec.parts[0][0]
    if isinstance(codec, Vectors) and codec.space.dtype == FLOAT32:
        return np.frombuffer(bytearray(payload), FLOAT32).reshape(-1, *codec.shape)
    actions = [codec.decode(payload, offset) for offset in range(0, len(payload), codec.size)]
    batch: Any = create_empty_array(codec.space, len(actions))
    return concatenate(codec.space, actions, batch)


def info_of(infos: Any, row: int) -> dict[Any, Any]:
    """One copy's part of the info. Beside a key, `_key` says which copies have it."""
    if isinstance(infos, (list, tuple, np.ndarray)):
        return dict(infos[row] or {})
    info = {}
    for key, values in infos.items():
        is_flags = isinstance(key, str) and key.startswith("_") and key[1:] in infos
        flags = infos.get(f"_{key}")
        if is_flags or (flags is not None and not flags[row]):
            continue
        if isinstance(values, Mapping):
            info[key] = info_of(values, row)
        elif isinstance(values, (list, tuple)) or getattr(values, "ndim", 0) > 0:
            if row < len(values):
                info[key] = values[row]
        else:
            info[key] = values
    return info


def row_of(batch: Any, row: int) -> Any:
    """For a batch of observations that is one array, or dictionaries and tuples of them."""
    if isinstance(batch, Mapping):
        return {key: row_of(part, row) for key, part in batch.items()}
    return tuple([row_of(part, row) for part in batch]) if isinstance(batch, tuple) else batch[row]


def split_rows(batch: Any) -> list[Any]:
    """The observations of such a batch, or of a list."""
    if isinstance(batch, list):
        return batch
    first = batch
    while isinstance(first, (Mapping, tuple)):
        first = next(iter(first.values() if isinstance(first, Mapping) else first))
    return [row_of(batch, row) for row in range(len(first))]
