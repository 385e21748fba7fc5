"""From what a caller gives as an environment to what the native module takes."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from bellows_rl import _native

OPTIONS = ("steps", "episodes", "preset", "init", "out", "threads")


class Task:
    """An id, an environment, a `VectorEnv`, or a function that makes one."""

    def __init__(self, env: Any, stored_id: str | None = None) -> None:
        self.is_object = not isinstance(env, type) and hasattr(env, "step")
        if not (self.is_object or isinstance(env, str) or callable(env)):
            raise ValueError(f"{env!r} is not an id, an environment, a VectorEnv or a function that makes one")
        self.id = stored_id or id_of(env, self.is_object)
        self.source = self.id if isinstance(env, str) else env
        is_python = not isinstance(env, str) or self.id.startswith("gym:")
        if is_python and not self.id.startswith(("gym:", "python:")):
            raise ValueError(f"this run is of the built-in {self.id}, so it takes no Python environment")
        self.make_link = self.link if is_python else None
        # Those of the observations and the actions, once an environment has shown them.
        self.spaces: tuple[Any, Any] = spaces_of(env) if self.is_object else (None, None)

    def link(self) -> Any:
        # Imported late, which keeps `import bellows_rl` quick.
        from bellows_link.in_process import InProcess

        task = self

        class Noting(InProcess):
            def apply_step_limit(self, env: Any, chosen: int) -> int | None:
                task.spaces = spaces_of(env)
                return super().apply_step_limit(env, chosen)

        return Noting(self.source)

    def training(
        self, algorithm: str, given: Mapping[str, Any], vary: Sequence[str] = (), is_study: bool = False
    ) -> _native.Training:
        settings = dict(given)
        options = {name: settings.pop(name, None) for name in OPTIONS}
        for name in ("steps", "episodes", "threads"):
            options[name] = None if options[name] is None else count(name, options[name])
        if self.is_object:
            settings.setdefault("env.count", getattr(self.source, "num_envs", 1))
        if is_study and self.make_link:
            # Runs in one interpreter would share its lock and its random generators.
            options["threads"] = 1
        options.update(vary=list(vary), is_study=is_study)
        return _native.Training(algorithm, self.id, self.make_link, settings, options)


def count(name: str, value: Any) -> int:
    if isinstance(value, str) or not (1 <= value < 2**63 and value == int(value)):
        raise ValueError(f"`{name}` must be a whole number, 1 or more, not {value!r}")
    return int(value)


def spaces_of(env: Any) -> tuple[Any, Any]:
    prefix = "single_" if hasattr(env, "single_action_space") else ""
    return getattr(env, f"{prefix}observation_space", None), getattr(env, f"{prefix}action_space", None)


def id_of(env: Any, is_object: bool) -> str:
    """A `gym:` id only where the command line would build the very same environment from it."""
    if isinstance(env, str):
        return env if env.startswith("gym:") or _native.is_built_in(env) else f"gym:{env}"
    if is_object:
        return f"gym:{env.spec.id}" if is_as_registered(env) else f"python:{type(getattr(env, 'unwrapped', env)).__name__}"
    module, name = getattr(env, "__module__", ""), getattr(env, "__name__", type(env).__name__)
    is_importable = module != "__main__" and getattr(sys.modules.get(module), name, None) is env
    return f"gym:{module}:{name}" if is_importable else f"python:{name.strip('<>')}"


def is_as_registered(env: Any) -> bool:
    import gymnasium

    spec = getattr(env, "spec", None) if isinstance(env, gymnasium.Env) else None
    if spec is None or (registered := gymnasium.registry.get(spec.id)) is None:
        return False
    own, usual = (
        repr([{**each.kwargs, "render_mode": None}, each.max_episode_steps, each.additional_wrappers])
        for each in (spec, registered)
    )
    return own == usual
