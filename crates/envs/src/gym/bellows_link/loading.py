"""From the name that a user typed to an environment."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import inspect
import os
import re
import sys
from typing import Any

import gymnasium

from bellows_link.attributes import layers
from bellows_link.errors import OLD_API, LinkError, brief, describe

# The packages that register the namespaces which people most often ask for.
PACKAGES = {"ALE": "ale_py", "MinAtar": "minatar.gym", "dm_control": "shimmy"}
STOCK_IDS = set(gymnasium.registry)


def make(name: str, kwargs: dict[str, Any], step_limit: int, draws: bool) -> Any:
    module, attribute = import_source(name), name.rpartition(":")[2]
    own_ids = [spec.name for key, spec in gymnasium.registry.items() if key not in STOCK_IDS]
    creator = None if attribute in own_ids else getattr(module, attribute, None)
    try:
        env = build(creator, kwargs, draws) if callable(creator) else registered(name, kwargs, step_limit, draws)
    except TypeError as error:
        raise explain_arguments(error, kwargs) from error.__cause__
    if isinstance(env, gymnasium.vector.VectorEnv):
        raise LinkError("it is a VectorEnv; return one environment, and set `env.count` for more copies")
    if not (hasattr(env, "reset") and hasattr(env, "step")):
        raise LinkError(f"`{attribute}` gave {brief(env)}, which is not an environment")
    return env


def import_source(name: str) -> Any:
    """The module or file that `name` starts with, if it starts with one."""
    source = name.rpartition(":")[0]
    return load(source) if source else None


def step_limit_of(env: Any) -> int | None:
    limits = [layer._max_episode_steps for layer in layers(env) if isinstance(layer, gymnasium.wrappers.TimeLimit)]
    return int(min(limits)) if limits else None


@functools.cache
def load(source: str) -> Any:
    if not source.endswith(".py"):
        return importlib.import_module(source)
    path = os.path.abspath(os.path.expanduser(source))
    stem = os.path.basename(path)[: -len(".py")]
    spec = importlib.util.spec_from_file_location(stem, path)
    if not (spec and spec.loader and os.path.isfile(path)):
        raise LinkError(f"there is no file {path}")
    sys.path.insert(0, os.path.dirname(path))
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(stem, module)
    spec.loader.exec_module(module)
    return module


def build(creator: Any, kwargs: dict[str, Any], draws: bool) -> Any:
    if draws and "render_mode" in inspect.signature(creator).parameters:
        kwargs = {"render_mode": "rgb_array", **kwargs}
    return creator(**kwargs)


def registered(name: str, kwargs: dict[str, Any], step_limit: int, draws: bool) -> Any:
    source, _, env_id = name.rpartition(":")
    options = {"disable_env_checker": True, **kwargs, **({"max_episode_steps": step_limit} if step_limit else {})}
    entry = getattr(gymnasium.registry.get(env_id), "entry_point", None)
    creator = gymnasium.envs.registration.load_env_creator(entry) if isinstance(entry, str) else entry
    if inspect.isclass(creator) and any(base.__module__ == "gym.core" for base in creator.__mro__):
        raise LinkError(f"it is a `gym.Env`; {OLD_API}")
    if draws and creator and "render_mode" in inspect.signature(creator).parameters:
        options.setdefault("render_mode", "rgb_array")
    try:
        return gymnasium.make(env_id, **options)
    except gymnasium.error.DependencyNotInstalled as error:
        raise LinkError(str(error)) from None
    except gymnasium.error.UnregisteredEnv as error:
        raise LinkError(f"{error} {remedy(source, env_id)}") from None


def remedy(source: str, env_id: str) -> str:
    old_registry = getattr(sys.modules.get("gym.envs.registration"), "registry", {})
    if env_id in getattr(old_registry, "env_specs", old_registry):
        return f"It is registered with the package `gym`; {OLD_API}."
    if source:
        return f"Nor has {source} a class or function `{env_id}`."
    package = PACKAGES.get(env_id.partition("/")[0], "MODULE")
    return f"If a package registers it, install that and have it imported first: gym:{package}:{env_id}"


def explain_arguments(error: TypeError, kwargs: dict[str, Any]) -> Exception:
    """Names the settings behind a wrong call of the constructor."""
    if missing := re.search(r"missing \d+ required [\w-]+ arguments?: ((?:'\w+'(?:, and |, | and )?)+)", str(error)):
        settings = " ".join(f"--set env.kwargs.{name}=VALUE" for name in re.findall(r"'(\w+)'", missing[1]))
        return LinkError(f"{describe(error.__cause__ or error)}; give it with {settings}")
    if (unknown := re.search(r"unexpected keyword argument '(.+?)'", str(error))) and unknown[1] in kwargs:
        return LinkError(f"its constructor has no argument `{unknown[1]}`, which `env.kwargs.{unknown[1]}` would set")
    return error
