"""Bellows: fast reinforcement learning for Gymnasium environments."""

from bellows_rl._policy import Policy
from bellows_rl._runs import Run, load, train
from bellows_rl._studies import Findings, check_env, study, tune
from bellows_rl._watching import Event

__all__ = ["Event", "Findings", "Policy", "Run", "check_env", "load", "study", "train", "tune"]
