"""Which actions an environment allows, wherever it says so, as a byte for each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from bellows_link.attributes import layers
from bellows_link.errors import LinkError, brief
from bellows_link.fields import MASK

IGNORE = "or ignore masks with --set env.masks=false"
LATE_MASK = f'`step` gave `info["{MASK}"]`, but `reset` did not; return it from both, {IGNORE}'


class Masks:
    """`fetch` takes an observation and its info, and gives the mask as the environment has it."""

    def __init__(self, source: str, fetch: Callable[[Any, Any], Any], actions: Any) -> None:
        self.source, self.fetch = source, fetch
        self.space, self.counts = actions.space, actions.counts
        self.everything = b"\1" * sum(self.counts)

    def describe(self) -> dict[str, Any]:
        return {"name": MASK, "shape": [len(self.everything)], "kind": "mask", "bounds": None}

    def encode(self, observation: Any, info: Any) -> bytes:
        mask = self.fetch(observation, info)
        if mask is None:
            raise LinkError(f"{self.source} gave no mask, but the episode has not ended; give one, {IGNORE}")
        is_plain = type(mask) is np.ndarray and mask.itemsize == 1
        flags: bytes = mask.tobytes() if is_plain else self.convert(mask)
        if len(flags) != len(self.everything):
            raise LinkError(
                f"the mask from {self.source} has {len(flags)} flags, but the action space {brief(self.space)} "
                f"needs {len(self.everything)}, one for each option of each choice; correct it, {IGNORE}"
            )
        if flags.translate(None, b"\0\1"):
            raise self.not_flags(mask)
        return flags

    def encode_last(self, observation: Any, info: Any) -> bytes:
        """After an episode's last step, when an environment may have no mask to give."""
        try:
            return self.encode(observation, info)
        except Exception:  # noqa: BLE001
            return self.everything

    def convert(self, mask: Any) -> bytes:
        try:
            arrays = [np.asarray(piece) for piece in pieces(mask, self.space)]
        except ValueError:
            raise self.not_flags(mask) from None
        sizes = [array.size for array in arrays]
        if len(sizes) == len(self.counts) > 1 and sizes != self.counts:
            raise LinkError(
                f"the mask from {self.source} has parts of {brief(sizes)} flags, but the choices have "
                f"{brief(self.counts)} options"
            )
        # Logits of 0 and minus infinity would otherwise be read the wrong way round.
        if any(array.dtype != bool and (array != array.astype(bool)).any() for array in arrays):
            raise self.not_flags(mask)
        return b"".join([array.astype(bool).tobytes() for array in arrays])

    def not_flags(self, mask: Any) -> LinkError:
        return LinkError(f"the mask from {self.source} is {brief(mask)}, but must hold only 0 and 1, or booleans")


def pieces(mask: Any, space: Any) -> Iterator[Any]:
    """The arrays of a mask that may be nested as its action space is, in that space's order."""
    if isinstance(space, spaces.Box):
        return
    if isinstance(mask, Mapping) and isinstance(space, spaces.Dict):
        for key, part in space.spaces.items():
            yield from pieces(mask.get(key, ()), part)
    elif is_nested(mask):
        is_aligned = isinstance(space, spaces.Tuple) and len(space.spaces) == len(mask)
        for position, inner in enumerate(mask):
            yield from pieces(inner, space.spaces[position] if is_aligned else None)
    else:
        yield mask


def is_nested(mask: Any) -> bool:
    is_sequence = isinstance(mask, (tuple, list)) or (isinstance(mask, np.ndarray) and mask.dtype == object)
    return is_sequence and len(mask) > 0 and not np.isscalar(mask[0])


def find(env: Any, actions: Any, info: Any) -> Masks | None:
    """The masks of `env`, whose first reset gave `info`."""
    methods = [layer.action_masks for layer in layers(env) if callable(getattr(layer, "action_masks", None))]
    if methods:
        return Masks("`action_masks()`", lambda _, __: methods[0](), actions)
    if entry(info) is not None:
        return Masks(f'`info["{MASK}"]`', lambda _, info: entry(info), actions)
    if isinstance(env.observation_space, spaces.Dict) and MASK in env.observation_space.spaces:
        return Masks(f"the observation's key `{MASK}`", lambda observation, _: entry(observation), actions)
    return None


def entry(holder: Any) -> Any:
    return holder.get(MASK) if isinstance(holder, (dict, Mapping)) else None
