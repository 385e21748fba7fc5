"""Copies of one environment, and the requests that Bellows makes of them."""

from __future__ import annotations

import contextlib
import json
import os
import struct
import sys
import time
import traceback
from typing import Any

from bellows_link import loading, pictures
from bellows_link.copies import Copy
from bellows_link.errors import LinkError, describe
from bellows_link.process import DONE, FAILED, Link, discard_output
from bellows_link.seeding import replace_entropy, seed_globals

if sys.platform != "win32":
    import resource

RESET, STEP, CALL = range(3)
SLOT_AND_SEED = struct.Struct("<II")
SLOT = struct.Struct("<I")


class Worker:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.copies: list[Copy] = []
        self.unclosed: list[Any] = []
        # The seconds that answers took, and those that they computed for, while the clock runs.
        self.clock: list[float] | None = None

    def timed_answer(self, clock: list[float], operation: int, payload: bytes) -> bytes:
        waits, preemptions = context_switches()
        started, computed = time.perf_counter(), time.process_time()
        reply = self.answer(operation, payload)
        elapsed, computed = time.perf_counter() - started, time.process_time() - computed
        later_waits, later_preemptions = context_switches()
        # Time that other programs took from it is not time that it waited.
        clock[0] += computed if later_waits == waits and later_preemptions > preemptions else elapsed
        clock[1] += computed
        return reply

    def answer(self, operation: int, payload: bytes) -> bytes:
        copies = self.copies
        if operation == STEP:
            actions, records = copies[0].actions, []
            for offset in range(0, len(payload), SLOT.size + actions.size):
                (slot,) = SLOT.unpack_from(payload, offset)
                records.append(copies[slot].step(actions.decode(payload, offset + SLOT.size)))
            return b"".join(records)
        if operation == RESET:
            return b"".join([copies[slot].reset(seed) for slot, seed in SLOT_AND_SEED.iter_unpack(payload)])
        method, arguments = json.loads(payload)
        result = getattr(self, method)(**arguments)
        return result if isinstance(result, bytes) else json.dumps(result).encode()

    def make(
        self, name: str, kwargs: str, step_limit: int, seed: int, draws: bool, seeks_masks: bool, keeps_pictures: bool
    ) -> dict[str, Any]:
        # Only a process's first copy imports anything. Three seeds keep the stages' draws unrelated.
        seed_globals(seed ^ 1)
        build = loading.find(name, json.loads(kwargs), step_limit, draws)
        seed_globals(seed ^ 2)
        env = build()
        self.unclosed.append(env)
        loading.check_is_environment(env, name)
        limit = loading.apply_step_limit(env, step_limit)
        copy = Copy(env, seed, seeks_masks, keeps_pictures)
        self.copies.append(copy)
        return {
            "observations": copy.describe_observations(),
            "actions": copy.actions.describe(),
            "step_limit": limit,
            "mask_source": copy.masks.source if copy.masks else None,
            "is_renumbered": copy.observations.is_renumbered or copy.actions.is_renumbered,
            "omitted_fields": copy.observations.omitted,
            "has_integer_observations": copy.observations.is_integer_box,
            "has_integer_actions": copy.actions.is_integer_box,
            "may_have_statistics": copy.statistics.may_exist,
            "renders": pictures.renders(env, draws),
            "seconds_per_step": pictures.seconds_per_step(env),
        }

    def info(self, slot: int) -> list[tuple[str, float]]:
        return self.copies[slot].info_numbers()

    def statistics(self, slot: int) -> dict[str, Any] | None:
        return self.copies[slot].statistics.read()

    def set_statistics(self, slot: int, values: str, frozen: bool) -> None:
        self.copies[slot].statistics.write(values, frozen)

    def start_clock(self, slot: int) -> None:
        self.clock = [0.0, 0.0]

    def stop_clock(self, slot: int) -> list[float] | None:
        clock, self.clock = self.clock, None
        return clock

    def render(self, slot: int) -> bytes:
        return pictures.render(self.copies[slot].env)

    def close(self) -> None:
        self.link.begin_closing()
        while self.unclosed:
            try:
                getattr(self.unclosed.pop(), "close", lambda: None)()
            except (Exception, SystemExit):  # noqa: BLE001
                print_traceback()


def context_switches() -> tuple[int, int]:
    """How often this process has waited, and how often it was preempted, where the system tells."""
    if sys.platform == "win32":
        return 0, 0
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_nvcsw, usage.ru_nivcsw


def print_traceback() -> None:
    with contextlib.suppress(OSError):
        traceback.print_exc()


def serve(link: Link) -> None:
    # Only now, so that a file of the user's cannot hide a module that Gymnasium imports.
    sys.path.insert(0, os.getcwd())
    replace_entropy()
    worker = Worker(link)
    try:
        while request := link.receive():
            try:
                clock = worker.clock
                code, reply = DONE, worker.timed_answer(clock, *request) if clock else worker.answer(*request)
            except (Exception, SystemExit) as error:  # noqa: BLE001
                if not isinstance(error, LinkError):
                    print_traceback()
                code, reply = FAILED, describe(error).encode(errors="replace")
            link.send(code, reply)
    except BrokenPipeError:
        pass
    except KeyboardInterrupt:
        # It shows where the environment hung.
        print_traceback()
    finally:
        link.is_abandoned = not link.is_closing[0]
        link.begin_closing()
        if link.is_abandoned:
            discard_output()
        worker.close()
