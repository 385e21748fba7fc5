"""The running statistics that wrappers keep, which a policy needs as it was trained with them."""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from bellows_link.attributes import Fields, layers, parts

NUMBERS = (int, float, np.number, np.ndarray)
TRANSFORMS = (gymnasium.ObservationWrapper, gymnasium.RewardWrapper)


def has_moments(fields: Fields) -> bool:
    names = " ".join(map(str, fields)).lower()
    return bool(re.search("mean|avg|average|\\bmu\\b", names) and re.search("var|std|m2|sq|sigma", names))


class Statistics:
    """The numbers in wrappers that transform observations or rewards, and in any part that has a mean and a spread.

    Only those that have changed since the environment was built count, so settings are left alone.
    """

    def __init__(self, env: Any) -> None:
        # Of Gymnasium's own wrappers, only these keep anything from one episode to the next.
        self.layers = [
            layer
            for layer in layers(env)
            if not type(layer).__module__.startswith("gymnasium.") or type(layer).__name__.startswith("Normalize")
        ]
        self.base = layers(env)[-1]
        self.first = {path: copy.copy(fields[name]) for path, _, fields, name in self.numbers()}
        self.may_exist = bool(self.first) or any(layer is not self.base for layer in self.layers)
        self.frozen: dict[str, Any] | None = None
        self.switches = [layer for layer in self.layers if getattr(type(layer), "update_running_mean", None)]
        self.switches = [layer for layer in self.switches if layer.update_running_mean]

    def holders(self) -> Iterator[tuple[str, Any, Fields]]:
        for number, layer in enumerate(self.layers):
            for path, part, fields in parts(layer, f"{number}.{type(layer).__name__}"):
                is_state = part is self.base or isinstance(part, gymnasium.Space)
                if not is_state and (isinstance(layer, TRANSFORMS) or has_moments(fields)):
                    yield path, layer, fields

    def numbers(self) -> Iterator[tuple[str, Any, Fields, str]]:
        for path, layer, fields in self.holders():
            for name, value in fields.items():
                if isinstance(value, NUMBERS) and np.asarray(value).dtype.kind in "fiu":
                    yield f"{path}.{name}", layer, fields, name

    def read(self) -> dict[str, Any] | None:
        changed = [
            (path, layer, fields[name])
            for path, layer, fields, name in self.numbers()
            if not np.array_equal(fields[name], self.first.get(path, ()))
        ]
        holders = {type(layer).__name__ for _, layer, value in changed if np.asarray(value).dtype.kind == "f"}
        values = {
            path: [np.asarray(value).tolist(), value.dtype.name if hasattr(value, "dtype") else None]
            for path, layer, value in changed
            if type(layer).__name__ in holders
        }
        return {"holders": sorted(holders), "values": json.dumps(values)} if holders else None

    def write(self, text: str, frozen: bool) -> None:
        given = {path: value if kind is None else np.array(value, kind) for path, (value, kind) in json.loads(text).items()}
        self.apply(given)
        self.frozen = given if frozen else None
        for layer in self.switches:
            layer.update_running_mean = not frozen

    def start_episode(self) -> None:
        """A home-made wrapper has no switch to stop it learning, so what it learned is undone."""
        if self.frozen is not None:
            self.apply(self.frozen)

    def apply(self, given: dict[str, Any]) -> None:
        values = {**self.first, **given}
        for path, _, fields in self.holders():
            for name in fields:
                if f"{path}.{name}" in values:
                    fields[name] = copy.copy(values[f"{path}.{name}"])
