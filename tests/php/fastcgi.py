"""Runs FPM on a socket of its own, and sends it requests."""

import pathlib
import socket
import struct
import subprocess

import builds
from profiling import Processes, wait_until

HEADER = struct.Struct("!BBHHBx")
BEGIN_REQUEST, END_REQUEST, PARAMS, STDIN, STDOUT = 1, 3, 4, 5, 6
AS_RESPONDER = struct.pack("!H6x", 1)
LONG_LENGTH = 1 << 31


def record(kind: int, content: bytes = b"") -> bytes:
    return HEADER.pack(1, kind, 1, len(content), 0) + content


class Fpm:
    """A master with one worker. It must be stopped, or the worker stays."""

    def __init__(self, processes: Processes, folder: pathlib.Path, *options, **settings) -> None:
        self.socket = folder / "fpm.socket"
        (folder / "fpm.conf").write_text(
            f"error_log = {folder}/fpm.log\n[www]\nlisten = {self.socket}\n"
            "pm = static\npm.max_children = 1\nclear_env = no\n")
        self.master = processes.start(builds.fpm(), "--nodaemonize", "--allow-to-run-as-root",
                                      "-y", folder / "fpm.conf", *options,
                                      stderr=subprocess.DEVNULL, **settings)
        children = pathlib.Path(f"/proc/{self.master.pid}/task/{self.master.pid}/children")
        self.worker = int(wait_until(children.read_text, "FPM has a worker"))

    def get(self, script: pathlib.Path, query: str = "") -> str:
        """The response, with its headers."""
        variables = {"SCRIPT_FILENAME": str(script), "SCRIPT_NAME": f"/{script.name}",
                     "REQUEST_URI": f"/{script.name}?{query}", "QUERY_STRING": query,
                     "REQUEST_METHOD": "GET", "SERVER_PROTOCOL": "HTTP/1.1",
                     "SERVER_NAME": "localhost", "REMOTE_ADDR": "127.0.0.1"}
        pairs = b"".join(struct.pack("!II", LONG_LENGTH | len(name), LONG_LENGTH | len(value)) +
                         (name + value).encode("ascii") for name, value in variables.items())
        response = b""
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as stream:
            connection.connect(str(self.socket))
            connection.sendall(record(BEGIN_REQUEST, AS_RESPONDER) + record(PARAMS, pairs) +
                               record(PARAMS) + record(STDIN))
            while True:
                _, kind, _, size, padding = HEADER.unpack(stream.read(HEADER.size))
                content = stream.read(size + padding)[:size]
                if kind == END_REQUEST:
                    return response.decode()
                response += content * (kind == STDOUT)

    def stop(self) -> None:
        self.master.terminate()
        self.master.wait()
