"""
A loopback stand-in for Pyroscope's POST /ingest, with the rules and default limits of its reference
and its source. It reads a body only through "go tool pprof", so none of thprof's code judges it.
"""

import collections
import datetime
import functools
import gzip
import http.server
import json
import re
import ssl
import tempfile
import threading
import time
import urllib.parse

from profiling import run

Sample = collections.namedtuple("Sample", "count ns labels frames")
Upload = collections.namedtuple("Upload", "service labels time samples size query")
Request = collections.namedtuple("Request", "when path headers body")
Reply = collections.namedtuple("Reply", "status text headers", defaults=["", {}])

# In place of a reply: take the profile, and then close the connection without a word.
HANG_UP = object()


class Refusal(Exception):
    def __init__(self, status, message):
        self.reply = Reply(status, json.dumps({"code": "unknown", "message": message}))


def require(condition, status, message):
    if not condition:
        raise Refusal(status, message)


@functools.cache
def pprof_program():
    return run("go", "tool", "-n", "pprof").stdout.strip()


def read_pprof(body):
    """The time and the samples of a CPU profile."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(body)
        file.flush()
        result = run(pprof_program(), "-raw", "-symbolize=none", file.name, status=None,
                     env={"TZ": "UTC", "HOME": "/nonexistent", "PPROF_TMPDIR": "/tmp"})
    require(result.returncode == 0, 422, f"invalid_argument: {result.stderr}")
    head, rows, places = re.split(r"^(?:Samples:|Locations)\n", result.stdout, flags=re.M)
    types, _, rows = rows.partition("\n")
    require(types == "samples/count cpu/nanoseconds" and "PeriodType: cpu nanoseconds" in head,
            422, "invalid_argument: not a CPU profile")
    names = dict(re.findall(r"^ *(\d+): 0x\w+ (?:M=\d+ )?(.*?) \S*:\d+ s=\d+", places, re.M))
    samples = [
        Sample(int(count), int(ns), dict(re.findall(r"(\w+):\[(.*)\]", labels)),
               [names[place] for place in reversed(stack.split())])
        for count, ns, stack, labels in re.findall(
            r"^ *(\d+) +(\d+): ([\d ]*)\n((?: +[a-z].*\n)*)", rows, re.M)]
    moment = datetime.datetime.fromisoformat(re.search(r"^Time: (\S+ \S+)", head, re.M)[1] + "Z")
    return moment.timestamp(), samples


def parse_name(name):
    found = re.fullmatch(r"([\w./-]+)\{([^{}]*)\}", name, re.A)
    require(found, 400, "name: invalid service name")
    pairs = [pair.partition("=")[::2] for pair in found[2].split(",")]
    require(len(dict(pairs)) == len(pairs), 400, "name: duplicate label name")
    return found[1], dict(pairs)


def check_series(labels):
    quoted = f"profile with labels '{labels}'"
    # The server adds __name__, __delta__, service_name and pyroscope_spy.
    require(len(labels) + 4 <= 30, 422, f"invalid_argument: {quoted} has too many label names")
    for name, value in labels.items():
        require(re.fullmatch(r"[A-Za-z_]\w{0,1023}", name, re.A), 422, "invalid label name")
        require(0 < len(value.encode()) <= 2048, 422, f"invalid_argument: {quoted}: bad value")


class Pyroscope:
    """`script` is asked first about each request, and gives a Reply, HANG_UP or None."""

    def __init__(self, certificate=None, tenant=None, authorization=None):
        self.tenant, self.authorization = tenant, authorization
        self.max_size, self.burst_size, self.max_samples = 4 << 20, 2 << 20, 16000
        self.oldest, self.newest, self.clock_offset = 3600, 600, 0
        self.script = lambda request: None
        self.requests, self.uploads, self.copies, self.refusals = [], [], [], []
        self.lock = threading.Lock()
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.owner = self
        self.server.handle_error = lambda *connection: None
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def total(self, service=None):
        return sum(sample.count for upload in self.uploads for sample in upload.samples
                   if service in (None, upload.service))

    def answer(self, request):
        self.requests.append(request)
        reply = self.script(request)
        if reply and reply is not HANG_UP:
            return reply
        try:
            with self.lock:
                self.keep(self.read(request))
        except Refusal as refusal:
            self.refusals.append(refusal.reply)
            return refusal.reply
        return reply or Reply(200)

    def read(self, request):
        path, _, query = request.path.partition("?")
        query = dict(urllib.parse.parse_qsl(query, strict_parsing=True, errors="strict"))
        require(path == "/ingest", 404, "no such page")
        require(request.headers["Authorization"] == self.authorization, 401, "bad credentials")
        require(request.headers["X-Scope-OrgID"] == self.tenant, 401, "no org id")
        require({"name", "from", "until"} <= set(query), 400, "a parameter is missing")
        require(query.get("format") == "pprof", 422, "not folded text")
        service, labels = parse_name(query["name"])
        moment, samples = read_pprof(request.body)
        require(int(query["from"]) <= moment < int(query["until"]), 400, "the times disagree")
        return Upload(service, labels, moment, samples, len(gzip.decompress(request.body)), query)

    def keep(self, upload):
        quoted = f"invalid_argument: the profile with labels '{upload.service}{upload.labels}'"
        age = time.time() + self.clock_offset - upload.time
        require(-self.newest < age < self.oldest, 422, f"{quoted} is outside of ingestion window")
        require(upload.size <= self.max_size, 422, f"{quoted} exceeds the size limit")
        require(len(upload.samples) <= self.max_samples, 422,
                f"{quoted} exceeds the samples count limit")
        require(upload.size <= self.burst_size, 429, "resource_exhausted: push rate limit")
        check_series(upload.labels)
        for labels in {tuple(sample.labels.items()) for sample in upload.samples}:
            check_series({**dict(labels), **upload.labels})
        # Of two profiles with the same labels and millisecond, the server shows one.
        if any(upload[:2] == other[:2] and abs(upload.time - other.time) < 0.0005
               for other in self.uploads):
            self.copies.append(upload)
        elif upload.samples:
            self.uploads.append(upload)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        reply = self.server.owner.answer(Request(time.monotonic(), self.path, self.headers, body))
        if reply is HANG_UP:
            self.close_connection = True
            return
        text = reply.text.encode(errors="surrogateescape")
        self.send_response(reply.status)
        for header in {"Content-Length": len(text), **reply.headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *arguments):
        pass
