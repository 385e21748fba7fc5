"""Registers its environment only when asked to."""

import gymnasium
from probe import Probe


def register_envs():
    gymnasium.register("Plugin/Late-v0", Probe)
