"""The running statistics that wrappers keep, which a policy needs as it was trained with them."""

from __future__ import annotations

import copy
import dis
import functools
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from bellows_link.attributes import Fields, layers, parts

TRANSFORMS = (gymnasium.ObservationWrapper, gymnasium.RewardWrapper)
MEAN = re.compile("mean|avg|average|sum|(?<![a-z])mu(?![a-z])", re.IGNORECASE)
SPREAD = re.compile("var|std|m2|sq|sigma", re.IGNORECASE)
COUNT = re.compile("count|^_?n$|seen|samples", re.IGNORECASE)


class Holder(NamedTuple):
    """A wrapper, or a part of a wrapper or of the environment, that may keep statistics."""

    path: str
    layer_name: str
    fields: Fields
    # The fields whose change shows that it learns.
    signs: list[str]
    # The environment itself also holds its state, which must be left alone.
    is_base: bool = False

    def numbers(self) -> Fields:
        """A copy of each field that could be a statistic, or could become one."""
        fields = {name: untensored(value) for name, value in self.fields.items() if self.may_hold(name)}
        return {name: copy.copy(value) for name, value in fields.items() if value is None or is_numeric(name, value)}

    def may_hold(self, name: Any) -> bool:
        return not self.is_base or name in self.signs or any(kind.search(str(name)) for kind in (SPREAD, COUNT))


class Statistics:
    """The numbers in wrappers that transform observations or rewards, and in any part whose mean moves.

    Only those that have changed since the environment was built count, so settings are left alone.
    """

    def __init__(self, env: Any) -> None:
        # Of Gymnasium's own wrappers, only these keep anything from one episode to the next.
        self.layers = [
            layer
            for layer in layers(env)
            if not type(layer).__module__.startswith("gymnasium.")
            or type(layer).__name__.startswith(("Normalize", "Transform"))
        ]
        self.base = layers(env)[-1]
        self.first = {
            f"{holder.path}.{name}": value for holder in self.holders() for name, value in holder.numbers().items()
        }
        self.may_exist = bool(self.first) or any(layer is not self.base for layer in self.layers)
        self.frozen: dict[str, Any] | None = None
        self.switches = [layer for layer in self.layers if getattr(type(layer), "update_running_mean", None)]
        self.switches = [layer for layer in self.switches if layer.update_running_mean]

    def holders(self) -> Iterator[Holder]:
        for number, layer in enumerate(self.layers):
            for path, part, fields in parts(layer, f"{number}.{type(layer).__name__}"):
                if isinstance(part, gymnasium.Space):
                    continue
                names = [name for name in fields if isinstance(name, str)]
                if part is self.base:
                    names = [name for name in names if name not in set_by_reset(type(part).reset)]
                signs = list(filter(MEAN.search, names)) if any(map(SPREAD.search, names)) else []
                if isinstance(layer, TRANSFORMS):
                    episodic = set_by_reset(type(layer).reset)
                    if episodic.isdisjoint(path.split(".")[2:3]):
                        signs += [name for name in names if part is not layer or name not in episodic]
                if signs:
                    yield Holder(path, type(layer).__name__, fields, signs, part is self.base)

    def changes(self, holder: Holder) -> Fields:
        changed = {
            name: value
            for name, value in holder.numbers().items()
            if value is not None and not is_same(value, self.first.get(f"{holder.path}.{name}"))
        }
        # A total such as `reward_sum` beside a fixed `noise_std` is no statistic.
        return changed if not holder.is_base or any(map(SPREAD.search, changed)) else {}

    def learners(self) -> list[tuple[Holder, Fields]]:
        """With what has changed in each. Counts alone make no statistics, but are kept beside them."""
        changed = [(holder, self.changes(holder)) for holder in self.holders()]
        changed = [(holder, changes) for holder, changes in changed if changes.keys() & holder.signs]
        learning = {
            holder.layer_name
            for holder, changes in changed
            if any(np.asarray(changes[name]).dtype.kind == "f" for name in changes.keys() & holder.signs)
        }
        return [(holder, changes) for holder, changes in changed if holder.layer_name in learning]

    def read(self) -> dict[str, Any] | None:
        learners = self.learners()
        values = {
            f"{holder.path}.{name}": [np.asarray(value).tolist(), value.dtype.name if hasattr(value, "dtype") else None]
            for holder, changes in learners
            for name, value in changes.items()
        }
        names = sorted({holder.layer_name for holder, _ in learners})
        return {"holders": names, "values": json.dumps(values)} if names else None

    def write(self, text: str, frozen: bool) -> None:
        given = {path: value if kind is None else np.array(value, kind) for path, (value, kind) in json.loads(text).items()}
        self.apply(given)
        self.frozen = given if frozen else None
        for layer in self.switches:
            layer.update_running_mean = not frozen

    def thaw(self) -> None:
        self.frozen = None
        for layer in self.switches:
            layer.update_running_mean = True

    def start_episode(self) -> None:
        """A home-made wrapper has no switch to stop it learning, so what it learned is undone."""
        if self.frozen is not None:
            self.apply(self.frozen)

    def apply(self, given: dict[str, Any]) -> None:
        # Whatever else has changed, such as a place in the data, is the environment's own state.
        learned = [f"{holder.path}.{name}" for holder, changes in self.learners() for name in changes]
        values = {**{path: self.first[path] for path in learned if path in self.first}, **given}
        for holder in self.holders():
            for name, present in holder.fields.items():
                if f"{holder.path}.{name}" in values:
                    value = copy.copy(values[f"{holder.path}.{name}"])
                    holder.fields[name] = present.new_tensor(value) if is_tensor(present) else value


def is_tensor(value: Any) -> bool:
    return type(value).__module__ == "torch" and type(value).__name__ == "Tensor"


def untensored(value: Any) -> Any:
    return value.detach().cpu().numpy() if is_tensor(value) else value


def is_numeric(name: Any, value: Any) -> bool:
    if isinstance(value, list):
        is_moment = MEAN.search(str(name)) or SPREAD.search(str(name))
        return bool(is_moment) and all(isinstance(item, (int, float, np.number)) for item in value)
    return isinstance(value, (int, float, np.number, np.ndarray)) and np.asarray(value).dtype.kind in "fiu"


def is_same(value: Any, first: Any) -> bool:
    return first is not None and np.array_equal(value, first, equal_nan=True)


@functools.cache
def set_by_reset(reset: Any) -> frozenset[str]:
    """The attributes that `reset` assigns before it reads them, which so last for one episode only."""
    first_uses: dict[str, str] = {}
    for instruction in dis.get_instructions(reset) if hasattr(reset, "__code__") else ():
        if instruction.opname in ("LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR"):
            first_uses.setdefault(instruction.argval, instruction.opname)
    return frozenset(name for name, use in first_uses.items() if use == "STORE_ATTR")
