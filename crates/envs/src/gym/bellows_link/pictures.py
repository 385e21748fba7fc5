"""What an environment draws, as pixels."""

from __future__ import annotations

import math
import struct
from typing import Any

import numpy as np

from bellows_link.attributes import layers

WIDTH = struct.Struct("<I")


def render(env: Any) -> bytes:
    """The width and the pixels, or nothing."""
    base = layers(env)[-1]
    mode = getattr(base, "render_mode", None)
    if mode is None:
        base.render_mode = "rgb_array"
    try:
        picture = np.asarray(env.render())
    except NotImplementedError:
        return b""
    finally:
        if mode is None:
            base.render_mode = None
    if picture.ndim >= 2 and picture.shape[2:] in ((), (1,)):
        picture = np.dstack([picture] * 3)
    if picture.ndim != 3 or picture.shape[2] not in (3, 4) or picture.size == 0:
        return b""
    if picture.dtype.kind == "f" and picture.max() <= 1:
        picture = picture * 255
    return WIDTH.pack(picture.shape[1]) + bytes(picture[:, :, :3].clip(0, 255).astype(np.uint8).tobytes())


def seconds_per_step(env: Any) -> float:
    rate = metadata_of(env).get("render_fps")
    return 1 / rate if isinstance(rate, (int, float)) and 0 < rate < math.inf else 0.1


def renders(env: Any, is_asked: bool) -> bool:
    """Unasked, a `render` that does not offer an array is left alone, since it may open a window."""
    mode = getattr(layers(env)[-1], "render_mode", None)
    may_try = "rgb_array" in (metadata_of(env).get("render_modes") or ()) or (is_asked and hasattr(env, "render"))
    return mode == "rgb_array" or (mode is None and may_try)


def metadata_of(env: Any) -> dict[str, Any]:
    metadata = getattr(env, "metadata", None)
    return metadata if isinstance(metadata, dict) else {}
