"""A WSGI application with a light route, which may ask a cache, and one that computes."""

import os
import socket


def ask_cache():
    with socket.socket(socket.AF_UNIX) as cache:
        cache.connect(os.environ["CACHE"])
        cache.sendall(b"version\r\n")
        return cache.recv(100)


def build_report():
    return sum(number * number for number in range(3_000_000))


def application(environ, start_response):
    total = build_report() if environ["PATH_INFO"] == "/report" else 1
    if "CACHE" in os.environ:
        ask_cache()
    start_response("200 OK", [("Content-Type", "text/plain")])
    return [b"%d\n" % total]
