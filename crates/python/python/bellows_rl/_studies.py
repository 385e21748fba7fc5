"""Many runs, and the check of an environment."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bellows_rl._tasks import Task, count
from bellows_rl._watching import framed_report


class Findings:
    """What a study or a search showed. `summary` is what `--json` prints."""

    def __init__(self, folder: Path, summary: str, prose: str) -> None:
        self.folder, self._prose = folder.absolute(), prose
        self.summary: dict[str, Any] = json.loads(summary)

    def __repr__(self) -> str:
        return self._prose

    def _repr_html_(self) -> str | None:
        return framed_report(self.folder)


def study(
    algorithm: str,
    env: Any,
    *,
    seeds: int | range = 10,
    vary: str | Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Findings:
    """Trains on many seeds, and compares the arms that `vary` gives, such as "gamma=0.9,0.99"."""
    span = seeds if isinstance(seeds, range) else range(count("seeds", seeds))
    if span.step != 1 or span.start < 0:
        raise ValueError(f"`seeds` must rise by 1 from 0 or more, unlike {seeds!r}")
    training = Task(env).training(algorithm, {**(settings or {}), **keywords}, listed(vary), is_study=True)
    return Findings(*training.study(span.start, span.stop))


def tune(
    algorithm: str,
    env: Any,
    *,
    trials: int = 16,
    seeds: int = 20,
    vary: str | Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Findings:
    """Searches for better settings, and confirms the winner on so many fresh `seeds`."""
    training = Task(env).training(algorithm, {**(settings or {}), **keywords}, listed(vary), is_study=True)
    return Findings(*training.tune(count("trials", trials), count("seeds", seeds)))


def check_env(env: Any, *, settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Plays `env` at random, and prints and returns what that shows. A fault is a `ValueError`."""
    found, prose = Task(env).training("ppo", settings or {}).check()
    print(prose)
    checkup: dict[str, Any] = json.loads(found)
    if checkup["faults"]:
        raise ValueError(checkup["faults"][0])
    return checkup


def listed(vary: str | Sequence[str]) -> Sequence[str]:
    return [vary] if isinstance(vary, str) else vary
