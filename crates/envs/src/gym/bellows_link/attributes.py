"""Looking inside an environment and its wrappers."""

from __future__ import annotations

import gc
import os
import sys
import types
from collections.abc import Iterator
from typing import Any

import gymnasium

Fields = dict[str, Any]
# A larger table is the environment's data, not one of its parts.
MOST_FIELDS = 500
MOST_OBJECTS = 50_000
WRAPPERS = (gymnasium.Wrapper, getattr(gymnasium.vector, "VectorWrapper", gymnasium.Wrapper))
LIBRARY = os.path.dirname(os.__file__) + os.sep


def layers(env: Any) -> list[Any]:
    """The wrappers from the outside in, and then the environment itself."""
    found = [env]
    while isinstance(found[-1], WRAPPERS):
        found.append(found[-1].env)
    return found


def parts(value: Any, path: str, depth: int = 2) -> Iterator[tuple[str, Any, Fields]]:
    """`value` and the objects and dictionaries that it holds, each with its path and its writable fields."""
    fields = value if isinstance(value, dict) else getattr(value, "__dict__", None)
    if not isinstance(fields, dict) or len(fields) > MOST_FIELDS:
        return
    yield path, value, fields
    if depth > 0:
        for name, inner in fields.items():
            is_layer = name == "env" and isinstance(value, WRAPPERS)
            if isinstance(name, str) and not is_layer and not isinstance(inner, (type, types.ModuleType)):
                yield from parts(inner, f"{path}.{name}", depth - 1)


def reachable(env: Any, kinds: tuple[type, ...]) -> list[Any]:
    """The objects of `kinds` that `env` refers to, nearest first, also by way of its own classes and modules."""
    packages = {type(layer).__module__.partition(".")[0] for layer in layers(env)} - {"gymnasium"}

    def is_own(module: Any) -> bool:
        # A notebook's or a script's variables are the caller's, even if the environment is defined among them.
        if module == "__main__":
            return False
        path = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
        is_installed = not path or path.startswith(LIBRARY) or "-packages" in path
        return str(module).partition(".")[0] in packages or not is_installed

    def leads_on(value: Any) -> bool:
        # Unlike `isinstance`, this runs no code of a proxy or a lazy module.
        kind = type(value)
        if issubclass(kind, types.ModuleType):
            return kind is types.ModuleType and is_own(vars(value).get("__name__"))
        if issubclass(kind, (type, types.FunctionType)):
            return is_own(getattr(value, "__module__", None))
        is_data = kind in (list, tuple, dict) and len(value) > MOST_FIELDS
        # The order of a set, and the callers in a traceback, differ from one copy to the next.
        return not is_data and kind not in (set, frozenset, types.TracebackType)

    found, seen = [env], {id(env)}
    for value in found:
        if len(found) < MOST_OBJECTS and leads_on(value):
            for inner in filter(gc.is_tracked, gc.get_referents(value)):
                if id(inner) not in seen:
                    seen.add(id(inner))
                    found.append(inner)
    return [value for value in found if issubclass(type(value), kinds)]
