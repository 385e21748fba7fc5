"""Answers frames with an `InProcess` of the source that its argument evaluates to, as an extension module would."""

import struct
import sys

import gymnasium
import vectors
from bellows_link.in_process import InProcess

link = InProcess(eval(sys.argv[1], {"gymnasium": gymnasium, "vectors": vectors}))
while header := sys.stdin.buffer.read(5):
    operation, length = struct.unpack("<BI", header)
    try:
        code, reply = 0, link.answer(operation, sys.stdin.buffer.read(length))
    except Exception as error:  # noqa: BLE001
        code, reply = 1, repr(error).encode()
    sys.stdout.buffer.write(struct.pack("<BI", code, len(reply)) + reply)
    sys.stdout.buffer.flush()
