"""Training one run, and what can be done with it."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bellows_rl import _native
from bellows_rl._policy import Policy
from bellows_rl._tasks import Task
from bellows_rl._watching import Event, ProgressBar, framed_report, listener


class Run:
    """A run's folder, which the command line can use too."""

    def __init__(self, folder: str | os.PathLike[str], task: Task | None = None) -> None:
        found, self.algorithm, self.env_id, summary = _native.describe(folder)
        self.folder = found.absolute()
        self._summary: dict[str, Any] | None = json.loads(summary)
        self._task = task
        self._policy: Policy | None = None

    @property
    def summary(self) -> dict[str, Any]:
        """What `--json` prints: the counts, the times and the test."""
        if self._summary is None:
            raise ValueError(f"{self.folder} was cut short, and has no summary until it is resumed")
        return self._summary

    @property
    def policy(self) -> Policy:
        """The policy that validation kept."""
        if self._policy is None:
            native = _native.Policy(self.folder)
            self._policy = Policy(native, self._spaces(json.loads(native.spaces())))
        return self._policy

    def _spaces(self, described: dict[str, Any]) -> tuple[Any, Any]:
        """Gymnasium's own, where the sizes that a policy knows may not tell how to read a value."""
        is_renumbered = (self.folder / "renumbered.txt").exists()
        may_have_parts = isinstance(described["observations"], int) or isinstance(described["actions"], dict)
        can_ask = self._task is not None or self.env_id.startswith("gym:")
        if is_renumbered or (may_have_parts and can_ask):
            self._task = self._own(None)
            if self._task.make_link and self._task.spaces[0] is None:
                self.evaluate(episodes=1)
        return self._task.spaces if self._task else (None, None)

    def evaluate(
        self,
        env: Any = None,
        *,
        episodes: int | None = None,
        seed: int | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Tests the policy in `env`, or in its own environment. The run's files do not change."""
        task = self._own(None) if env is None else Task(env)
        changes = {**({} if episodes is None else {"eval.episodes": episodes}), **(settings or {})}
        test: dict[str, Any] = json.loads(_native.evaluate(self.folder, task.id, task.make_link, changes, seed))
        return test

    def resume(
        self,
        env: Any = None,
        *,
        steps: int | None = None,
        episodes: int | None = None,
        callback: Callable[[Event], Any] | None = None,
        progress: bool | None = None,
    ) -> Run:
        """Goes on as if it had not stopped, up to a larger total if one is given. Returns itself."""
        task = self._own(env)
        training = task.training(self.algorithm, {"steps": steps, "episodes": episodes})
        self._policy = None
        vars(self).update(vars(attend(training, task, self.folder, callback, progress)))
        return self

    def export(self, path: str | os.PathLike[str]) -> None:
        """Writes the policy as ONNX, Rust or C, by the ending .onnx, .rs or .h."""
        for note in _native.export(self.folder, path):
            warnings.warn(note.partition(": ")[2], stacklevel=2)

    def _own(self, env: Any) -> Task:
        if env is None and self._task:
            return self._task
        if env is None and self.env_id.startswith("python:"):
            raise ValueError(f"this run was trained on {self.env_id}, which only you can make; pass it as `env`")
        return Task(self.env_id if env is None else env, self.env_id)

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        test = self._summary and self._summary["eval"]
        score = f", test mean {test['mean']:.4g}" if test else ""
        return f"<Run of {self.algorithm} on {self.env_id}{score}, in {self.folder}>"

    def _repr_html_(self) -> str | None:
        return framed_report(self.folder)


def train(
    algorithm: str,
    env: Any,
    *,
    callback: Callable[[Event], Any] | None = None,
    progress: bool | None = None,
    settings: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Run:
    """Trains, tests and saves a run.

    `env` is an id, an environment, a `VectorEnv`, or a function that makes one. Settings are keywords, and
    those with a dot go in `settings`. `steps`, `episodes`, `seed`, `preset`, `init`, `out` and `threads` are
    the command line's flags.
    """
    task = Task(env)
    return attend(task.training(algorithm, {**(settings or {}), **keywords}), task, None, callback, progress)


def load(folder: str | os.PathLike[str], env: Any = None) -> Run:
    """A saved run. `env` becomes its own environment."""
    run = Run(folder)
    run._task = None if env is None else Task(env, run.env_id)
    return run


def attend(
    training: _native.Training,
    task: Task,
    folder: Path | None,
    callback: Callable[[Event], Any] | None,
    progress: bool | None,
) -> Run:
    bar, last_line = ProgressBar(progress), ""
    try:
        saved, notes = training.run(folder, bar, listener(callback) if callback else None)
        run = Run(saved, task)
        last_line = repr(run).strip("<>")
    finally:
        bar.show(last_line, "\n")
    for note in [*notes, *(found["text"] for found in run.summary["diagnoses"])]:
        warnings.warn(note, stacklevel=3)
    return run
