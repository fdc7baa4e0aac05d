"""
A loopback stand-in for Pyroscope's push.v1.PusherService and /ingest. It has the default limits of
Pyroscope's source, makes its checks in the same order, and words its errors alike. It reads a
profile only through "go tool pprof", so none of thprof's code judges it.
"""

import collections
import datetime
import functools
import gzip
import http.server
import io
import json
import re
import ssl
import tempfile
import threading
import time
import urllib.parse

from profiling import run

Sample = collections.namedtuple("Sample", "count ns labels frames")
Upload = collections.namedtuple("Upload", "service labels time samples size")
Reply = collections.namedtuple("Reply", "status text headers", defaults=["", {}])

PUSH, INGEST = "/push.v1.PusherService/Push", "/ingest"
CONNECT_STATUS = {"invalid_argument": 400, "unauthenticated": 401, "resource_exhausted": 429,
                  "unknown": 500}
# What /ingest adds to a series by itself.
IMPLIED = {"__name__": "process_cpu", "__delta__": "false", "pyroscope_spy": "thprof"}

# In place of a reply: take the profiles, and then close the connection without a word.
HANG_UP = object()


def error(status, code, message):
    return Reply(status, json.dumps({"code": code, "message": message}),
                 {"Content-Type": "application/json"})


class Refusal(Exception):
    def __init__(self, code, message):
        self.code, self.message = code, message

    def reply(self, path):
        """Behind /ingest, every error is a 422 that has its code only in the text."""
        if path == PUSH or self.code == "unauthenticated":
            return error(CONNECT_STATUS[self.code], self.code, self.message)
        text = self.message if self.code == "unknown" else f"{self.code}: {self.message}"
        return error(422, "unknown", "pushing IngestInput-pprof failed "
                     f"push series with index 0 and id  failed: {text}")


def require(condition, message, code="invalid_argument"):
    if not condition:
        raise Refusal(code, message)


def read_varint(stream):
    value = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        value, shift = value | (byte & 0x7f) << shift, shift + 7
    return value | byte << shift


def fields(message):
    """By number, the values of a protocol buffer that has only strings and messages."""
    found, stream = collections.defaultdict(list), io.BytesIO(message)
    while stream.tell() < len(message):
        number, kind = divmod(read_varint(stream), 8)
        size = read_varint(stream)
        found[number].append(stream.read(size))
        require(kind == 2 and len(found[number][-1]) == size, "unmarshal message")
    return found


class Request(collections.namedtuple("Request", "when path query headers body")):
    def series(self):
        """Pairs of a list of labels and a profile."""
        if self.path == PUSH:
            require(self.headers["Content-Type"] == "application/proto", "not Connect's")
            return [([(fields(pair)[1][0].decode(), fields(pair)[2][0].decode())
                      for pair in series[1]], fields(sample)[1][0])
                    for series in map(fields, fields(self.body)[1]) for sample in series[2]]
        found = re.fullmatch(r"([\w./-]+)\{([^{}]*)\}", self.query["name"], re.A)
        require(found and self.query["format"] == "pprof", "name or format")
        require(int(self.query["from"]) <= read_pprof(self.body)[0] < int(self.query["until"]),
                "the times disagree")
        labels = {**IMPLIED, "pyroscope_spy": self.query["spyName"], "service_name": found[1]}
        return [([*labels.items(), *(pair.partition("=")[::2] for pair in found[2].split(","))],
                 self.body)]

    def services(self):
        return [dict(labels)["service_name"] for labels, _ in self.series()]


@functools.cache
def pprof_program():
    return run("go", "tool", "-n", "pprof").stdout.strip()


