"""Making each episode follow from its seed, wherever the environment draws its random numbers."""

from __future__ import annotations

import hashlib
import os
import random
import tempfile
import threading
import types
import weakref
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from bellows_link.attributes import reachable

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
GLOBAL_GENERATORS = (vars(random)["_inst"], vars(np.random.mtrand)["_rand"])


class Entropy:
    """What a generator that is given no seed takes in place of the system's entropy."""

    seed = draws = 0

    @classmethod
    def draw(cls, bits: int) -> int:
        cls.draws += 1
        return int.from_bytes(hashlib.shake_128(f"{cls.seed} {cls.draws}".encode()).digest(bits // 8), "little")

    @classmethod
    def skip_ahead(cls) -> None:
        cls.draws += 1 << 64


if hasattr(os, "register_at_fork"):
    # Or else the processes of an AsyncVectorEnv would all draw the same numbers.
    os.register_at_fork(after_in_parent=Entropy.skip_ahead)


def replace_entropy() -> Callable[[], None]:
    """Gives the call that undoes it."""
    plain_seed = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        plain_seed(self, Entropy.draw(128) if a is None else a, version)

    replacements = [
        (random.Random, "seed", seed),
        (random, "seed", types.MethodType(seed, GLOBAL_GENERATORS[0])),
        (np.random.bit_generator, "randbits", Entropy.draw),
        # Copies must not all choose the same names for their temporary files.
        (tempfile, "_Random", random.SystemRandom),
    ]
    originals = [(holder, name, getattr(holder, name, None)) for holder, name, _ in replacements]
    for replacement in replacements:
        setattr(*replacement)

    def undo() -> None:
        for original in originals:
            setattr(*original)

    return undo


class Loan:
    """The global generators and the entropy of a caller's process, which get their state back when the last loan ends."""

    lock = threading.RLock()
    count = 0
    lent: tuple[Any, Any, Callable[[], None]]

    def __init__(self) -> None:
        with Loan.lock:
            if Loan.count == 0:
                Loan.lent = (random.getstate(), np.random.get_state(), replace_entropy())
            Loan.count += 1
        self.end = weakref.finalize(self, Loan.give_back)

    @classmethod
    def give_back(cls) -> None:
        with cls.lock:
            cls.count -= 1
            if cls.count == 0:
                python_state, numpy_state, restore_entropy = cls.lent
                restore_entropy()
                random.setstate(python_state)
                np.random.set_state(numpy_state)


def seed_globals(seed: int) -> None:
    """Seeds the global generators, and each one that is later made without a seed."""
    random.seed(seed)
    np.random.seed(seed)
    Entropy.seed, Entropy.draws = seed, 0


class Generators:
    """The generators that an environment can reach, found after its reset with `seed`."""

    def __init__(self, env: Any, seed: int) -> None:
        found = reachable(env, (*GENERATORS, gymnasium.Env, gymnasium.Space))
        # Gymnasium makes these anew when they are next needed, which is quicker than seeding them.
        self.lazy = [vars(part) for part in found if is_lazy(part, seed)]
        skipped = [*GLOBAL_GENERATORS, *(fields.get("_np_random") for fields in self.lazy)]
        aliases = [value for fields in self.lazy for name, value in fields.items() if name != "_np_random"]
        skipped_ids = set(map(id, skipped)) - set(map(id, aliases))
        self.own = [
            part
            for part in found
            if isinstance(part, GENERATORS) and not isinstance(part, random.SystemRandom) and id(part) not in skipped_ids
        ]

    def seed(self, seed: int) -> None:
        for fields in self.lazy:
            fields["_np_random"] = None
        for number, generator in enumerate(self.own, 1):
            if isinstance(generator, random.Random):
                generator.seed(f"{seed} {number}")
            elif isinstance(generator, np.random.Generator):
                generator.bit_generator.state = type(generator.bit_generator)([seed, number]).state
            else:
                generator.seed([seed, number])


def is_lazy(part: Any, seed: int) -> bool:
    """Not so an environment that ignored `seed`: it may read its `_np_random` without making one."""
    if not isinstance(part, gymnasium.Env) or isinstance(part, gymnasium.Wrapper):
        return isinstance(part, gymnasium.Space)
    generator = vars(part).get("_np_random")
    sequence = getattr(getattr(generator, "bit_generator", None), "_seed_seq", None)
    return generator is None or np.array_equal(getattr(sequence, "entropy", ()), seed)
