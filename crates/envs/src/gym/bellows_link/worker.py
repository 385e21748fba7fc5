"""A process that serves copies of an environment to Bellows over its pipes."""

from __future__ import annotations

import contextlib
import os
import sys
import time
import traceback

from bellows_link.errors import LinkError, describe
from bellows_link.process import DONE, FAILED, Link, discard_output
from bellows_link.seeding import replace_entropy
from bellows_link.server import Server

if sys.platform != "win32":
    import resource


class Worker(Server):
    def __init__(self, link: Link) -> None:
        super().__init__()
        self.link = link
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

    def start_clock(self, slot: int) -> None:
        self.clock = [0.0, 0.0]

    def stop_clock(self, slot: int) -> list[float] | None:
        clock, self.clock = self.clock, None
        return clock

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
