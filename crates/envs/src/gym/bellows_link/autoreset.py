"""How a `VectorEnv` starts episodes: by itself, and for some of its copies on request."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from bellows_link.errors import LinkError

MASK = "reset_mask"
# Takes a flag and a seed for each copy, and gives the observations and the info.
PartialReset = Callable[[Any, "list[int | None]"], Any]


def resets_in_same_step(env: Any) -> bool:
    # Gymnasium's own classes write the mode into `metadata` that other instances share.
    mode = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
    return str(getattr(mode, "value", mode)).replace("_", "").lower() == "samestep"


def takes_seed_list(env: Any) -> bool:
    return isinstance(env.unwrapped, (SyncVectorEnv, AsyncVectorEnv))


def check_resets_hold(env: Any) -> None:
    base = env.unwrapped
    if isinstance(base, AsyncVectorEnv) and not base.shared_memory and not resets_in_same_step(env):
        raise LinkError(
            "without shared memory an AsyncVectorEnv still takes an episode for ended after `reset`; build it with "
            "`shared_memory=True` or `autoreset_mode=AutoresetMode.SAME_STEP`"
        )


class WatchedOptions(dict[str, Any]):
    """Notes whether the mask was taken from it."""

    is_read = False

    def __getitem__(self, key: str) -> Any:
        self.is_read |= key == MASK
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def pop(self, key: str, *default: Any) -> Any:
        self.is_read |= key == MASK
        return super().pop(key, *default)


def find_partial_reset(env: Any, seed: int) -> PartialReset | None:
    """By trying it. One that knows no `reset_mask` would reset every copy without a word."""
    base, first = env.unwrapped, np.arange(env.num_envs) == 0
    is_cartpole = f"{type(base).__module__}.{type(base).__name__}" == (
        "gymnasium.envs.classic_control.cartpole.CartPoleVectorEnv"
    )
    reset = functools.partial(reset_cartpoles if is_cartpole else reset_some, env)
    options = WatchedOptions({MASK: first})
    env.reset(seed=seed)
    try:
        # A wrapper may read the mask for its own ends, or refuse it.
        base.reset(options=options)
        if not (options.is_read or is_cartpole):
            return None
        reset(first, [seed] * env.num_envs)
    except (AssertionError, NotImplementedError, TypeError, ValueError):
        return None
    return reset


def reset_some(env: Any, chosen: Any, seeds: list[int | None]) -> Any:
    return env.reset(seed=seeds if takes_seed_list(env) else None, options={MASK: chosen})


def reset_cartpoles(env: Any, chosen: Any, seeds: list[int | None]) -> Any:
    """What `make_vec("CartPole-v1")` gives knows no `reset_mask`, so it is taught one, beneath any wrappers."""
    base = env.unwrapped

    def reset(**_: Any) -> Any:
        base.state[:, chosen] = base.np_random.uniform(base.low, base.high, (4, np.count_nonzero(chosen)))
        base.steps[chosen], base.prev_done[chosen] = 0, False
        return base.state.T.astype(np.float32), {}

    base.reset = reset
    try:
        return reset_some(env, chosen, seeds)
    finally:
        del base.reset
