"""The `bellows` command, whose `gym:` environments run in this Python."""

import os
import signal
import sys

from bellows_rl import _native


def main() -> int:
    os.environ.setdefault("BELLOWS_PYTHON", sys.executable)
    # The command saves on Ctrl-C by itself, and Python must not raise it again afterwards.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # With `-m`, a file of the user's could hide a module of the package.
    worker = "import sys; del sys.path[0]; from bellows_rl.__main__ import main; sys.exit(main())"
    return _native.main([sys.executable, "-c", worker], sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
