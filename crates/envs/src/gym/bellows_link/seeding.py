"""Making each episode follow from its seed, wherever the environment draws its random numbers."""

from __future__ import annotations

import hashlib
import itertools
import random
import sys
from typing import Any

import gymnasium
import numpy as np

from bellows_link.attributes import layers, parts

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


def seed_globals(seed: int) -> None:
    """Seeds the global generators, and each NumPy one that is later made without a seed."""
    random.seed(seed)
    np.random.seed(seed)
    draws = itertools.count()

    def entropy(bits: int) -> int:
        return int.from_bytes(hashlib.shake_128(f"{seed} {next(draws)}".encode()).digest(bits // 8), "little")

    vars(np.random.bit_generator)["randbits"] = entropy


class Generators:
    """The generators that an environment keeps for itself, as attributes or in its module."""

    def __init__(self, env: Any) -> None:
        held = [part for layer in layers(env) for part in parts(layer, "")]
        modules = [getattr(sys.modules.get(type(layer).__module__), "__dict__", {}) for layer in layers(env)]
        found = {
            id(value): value
            for fields in [fields for _, _, fields in held] + modules
            for name, value in fields.items()
            if isinstance(value, GENERATORS) and not isinstance(value, random.SystemRandom) and name != "_np_random"
        }
        self.own = list(found.values())
        # Gymnasium makes these anew when they are next needed.
        self.lazy = [fields for _, part, fields in held if isinstance(part, gymnasium.Space)]
        self.lazy += [vars(layer) for layer in layers(env)[-1:] if isinstance(layer, gymnasium.Env)]

    def seed(self, seed: int) -> None:
        for fields in self.lazy:
            fields["_np_random"] = None
        for number, generator in enumerate(self.own, 1):
            if isinstance(generator, random.Random):
                generator.seed(f"{seed} {number}")
            elif isinstance(generator, np.random.Generator):
                generator.bit_generator.state = type(generator.bit_generator)([seed, number]).state
            else:
                generator.set_state(np.random.RandomState([seed, number]).get_state())
