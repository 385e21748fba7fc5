"""Copies of one environment, and the requests that Bellows makes of them. worker.rs describes those."""

from __future__ import annotations

import json
import struct
from collections.abc import Callable
from typing import Any

from gymnasium.vector import SyncVectorEnv, VectorEnv

from bellows_link import loading, pictures
from bellows_link.copies import Copy, info_numbers
from bellows_link.lockstep import Lockstep
from bellows_link.seeding import seed_globals

RESET, STEP, CALL = range(3)
SLOT_AND_SEED = struct.Struct("<II")
SLOT = struct.Struct("<I")


class Server:
    def __init__(self) -> None:
        # It has either copies that move apart, or a `VectorEnv` whose copies do not.
        self.copies: list[Copy] = []
        self.lockstep: Lockstep | None = None
        self.unclosed: list[Any] = []

    def answer(self, operation: int, payload: bytes) -> bytes:
        copies = self.copies
        if operation == STEP:
            if len(copies) == 1:
                copy = copies[0]
                return copy.step(copy.actions.decode(payload, 4))
            if self.lockstep:
                return self.lockstep.step(payload)
            actions, records = copies[0].actions, []
            for offset in range(0, len(payload), SLOT.size + actions.size):
                (slot,) = SLOT.unpack_from(payload, offset)
                records.append(copies[slot].step(actions.decode(payload, offset + SLOT.size)))
            return b"".join(records)
        if operation == RESET:
            if self.lockstep:
                return self.lockstep.reset(payload)
            return b"".join([copies[slot].reset(seed) for slot, seed in SLOT_AND_SEED.iter_unpack(payload)])
        method, arguments = json.loads(payload)
        result = getattr(self, method)(**arguments)
        return result if isinstance(result, bytes) else json.dumps(result).encode()

    def make(
        self, name: str, kwargs: str, step_limit: int, seed: int, draws: bool, seeks_masks: bool, keeps_pictures: bool
    ) -> dict[str, Any]:
        """Builds one more copy, or all those of a `VectorEnv`."""
        # Only a process's first copy imports anything. Three seeds keep the stages' draws unrelated.
        seed_globals(seed ^ 1)
        build = self.find(name, json.loads(kwargs), step_limit, draws)
        seed_globals(seed ^ 2)
        env = build()
        self.unclosed.append(env)
        loading.check_is_environment(env, name)
        # A plain SyncVectorEnv is only a loop over its copies, which are of more use apart.
        if isinstance(env, VectorEnv) and type(env) is not SyncVectorEnv:
            self.lockstep = batch = Lockstep(env, seed, seeks_masks, keeps_pictures)
            vector = {"count": batch.count, "steps_together": batch.count > 1, "caveat": batch.caveat}
            return {**describe(batch), "step_limit": step_limit or batch.step_limit(), "renders": False, "vector": vector}
        members = env.envs if isinstance(env, SyncVectorEnv) else [env]
        limits = [self.apply_step_limit(member, step_limit) for member in members]
        self.copies += [Copy(member, seed, seeks_masks, keeps_pictures) for member in members]
        return {
            **describe(self.copies[-1]),
            "step_limit": max(limits) if all(limits) else None,  # type: ignore[type-var]
            "renders": pictures.renders(members[0], draws),
            "vector": {"count": len(members), "steps_together": False} if members[0] is not env else None,
        }

    def find(self, name: str, kwargs: dict[str, Any], step_limit: int, draws: bool) -> Callable[[], Any]:
        return loading.find(name, kwargs, step_limit, draws)

    def apply_step_limit(self, env: Any, chosen: int) -> int | None:
        return loading.apply_step_limit(env, chosen)

    def info(self, slot: int) -> list[tuple[str, float]]:
        return self.lockstep.info_numbers(slot) if self.lockstep else info_numbers(self.copies[slot].info)

    def statistics(self, slot: int) -> dict[str, Any] | None:
        return (self.lockstep or self.copies[slot]).statistics.read()

    def set_statistics(self, slot: int, values: str, frozen: bool) -> None:
        (self.lockstep or self.copies[slot]).statistics.write(values, frozen)

    def render(self, slot: int) -> bytes:
        return pictures.render(self.copies[slot].env)


def describe(made: Copy | Lockstep) -> dict[str, Any]:
    observations = made.observations.describe()
    return {
        "observations": {"fields": [*observations["fields"], made.masks.describe()]} if made.masks else observations,
        "actions": made.actions.describe(),
        "mask_source": made.masks.source if made.masks else None,
        "is_renumbered": made.observations.is_renumbered or made.actions.is_renumbered,
        "omitted_fields": made.observations.omitted,
        "has_integer_observations": made.observations.is_integer_box,
        "has_integer_actions": made.actions.is_integer_box,
        "may_have_statistics": made.statistics.may_exist,
        "seconds_per_step": pictures.seconds_per_step(made.env),
    }
