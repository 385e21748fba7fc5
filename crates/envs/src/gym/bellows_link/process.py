"""The pipes to Bellows, and ending when it does. worker.rs describes the frames."""

from __future__ import annotations

import atexit
import importlib
import mmap
import os
import select
import signal
import struct
import sys
import time
from collections.abc import Callable
from typing import BinaryIO

GREETING = b"\nbellows link\n"
HEADER = struct.Struct("<BI")
DONE, FAILED = range(2)
SECONDS_TO_NOTICE = 0.2
SECONDS_TO_START_CLOSING = 1.0
SECONDS_TO_CLOSE = 10.0


class Link:
    def __init__(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self.requests, self.replies = requests, replies
        # One byte that the watchdog shares.
        self.is_closing = mmap.mmap(-1, 1)
        # Whether Bellows hung up without asking for the copies to be closed.
        self.is_abandoned = False

    @classmethod
    def open(cls) -> Link:
        """Takes the link off standard input and output, where an environment might read or print."""
        link = cls(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        if sys.platform != "win32":
            start_watchdog(link)
        link.replies.write(GREETING)
        try:
            importlib.import_module("gymnasium")
        except ModuleNotFoundError as error:
            problem = (
                f"{sys.executable} has no module {error.name!r}; install Gymnasium with "
                f"`{sys.executable} -m pip install gymnasium`, or set BELLOWS_PYTHON to a Python that has it"
            )
            link.send(FAILED, problem.encode())
            sys.exit()
        return link

    def receive(self) -> tuple[int, bytes] | None:
        header = self.requests.read(HEADER.size)
        if not header:
            return None
        operation, length = HEADER.unpack(header)
        return operation, self.requests.read(length)

    def send(self, code: int, payload: bytes) -> None:
        self.replies.write(HEADER.pack(code, len(payload)) + payload)
        self.replies.flush()

    def begin_closing(self) -> None:
        """From here on the watchdog does not interrupt, and waits longer."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        self.is_closing[0] = 1


def discard_output() -> None:
    """With Bellows gone, a print would raise."""
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def watch_for_hangup(pipe: BinaryIO) -> Callable[[], bool]:
    """A call that tells, within a tenth of a second, whether the other end of `pipe` has been closed."""
    if sys.platform == "darwin":
        # Apple's Python has no `poll`. The queue also reports every request, so it is not waited on.
        queue = select.kqueue()
        queue.control([select.kevent(pipe, select.KQ_FILTER_READ, select.KQ_EV_ADD)], 0)

        def hangs_up_soon() -> bool:
            time.sleep(0.1)
            return any(event.flags & select.KQ_EV_EOF for event in queue.control(None, 1, 0))

        return hangs_up_soon
    else:
        hangup = select.poll()
        hangup.register(pipe, select.POLLHUP)
        return lambda: bool(hangup.poll(100))


def start_watchdog(link: Link) -> None:
    """Once Bellows has hung up, interrupts this process so that it closes its copies, and then ends its group.

    A thread would not do: an environment that is stuck in C code may hold the interpreter's lock.
    """
    worker = os.getpid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    watchdog = os.fork()
    if watchdog == 0:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)

        def worker_outlives(seconds: float) -> bool:
            deadline = time.monotonic() + seconds
            while os.getppid() == worker and time.monotonic() < deadline:
                time.sleep(0.01)
            return os.getppid() == worker

        hangs_up_soon = watch_for_hangup(link.requests)
        while os.getppid() == worker and not hangs_up_soon():
            pass
        try:
            if worker_outlives(SECONDS_TO_NOTICE):
                os.kill(worker, signal.SIGINT)
                if worker_outlives(SECONDS_TO_START_CLOSING) and link.is_closing[0]:
                    worker_outlives(SECONDS_TO_CLOSE)
        finally:
            os.killpg(0, signal.SIGKILL)

    @atexit.register
    def dismiss_the_group() -> None:
        if os.getpid() == worker:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            os.killpg(0, signal.SIGTERM)
            # Whatever ignores that is killed by Bellows, or in its absence by the watchdog.
            if not link.is_abandoned:
                os.kill(watchdog, signal.SIGKILL)
                os.waitpid(watchdog, 0)
