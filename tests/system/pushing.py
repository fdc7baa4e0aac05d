"""Runs "thprofctl push", and writes histories of known content for it to send."""

import collections
import pathlib
import time

import pytest

from conftest import Daemons
from profiling import PATIENCE, THPROFCTL, ctl, run, wait_until
from pyroscope import Pyroscope
from views.recordings import START_NS, THREAD, Recording, varints

PERIOD_NS = 10**9 // 19
KNOWN = {"web": 7, "db": 5, "cron": 3}


class Segment(Recording):
    """
    A file of the history that began `age` seconds ago, in a boot of its own; or in this boot, by a
    clock that was then `wrong` seconds off.
    """

    def __init__(self, age=60, wrong=0):
        super().__init__(period_ns=PERIOD_NS)
        self.start_ns = time.time_ns() - (age - wrong) * 10**9
        self.boot, self.uptime_ns = self.start_ns, 0
        if wrong:
            boot_id = pathlib.Path("/proc/sys/kernel/random/boot_id").read_text()
            self.boot = int(boot_id.replace("-", "")[:16], 16)
            self.uptime_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME) - age * 10**9

    def run(self, process, frames=("main",), count=1, thread=None, cgroup="/", second=0):
        self.add(self._define(THREAD, varints(
            100, 100, self._string(thread or process), self._string(process), 1, 1, 0,
            self._string(cgroup))), frames, count,
            time_us=(self.start_ns - START_NS) // 1000 + second * 10**6)
        return self

    def store(self, folder, number):
        folder.mkdir(parents=True, exist_ok=True)
        return self.save(
            folder / f"{number:010}-{self.start_ns}-{self.boot:016x}-{self.uptime_ns}.data")


class Pusher:
    """One cursor, one daemon's socket and one server."""

    def __init__(self, daemon, server, folder, processes):
        self.server, self.folder, self.processes = server, folder, processes
        self.arguments = ["push", "--socket", daemon.socket, "--state-dir", folder / "cursor"]
        self.cursor = folder / "cursor" / "push-cursor.json"
        self.spool = folder / "cursor" / "push-spool"
        self.log = folder / "push.log"

    def once(self, *options, url=None, **settings):
        """Returns what it logged."""
        return ctl(*self.arguments, "--once", *options, url or self.server.url, **settings).stderr

    def start(self):
        with open(self.log, "a") as log:
            self.process = self.processes.start(
                THPROFCTL, *self.arguments, "--interval", "200ms", self.server.url, stderr=log)

    def wait_for(self, condition, what):
        wait_until(lambda: condition() or self.process.poll() is not None, what)
        assert self.process.poll() is None, self.log.read_text()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0, self.log.read_text()
        return self.log.read_text()


def serve(daemons_start, folder, *files):
    """A daemon that serves these segments and adds nothing."""
    for number, segment in enumerate(files, 1):
        segment.store(folder / "state", number)
    return daemons_start(folder=folder)


@pytest.fixture(scope="module", name="known")
def known_fixture(tmp_path_factory):
    segment = Segment()
    for service, count in KNOWN.items():
        segment.run(service, count=count)
    with Daemons() as daemons:
        yield serve(daemons.start, tmp_path_factory.mktemp("known"), segment)


@pytest.fixture(name="connect")
def connect_fixture(tmp_path, processes):
    """Gives a pusher from a daemon, or from one with these segments, to a new server."""
    servers = []

    def start(*sources, **settings):
        daemon = sources[0]
        if isinstance(daemon, Segment):
            daemon = serve(daemons.start, tmp_path / "d", *sources)
        servers.append(Pyroscope(**settings))
        return Pusher(daemon, servers[-1], tmp_path, processes), servers[-1]

    with Daemons() as daemons:
        yield start
    for server in servers:
        server.close()


def by_service(server):
    return {upload.service: server.total(upload.service) for upload in server.uploads}


def by_pool(server, field="count"):
    totals = collections.Counter()
    for upload in server.uploads:
        for sample in upload.samples:
            totals[sample.labels["pool"]] += getattr(sample, field)
    return totals


def replying(*replies):
    """A script that gives these replies, and then lets the server be."""
    left = list(replies)
    return lambda request: left.pop(0) if left else None


def make_certificates(folder, name):
    """Returns an authority's file, and one with a key and its certificate for the host `name`."""
    authority, key, server = (folder / f"{part}.pem" for part in ("ca", "ca-key", "server"))
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
           "-nodes", "-days", 2]
    folder.mkdir()
    run(*new, "-subj", "/CN=test authority", "-keyout", key, "-out", authority)
    server.write_text(run(*new, "-subj", "/CN=server", "-CA", authority, "-CAkey", key, "-keyout",
                          "-", "-addext", f"subjectAltName={name}").stdout)
    return authority, server
