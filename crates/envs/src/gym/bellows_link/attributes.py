"""Looking inside an environment and its wrappers."""

from __future__ import annotations

import types
from collections.abc import Iterator
from typing import Any

import gymnasium

Fields = dict[str, Any]
# A larger table is the environment's data, not one of its parts.
MOST_FIELDS = 500


def layers(env: Any) -> list[Any]:
    """The wrappers from the outside in, and then the environment itself."""
    found = [env]
    while isinstance(found[-1], gymnasium.Wrapper):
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
            is_layer = name == "env" and isinstance(value, gymnasium.Wrapper)
            if isinstance(name, str) and not is_layer and not isinstance(inner, (type, types.ModuleType)):
                yield from parts(inner, f"{path}.{name}", depth - 1)
