"""From the name that a user typed to an environment."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Callable
from typing import Any

import gymnasium

from bellows_link.attributes import layers
from bellows_link.errors import OLD_API, LinkError, brief, describe

# The packages that register the namespaces which people most often ask for.
PACKAGES = {"ALE": "ale_py", "MinAtar": "minatar.gym", "dm_control": "shimmy"}
STOCK_IDS = set(gymnasium.registry)


def find(name: str, kwargs: dict[str, Any], step_limit: int, draws: bool) -> Callable[[], Any]:
    """Imports all that `name` needs, and gives the call that builds a copy."""
    source, _, attribute = name.rpartition(":")
    if attribute.endswith(".py"):
        raise LinkError(f"name a class, a function or an id in that file, as in gym:{name}:MyEnv")
    module = load(source) if source else None
    creator = getattr(module, attribute, None)
    if not (callable(creator) or spec_of(attribute)):
        register_on_request(module, attribute)
    spec = spec_of(attribute)
    build = creator
    if not callable(creator) or (spec and spec.id not in STOCK_IDS):
        creator = entry_point(spec)
        build = functools.partial(registered, source, spec.id if spec else attribute, step_limit)
    if draws and "render_mode" in parameters(creator):
        kwargs = {"render_mode": "rgb_array", **kwargs}
    return functools.partial(construct, build, creator, kwargs)


def register_on_request(module: Any, env_id: str) -> None:
    """For a package that registers nothing as it is imported, because Gymnasium once called it as a plugin."""
    register: Any = getattr(module, "register_envs", None)
    # Gymnasium's own function of that name takes a module, and does nothing.
    if callable(register) and all(part.default is not part.empty for part in parameters(register).values()):
        register()
    elif "/" in env_id:
        wanted = ("gymnasium.envs", env_id.partition("/")[0])
        # Slow to import, and seldom needed.
        packages = importlib.import_module("importlib.metadata").distributions()
        entries = (entry for package in packages for entry in package.entry_points)
        plugin = next((entry.load() for entry in entries if (entry.group, entry.name) == wanted), None)
        if callable(plugin):
            plugin()


def construct(build: Any, creator: Any, kwargs: dict[str, Any]) -> Any:
    try:
        return build(**kwargs)
    except TypeError as error:
        # Gymnasium raises it anew, far from where it began.
        is_reworded = "was raised from the environment creator" in str(error)
        original = error.__context__ if is_reworded and error.__context__ else error
        raise explain_arguments(original, creator, kwargs) from None


def check_is_environment(env: Any, name: str) -> None:
    if not (hasattr(env, "reset") and hasattr(env, "step")):
        raise LinkError(f"`{name.rpartition(':')[2]}` gave {brief(env)}, which is not an environment")


def apply_step_limit(env: Any, chosen: int) -> int | None:
    """Lifts each `TimeLimit` that would end an episode before the `chosen` limit, and gives the one that holds."""
    limiters = [layer for layer in layers(env) if isinstance(layer, gymnasium.wrappers.TimeLimit)]
    for layer in limiters:
        layer._max_episode_steps = max(layer._max_episode_steps, chosen)
    limits = [int(layer._max_episode_steps) for layer in limiters if layer._max_episode_steps < sys.maxsize]
    return chosen or min(limits, default=None)


@functools.cache
def load(source: str) -> Any:
    if source.endswith(".py"):
        return load_file(os.path.abspath(os.path.expanduser(source)))
    # `import` would give the module that is already loaded, such as Python's own `random`.
    if source in sys.modules and os.path.isfile(f"{source}.py"):
        return load_file(os.path.abspath(f"{source}.py"))
    return importlib.import_module(source)


def load_file(path: str) -> Any:
    name = os.path.basename(path)[: -len(".py")]
    if name in sys.modules:
        name = f"bellows_file_{name}"
    spec = importlib.util.spec_from_file_location(name, path)
    if not (spec and spec.loader and os.path.isfile(path)):
        raise LinkError(f"there is no file {path}")
    sys.path.insert(0, os.path.dirname(path))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except ImportError as error:
        if "no known parent package" in str(error):
            raise LinkError(f"{describe(error)}; name it as a module, as in gym:PACKAGE.{name}:NAME") from None
        raise
    return module


def spec_of(env_id: str) -> Any:
    """What is registered as `env_id`, which without a version means the latest."""
    versions = [spec for key, spec in gymnasium.registry.items() if re.sub(r"-v\d+$", "", key) == env_id]
    return gymnasium.registry.get(env_id) or max(versions, key=lambda spec: spec.version or 0, default=None)


def entry_point(spec: Any) -> Any:
    entry = getattr(spec, "entry_point", None)
    try:
        creator = gymnasium.envs.registration.load_env_creator(entry) if isinstance(entry, str) else entry
    except gymnasium.error.DependencyNotInstalled as error:
        raise LinkError(str(error)) from None
    if inspect.isclass(creator) and any(base.__module__ == "gym.core" for base in creator.__mro__):
        raise LinkError(f"it is a `gym.Env`; {OLD_API}")
    return creator


def parameters(creator: Any) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(creator).parameters)
    except (TypeError, ValueError):
        return {}


def registered(source: str, env_id: str, step_limit: int, /, **kwargs: Any) -> Any:
    options = {"disable_env_checker": True, **kwargs, **({"max_episode_steps": step_limit} if step_limit else {})}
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


def explain_arguments(error: BaseException, creator: Any, kwargs: dict[str, Any]) -> BaseException:
    """Names the settings behind a wrong call of the constructor."""
    if missing := re.search(r"missing \d+ required [\w-]+ arguments?: ((?:'\w+'(?:, and |, | and )?)+)", str(error)):
        names, known = re.findall(r"'(\w+)'", missing[1]), parameters(creator)
        passes_on = any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values())
        # The faulty call may instead be one that the constructor makes.
        if all(name not in kwargs and (passes_on or name in known) for name in names):
            settings = " ".join(f"--set env.kwargs.{name}=VALUE" for name in names)
            return LinkError(f"{error}; give it with {settings}")
    if (unknown := re.search(r"unexpected keyword argument '(.+?)'", str(error))) and unknown[1] in kwargs:
        return LinkError(f"its constructor has no argument `{unknown[1]}`, which `env.kwargs.{unknown[1]}` would set")
    return error
