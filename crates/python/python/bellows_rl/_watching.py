"""The progress bar, the caller's callback, and reports in a notebook."""

from __future__ import annotations

import html
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

BAR_WIDTH = 30


@dataclass
class Event:
    """What a callback is told. `kind` is "episode", "metrics" or "validation"."""

    kind: str
    steps: int
    episodes: int
    values: dict[str, float]
    _stops: bool = field(default=False, repr=False)
    _numbers: list[tuple[str, float]] = field(default_factory=list, repr=False)

    def log(self, name: str, value: float) -> None:
        """Logs a number of your own at this step."""
        self._numbers.append((name, float(value)))

    def stop(self) -> None:
        """Ends training. The run is saved and tested, and can be resumed."""
        self._stops = True


def listener(callback: Callable[[Event], Any]) -> Callable[..., Any]:
    def tell(kind: str, steps: int, episodes: int, values: list[tuple[str, float]]) -> Any:
        event = Event(kind, steps, episodes, dict(values))
        callback(event)
        return event._stops, event._numbers

    return tell


class ProgressBar:
    def __init__(self, is_shown: bool | None) -> None:
        has_viewer = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self.is_shown = has_viewer if is_shown is None else is_shown
        self.line, self.recent = "", ""
        self.episodes: int | None = None
        self.total = 0.0

    def __call__(self, steps: int, budget: int, episodes: int, total: float) -> None:
        if self.episodes is not None and episodes > self.episodes:
            self.recent = f", return {(total - self.total) / (episodes - self.episodes):.4g}"
        self.episodes, self.total = episodes, total
        bar = f"[{'#' * (BAR_WIDTH * steps // budget):<{BAR_WIDTH}}] " if budget else ""
        self.show(f"{bar}{steps:,} steps{self.recent}")

    def show(self, line: str, end: str = "") -> None:
        if self.is_shown and (line or self.line):
            print(f"\r{line:<{len(self.line)}}", end=end, file=sys.stderr, flush=True)
        self.line = line


def framed_report(folder: Path) -> str | None:
    """In a frame of its own, so that its styles stay out of the notebook."""
    page = folder / "report.html"
    if not page.exists():
        return None
    source = html.escape(page.read_text(encoding="utf-8"))
    return f'<iframe sandbox srcdoc="{source}" style="width:100%;height:720px;border:0"></iframe>'
