"""Debian's redis-server under redis-benchmark, on a socket of their own."""

import subprocess

from profiling import run, wait_until


def start_redis(processes, folder):
    """Returns the server, once it is under load."""
    socket = folder / "redis.sock"
    server = processes.start("redis-server", "--port", 0, "--unixsocket", socket, "--save", "",
                             "--dir", folder, stdout=subprocess.DEVNULL)
    wait_until(socket.exists, "redis listens")
    processes.start("redis-benchmark", "-s", socket, "-l", "-q", "-n", 10**9, "-r", 100000,
                    "-P", 16, "set", "key:__rand_int__", "value", stdout=subprocess.DEVNULL)
    wait_until(lambda: int(run("redis-cli", "-s", socket, "dbsize").stdout) > 90000,
               "redis is under load")
    return server
