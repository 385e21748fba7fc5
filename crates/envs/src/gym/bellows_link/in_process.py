"""The link within the caller's own interpreter, which it leaves as it found it."""

from __future__ import annotations

import contextlib
import functools
import weakref
from collections.abc import Callable
from typing import Any

import gymnasium

from bellows_link import loading
from bellows_link.attributes import layers
from bellows_link.errors import LinkError, brief
from bellows_link.seeding import Loan
from bellows_link.server import Server

# The vector environments that an open link is stepping, by their `id`.
IN_USE: weakref.WeakValueDictionary[int, InProcess] = weakref.WeakValueDictionary()


class InProcess(Server):
    """`source` is an id, an environment, a `VectorEnv`, or a function or class that makes either.

    `answer` raises what the environment raises, and `LinkError` for a fault that the link finds.
    """

    def __init__(self, source: Any) -> None:
        super().__init__()
        self.source = source
        self.is_given = not isinstance(source, type) and hasattr(source, "reset") and hasattr(source, "step")
        if not (self.is_given or isinstance(source, str) or callable(source)):
            raise LinkError(f"{brief(source)} is not an id, an environment, a VectorEnv or a function that makes one")
        self.undo = contextlib.ExitStack()
        self.loan: Loan | None = None

    def make(self, *positional: Any, **arguments: Any) -> dict[str, Any]:
        self.loan = self.loan or Loan()
        description = super().make(*positional, **arguments)
        if self.lockstep:
            IN_USE[id(self.lockstep.env)] = self
        elif all(follows_its_seed(copy.env) for copy in self.copies):
            for copy in self.copies:
                copy.generators = None
            self.return_loan()
        return {**description, "is_given": self.is_given}

    def find(self, name: str, kwargs: dict[str, Any], step_limit: int, draws: bool) -> Callable[[], Any]:
        source = self.source
        if isinstance(source, str):
            return loading.find(source.removeprefix("gym:"), kwargs, step_limit, draws)
        if self.is_given and kwargs:
            raise LinkError("an environment object takes no `env.kwargs` or `eval.kwargs`; pass a function that makes one")
        if draws and not self.is_given and "render_mode" in loading.parameters(source):
            kwargs = {"render_mode": "rgb_array", **kwargs}
        return functools.partial(self.build, kwargs)

    def build(self, kwargs: dict[str, Any]) -> Any:
        env = self.source if self.is_given else self.source(**kwargs)
        if id(env) in IN_USE or any(env is copy.env for copy in self.copies):
            raise LinkError(
                "an environment object is only one copy, and it is in use; for more, pass a function that makes "
                "a new environment each time"
            )
        return env

    def apply_step_limit(self, env: Any, chosen: int) -> int | None:
        for layer in layers(env):
            if isinstance(layer, gymnasium.wrappers.TimeLimit):
                self.undo.callback(setattr, layer, "_max_episode_steps", layer._max_episode_steps)
        return super().apply_step_limit(env, chosen)

    def close(self) -> None:
        """Closes what it built, and nothing that it was given. Bellows calls this; calling it again does no harm."""
        if self.lockstep:
            IN_USE.pop(id(self.lockstep.env), None)
        made: list[Any] = [self.lockstep] if self.lockstep else self.copies
        built, self.unclosed, self.copies, self.lockstep = self.unclosed, [], [], None
        with self.undo:
            self.undo.callback(self.return_loan)
            for env in () if self.is_given else built:
                self.undo.callback(getattr(env, "close", lambda: None))
            for copy in made:
                copy.statistics.thaw()

    def return_loan(self) -> None:
        if self.loan:
            self.loan.end()
        self.loan = None


def follows_its_seed(env: Any) -> bool:
    """Gymnasium's own classes draw only from the generator that `reset` seeds, unless they are given a function."""
    kinds = [type(layer) for layer in layers(env)]
    return all(kind.__module__.startswith("gymnasium.") and "Transform" not in kind.__name__ for kind in kinds)
