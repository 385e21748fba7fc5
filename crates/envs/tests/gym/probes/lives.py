"""An environment that logs its life, and may fail or hang at any point of it."""

import ctypes
import os
import subprocess
import time

from probe import Probe


class Logged(Probe):
    """Starts a process that ignores SIGTERM. At the point `at` it does `deed`."""

    def __init__(self, log, at=None, deed=None):
        self.log, self.at, self.deed, self.resets = log, at, deed, 0
        self.child = subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 600 >/dev/null 2>&1"])
        self.note("built")
        self.reach("constructor")

    def note(self, event):
        with open(self.log, "a") as log:
            log.write(f"{event} {os.getpgrp()} {id(self)}\n")

    def reach(self, point):
        if point != self.at:
            return
        self.note("reached")
        if self.deed == "raise":
            raise OSError("no signal")
        if self.deed == "linger":
            time.sleep(3)
        if self.deed == "sleep":
            time.sleep(600)
        if self.deed == "lock":
            # PyDLL holds the interpreter's lock throughout, and the shell outlasts any signal.
            ctypes.PyDLL(None).system(b"trap '' INT; sleep 600")

    def reset(self, **_):
        self.resets += 1
        self.reach("first reset" if self.resets == 1 else "reset")
        return 0, {}

    def act(self, action):
        self.reach("step")
        return 0, 0.0

    def close(self):
        print("closing")
        self.reach("close")
        self.note("closed")
