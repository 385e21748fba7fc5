"""Environments that print and read."""

import os
import signal
import sys
import time

from probe import Probe

print("printed at import")
os.write(1, b"written at import\n")


class Noisy(Probe):
    def act(self, action):
        print("\x1b[2J" + "é" * 100_000)
        os.write(1, b"\xff" * 100_000)
        os.write(2, b"\0" * 100_000)
        return 1, len(sys.stdin.read()) + len(os.read(0, 9))


class Dies(Noisy):
    def act(self, action):
        super().act(action)
        # This copy of the process keeps the pipes open.
        if os.fork() == 0:
            time.sleep(60)
            os._exit(0)
        print("last words")
        os.kill(os.getpid(), signal.SIGKILL)
        return 0, 0.0


class Chatty(Probe):
    def act(self, action):
        print("step", action, file=sys.stderr)
        return 0, 0.0

    def close(self):
        print("closed")
