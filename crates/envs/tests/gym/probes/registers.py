"""Registers an environment whose module is imported only when it is first built."""

import gymnasium

gymnasium.register("Later-v0", "dice:Layouts")
