"""Failures, as the one line that a user is shown."""

from __future__ import annotations

import traceback

OLD_API = (
    "that is the old Gym API. Gymnasium's has `reset(self, *, seed=None, options=None)` return "
    "(observation, info), and `step` return (observation, reward, terminated, truncated, info), with "
    "spaces from `gymnasium.spaces`. Change those, or wrap it in shimmy's GymV21CompatibilityV0"
)


class LinkError(Exception):
    """A fault whose message says it all, with no need of a traceback."""


def describe(error: BaseException) -> str:
    text = str(error)[:700]
    if isinstance(error, LinkError):
        return text
    text = f"{type(error).__name__}: {text}" if text else type(error).__name__
    # Gymnasium raises some errors anew, far from where they began.
    origin = error.__cause__ or error
    places = [place for place in traceback.extract_tb(origin.__traceback__) if not place.filename.startswith("<")]
    if places:
        text += f" ({places[-1].filename}, line {places[-1].lineno}, in {places[-1].name})"
    return text


def brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
