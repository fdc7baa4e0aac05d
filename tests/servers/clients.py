"""Usage: clients.py memcached|http SOCKET PLANTED. Three light clients, and a heavy one."""

import socket
import sys
import threading
import time

PAUSE = 0.02


def connect():
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(sys.argv[2])
    return connection.makefile("rwb")


def ask(stream, request):
    stream.write(request)
    stream.flush()
    return stream.readline()


def touch_key(stream):
    while True:
        ask(stream, b"touch hot 0\r\n")
        time.sleep(PAUSE / 10)


def append_to_key(stream):
    while True:
        assert ask(stream, b"append hot 0 0 1\r\nx\r\n") == b"STORED\r\n"


def get(path, pause):
    while True:
        with connect() as stream:
            ask(stream, b"GET %s HTTP/1.0\r\n\r\n" % path)
            stream.read()
        time.sleep(pause)


def main():
    planted = sys.argv[3] == "1"
    if sys.argv[1] == "memcached":
        size = 30_000_000 if planted else 1
        ask(connect(), b"set hot 0 0 %d\r\n%s\r\n" % (size, b"x" * size))
        jobs = [(touch_key, [connect()]) for _ in range(3)]
        jobs += [(append_to_key, [connect()])] * planted
    else:
        jobs = [(get, [b"/price", PAUSE])] * 3 + [(get, [b"/report", 0])] * planted
    for job, arguments in jobs:
        threading.Thread(target=job, args=arguments).start()
    print("ready", flush=True)


main()
