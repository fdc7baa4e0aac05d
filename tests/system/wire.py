"""The socket protocol as docs/protocol.md has it, written without thprof's code."""

import json
import socket
import struct
import zlib

from profiling import PATIENCE

MAGIC = b"\x89THPROF\n"
DATA, MESSAGE = 1, 2


def header(version=1):
    return MAGIC + struct.pack("<I", version)


def chunk(payload, kind=MESSAGE):
    start = struct.pack("<III", kind, len(payload), zlib.crc32(payload))
    return start + struct.pack("<I", zlib.crc32(start)) + payload


def message(**members):
    return chunk(json.dumps(members).encode())


def connect(path):
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(PATIENCE)
    connection.connect(str(path))
    return connection


def replies(connection):
    """The messages until the daemon closes the connection."""
    with connection.makefile("rb") as stream:
        try:
            assert stream.read(12) == header()
            while start := stream.read(16):
                kind, size = struct.unpack_from("<II", start)
                payload = stream.read(size)
                assert start + payload == chunk(payload, kind)
                if kind == MESSAGE:
                    yield json.loads(payload)
        except ConnectionResetError:
            pass


def exchange(path, request):
    with connect(path) as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        return list(replies(connection))
