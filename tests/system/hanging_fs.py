"""hanging_fs.py FOLDER PROGRAM: a FUSE file system that stops answering root.

Run it in a mount namespace of its own. It has the program under the names open0, read0, flush0,
open1 and so on. When root does to a file what its name says, it prints that word and never answers.
The name slow is for root to read too, but each read takes seconds.
"""

import ctypes
import errno
import os
import pathlib
import signal
import struct
import sys
import time

LOOKUP, FORGET, GETATTR, OPEN, READ, STATFS, RELEASE, FLUSH, INIT, INTERRUPT, BATCH_FORGET = (
    1, 2, 3, 14, 15, 17, 18, 25, 26, 36, 42)
HANGING = {OPEN: "open", READ: "read", FLUSH: "flush"}
NAMES = [None, ".", "slow", *(f"{word}{n}" for word in HANGING.values() for n in range(10))]
DIRECT_IO = 1
VALID_SECONDS = 3600
LIFE_SECONDS = 240


def attributes(node, size):
    mode = 0o40755 if node == 1 else 0o100755
    return struct.pack("6Q10I", node, size, 0, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 0, 0)


def answer(operation, node, uid, body, content):
    """The reply's bytes, or an error number."""
    if operation == INIT:
        return struct.pack("4I2HI", 7, 22, 1 << 17, 0, 0, 0, 4096)
    if operation == LOOKUP:
        name = body.rstrip(b"\0").decode()
        if name not in NAMES:
            return errno.ENOENT
        node = NAMES.index(name)
        return (struct.pack("4Q2I", node, 0, VALID_SECONDS, VALID_SECONDS, 0, 0) +
                attributes(node, len(content)))
    if operation == GETATTR:
        return struct.pack("Q2I", VALID_SECONDS, 0, 0) + attributes(node, len(content))
    if operation == OPEN:
        # Root's reads are not to be served from what the program's own have cached.
        return struct.pack("Q2I", 0, DIRECT_IO if uid == 0 else 0, 0)
    if operation == READ:
        _, offset, size = struct.unpack_from("2QI", body)
        if uid == 0 and NAMES[node] == "slow":
            time.sleep(2.5)  # not long enough to count as a hang
        return content[offset:offset + size]
    return {STATFS: bytes(80), RELEASE: b"", FLUSH: b""}.get(operation, errno.ENOSYS)


def serve(folder, content):
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
    if ctypes.CDLL(None, use_errno=True).mount(b"hanging", os.fsencode(folder), b"fuse", 0,
                                               options.encode()):
        raise OSError(ctypes.get_errno(), "cannot mount")
    print("ready", flush=True)
    while True:
        request = os.read(device, 1 << 20)
        _, operation, unique, node, uid = struct.unpack_from("2I2QI", request)
        if operation in (FORGET, BATCH_FORGET, INTERRUPT):
            continue
        if uid == 0 and operation in HANGING and NAMES[node].startswith(HANGING[operation]):
            print(HANGING[operation], flush=True)
            continue
        reply = answer(operation, node, uid, request[40:], content)
        error, reply = (-reply, b"") if isinstance(reply, int) else (0, reply)
        os.write(device, struct.pack("IiQ", 16 + len(reply), error, unique) + reply)


if __name__ == "__main__":
    signal.alarm(LIFE_SECONDS)  # Its end releases whatever waits for it.
    serve(sys.argv[1], pathlib.Path(sys.argv[2]).read_bytes())
