"""slow_daemon.py SOCKET [lively]: answers its first client's "status" only after a line of input.

If it is lively, it answers all other clients at once.
"""

import socket
import sys
import threading

import wire


def answer(client):
    client.sendall(wire.header() + wire.message(reply="status", version="slow"))


def serve_others(listener):
    while True:
        with listener.accept()[0] as client:
            answer(client)


if __name__ == "__main__":
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(sys.argv[1])
    listener.listen()
    print("ready", flush=True)
    first = listener.accept()[0]
    first.recv(999)
    print("asked", flush=True)
    if sys.argv[2:]:
        threading.Thread(target=serve_others, args=[listener], daemon=True).start()
    input()
    answer(first)
    input()
