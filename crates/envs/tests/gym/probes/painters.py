"""Environments that draw."""

import numpy as np
from probe import Probe


class Painter(Probe):
    def __init__(self, pixels, render_mode=None):
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 4}
        self.pixels, self.render_mode = pixels, render_mode

    def render(self):
        return np.array(self.pixels) if self.render_mode == "rgb_array" else None


class Undeclared(Probe):
    """Has a canvas only if it was built to draw."""

    def __init__(self, render_mode=None):
        self.canvas = np.full((1, 1, 3), 9) if render_mode == "rgb_array" else None

    def render(self):
        return self.canvas
