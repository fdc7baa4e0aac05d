"""Debian's redis-server under redis-benchmark, on a socket of their own."""

import subprocess

from profiling import run, wait_until


def redis_command(folder, program="redis-server"):
    return [program, "--port", 0, "--unixsocket", folder / "redis.sock", "--save", "", "--dir",
            folder, "--logfile", "/dev/null"]


def load_redis(processes, folder):
    """Returns once the server is under load."""
    socket = folder / "redis.sock"
    wait_until(socket.exists, "redis listens")
    processes.start("redis-benchmark", "-s", socket, "-l", "-q", "-n", 10**9, "-r", 100000,
                    "-P", 16, "set", "key:__rand_int__", "value", stdout=subprocess.DEVNULL)
    wait_until(lambda: int(run("redis-cli", "-s", socket, "dbsize").stdout) > 90000,
               "redis is under load")


def start_redis(processes, folder):
    server = processes.start(*redis_command(folder))
    load_redis(processes, folder)
    return server