@functools.lru_cache(64)
def read_pprof(body):
    """The time and the samples of a CPU profile."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(body)
        file.flush()
        result = run(pprof_program(), "-raw", "-symbolize=none", file.name, status=None,
                     env={"TZ": "UTC", "HOME": "/nonexistent", "PPROF_TMPDIR": "/tmp"})
    require(result.returncode == 0, result.stderr)
    head, rows, places = re.split(r"^(?:Samples:|Locations)\n", result.stdout, flags=re.M)
    types, _, rows = rows.partition("\n")
    require(types == "samples/count cpu/nanoseconds" and "PeriodType: cpu nanoseconds" in head,
            "not a CPU profile")
    names = dict(re.findall(r"^ *(\d+): 0x\w+ (?:M=\d+ )?(.*?) \S*:\d+ s=\d+", places, re.M))
    samples = [
        Sample(int(count), int(ns), dict(re.findall(r"(\w+):\[(.*)\]", labels)),
               [names[place] for place in reversed(stack.split())])
        for count, ns, stack, labels in re.findall(
            r"^ *(\d+) +(\d+): ([\d ]*)\n((?: +[a-z].*\n)*)", rows, re.M)]
    moment = datetime.datetime.fromisoformat(re.search(r"^Time: (\S+ \S+)", head, re.M)[1] + "Z")
    return moment.timestamp(), samples


def quote(labels):
    return "'{" + ", ".join(f"{name}={json.dumps(value)}" for name, value in sorted(labels)) + "}'"


class Pyroscope:
    """
    `script` is asked first about each request, and gives a Reply, HANG_UP or None. Since 2025 each
    series of a request is taken or refused by itself, and the reply has only the first error; an
    `atomic` server, like those before, validates them all before it stores one.
    """

    def __init__(self, certificate=None, tenant=None, authorization=None):
        self.tenant, self.authorization = tenant, authorization
        self.max_size, self.burst_size, self.max_samples = 4 << 20, 2 << 20, 16000
        self.oldest, self.newest, self.clock_offset = 3600, 600, 0
        self.max_labels, self.paths, self.atomic = 30, {PUSH, INGEST}, False
        self.has_ingesters, self.over_quota, self.malformed = True, set(), set()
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
        if request.path not in self.paths:
            return Reply(404, "404 page not found\n")
        try:
            with self.lock:
                self.push(request)
        except Refusal as refusal:
            self.refusals.append(refusal.reply(request.path))
            return self.refusals[-1]
        return reply or Reply(200)

    def push(self, request):
        require((request.headers["Authorization"], request.headers["X-Scope-OrgID"]) ==
                (self.authorization, self.tenant), "no org id", "unauthenticated")
        series, refusals = request.series(), []
        require(series, "no profiles received")
        if self.atomic:
            self.limit_rate(sum(self.validate(*one).size for one in series))
        for labels, profile in series:
            try:
                self.write(labels, self.validate(labels, profile))
            except Refusal as refusal:
                refusals.append(refusal)
        if refusals:
            raise refusals[0]

    def limit_rate(self, size):
        require(size <= self.burst_size, f"push rate limit (4 MiB) exceeded while adding {size} B",
                "resource_exhausted")

    def validate(self, labels, profile):
        own = {name: value for name, value in labels if (name, value) not in IMPLIED.items()}
        upload = Upload(own.pop("service_name"), own, *read_pprof(profile),
                        len(gzip.decompress(profile)))
        subject = f"profile with labels {quote(labels)}"
        age = time.time() + self.clock_offset - upload.time
        self.limit_rate(upload.size)
        require(upload.service not in self.over_quota,
                f"limit of 1.0 GiB/day reached for usage group {upload.service}, next reset at ...",
                "resource_exhausted")
        require(-self.newest < age < self.oldest, f"{subject} is outside of ingestion window (...)")
        require(upload.size <= self.max_size, f"the {subject} exceeds the size limit (...)")
        require(len(upload.samples) <= self.max_samples,
                f"the {subject} exceeds the samples count limit (...)")
        require(upload.service not in self.malformed, "function id is 0")
        return upload

    def write(self, labels, upload):
        """An empty profile is accepted before its labels or the ingesters are looked at."""
        if not upload.samples:
            return
        require(IMPLIED.items() <= set(labels), f"invalid labels {quote(labels)}")
        for own in {tuple(sample.labels.items()) for sample in upload.samples}:
            self.check_labels([*labels, *own])
        require(self.has_ingesters, "at least 1 live replicas required, could only find 0",
                "unknown")
        self.keep(upload)

    def check_labels(self, labels):
        require(len(labels) <= self.max_labels, f"profile series {quote(labels)} has "
                f"{len(labels)} label names; limit {self.max_labels}")
        require(len(dict(labels)) == len(labels), f"{quote(labels)} has duplicate label name")
        for name, value in labels:
            require(re.fullmatch(r"[A-Za-z_]\w{0,1023}", name, re.A), "invalid label name")
            require(0 < len(value.encode()) <= 2048, f"{quote(labels)} has label value too long")

    def keep(self, upload):
        # Of two profiles with the same labels and millisecond, the server shows one.
        if any(upload[:2] == other[:2] and abs(upload.time - other.time) < 0.0005
               for other in self.uploads):
            self.copies.append(upload)
        else:
            self.uploads.append(upload)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path, _, query = self.path.partition("?")
        query = dict(urllib.parse.parse_qsl(query, errors="strict"))
        reply = self.server.owner.answer(Request(time.monotonic(), path, query, self.headers, body))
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
