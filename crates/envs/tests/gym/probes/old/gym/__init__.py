"""As much of the package `gym` as the link looks at."""

from gym.core import Env
from gym.envs.registration import register
from gym.spaces import Discrete

__all__ = ["Discrete", "Env", "register"]
