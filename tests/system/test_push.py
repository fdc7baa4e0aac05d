"""push against a stand-in for Pyroscope: what arrives, and what it survives."""

import base64
import collections
import json
import os
import re
import shutil
import socket
import threading
import time

import pytest

import wire
from profiling import PATIENCE, THPROFCTL, ctl, run
from pushing import (KNOWN, PERIOD_NS, Segment, by_pool, by_service, make_certificates, replying,
                     serve)
from pushing import connect_fixture, known_fixture  # noqa: F401
from pyroscope import HANG_UP, INGEST, PUSH, Reply
from stored import KEEPING, burn, segments
from views.recordings import LOST, kernel

SECRET = "s3cr3t-Xq"


def private_file(path, content):
    path.write_bytes(content.encode(errors="surrogateescape"))
    path.chmod(0o600)
    return path


def test_each_sample_arrives_once_across_an_outage_and_restarts(start_daemon, connect):
    daemon = start_daemon(*KEEPING, "--history-size", "1M", "--history-age", "1d")
    pusher, server = connect(daemon)

    def work_arrives():
        before = server.total()
        burn(60)
        pusher.wait_for(lambda: server.total() > before, "more samples arrive")

    pusher.start()
    work_arrives()
    server.script = lambda request: Reply(503)
    burn(60)
    pusher.wait_for(lambda: "HTTP 503" in pusher.log.read_text(), "the outage is noticed")
    pusher.process.kill()
    pusher.process.wait()
    server.script = replying()
    pusher.start()
    work_arrives()
    daemon.stop()
    pusher.wait_for(lambda: "not running" in pusher.log.read_text(), "the daemon is missed")
    daemon = start_daemon(*KEEPING, folder=daemon.folder)
    work_arrives()
    pusher.wait_for(lambda: "pushing again" in pusher.log.read_text(), "it says so")
    pusher.stop()
    burn(60)
    daemon.stop()
    daemon = start_daemon(folder=daemon.folder)
    pusher.once()

    threads = json.loads(daemon.ctl("threads", "--since", "1h", "--json").stdout)
    assert server.total() == sum(row["samples"] for row in threads)
    assert by_pool(server, "ns").total() == sum(row["sampled_ns"] for row in threads)
    assert not server.refusals and len(segments(daemon)) > 1
    assert {upload.labels["host"] for upload in server.uploads} == {socket.gethostname()}

    pushed, folded = collections.Counter(), collections.Counter()
    for sample in (sample for upload in server.uploads for sample in upload.samples):
        pushed[sample.labels["pool"], *sample.frames] += sample.count
    exported = daemon.ctl("export", "--folded", "--by", "pool", "--since", "1h").stdout
    for line in exported.splitlines():
        stack, _, count = line.rpartition(" ")
        folded[tuple(stack.split(";")[1:])] += int(count)
    burning = {stack: count for stack, count in folded.items() if "inner" in stack}
    assert burning and burning == {stack: n for stack, n in pushed.items() if "inner" in stack}


@pytest.mark.parametrize("api", ["push", "ingest"])
def test_series_are_by_service_and_pool_and_never_by_thread(connect, api):
    segment = Segment()
    for number in range(30):
        segment.run("nginx", thread=f"worker-{number}", cgroup="/system.slice/web.service/sub")
    segment.run("sshd", cgroup="/system.slice/system-ssh.slice/ssh@4-10.0.0.1:22.service")
    segment.run("iod", cgroup="/system.slice/_io.service")
    segment.run("vim", cgroup="/user.slice/user@1000.service/app.slice/term-7.scope")
    segment.run("kworker/0:1", [kernel("ret_from_fork")], 5)
    segment.run("kworker/0:1", [kernel("ret_from_fork"), kernel("kthread"), kernel("work")], 2)
    segment.run("a{tid=1},b c", thread=b"x,y=}{\xff\n'7", count=3)
    segment.run("", thread=" ", frames=[])
    segment.add(0, [LOST], 4, time_us=(segment.samples[0][0] * 1000 - 18 * 10**17) // 1000)
    pusher, server = connect(segment)
    pusher.once("--api", api, "--label", "env=a b=é", "--label", "zone=1", "--label", "zone=2")

    assert {(upload.service, *sample.labels.items(), sample.count, sample.ns // PERIOD_NS)
            for upload in server.uploads for sample in upload.samples} == {
        (service, ("pool", pool), count, count) for service, pool, count in [
            ("web", "worker-*", 30), ("ssh", "sshd", 1), ("vim", "vim", 1), ("io", "iod", 1),
            ("kernel", "kworker/*:*", 5), ("kernel", "kworker/*:*", 2),
            ("a_tid_1__b_c", "x_y=__? _*", 3),
            ("unknown", "[unnamed]", 1), ("unknown", "[unnamed]", 4)]}
    for upload in server.uploads:
        assert upload.labels == {"host": "host", "env": "a b=é", "zone": "2"}
        assert upload.time == pytest.approx(segment.start_ns / 1e9, abs=0.1)
    assert [(request.path, request.query.get("sampleRate")) for request in server.requests] == (
        [(PUSH, None)] if api == "push" else [(INGEST, "19")] * 7)


def test_profiles_stay_within_the_default_limits(connect):
    segment = Segment()
    for number in range(16100):
        segment.run("many", [f"f{number // 130}", f"g{number % 130}"])
    for number in range(50):
        segment.run("large", [f"{number}" + "x" * 50000])
    for number in range(1100):
        segment.run("jobs", thread="".join(chr(ord("a") + int(digit)) for digit in str(number)))
    pusher, server = connect(segment)
    pusher.once()

    assert by_service(server) == {"many": 16100, "large": 50, "jobs": 1100} and not server.refusals
    assert (len(by_pool(server)), by_pool(server)["[other]"]) == (2 + 1001, 100)


def test_a_profile_over_a_lower_limit_is_split(start_daemon, connect, tmp_path):
    segment = Segment()
    for number in range(6):
        segment.run("app", [os.urandom(500).hex()], count=number + 1)
    daemon = serve(start_daemon, tmp_path / "d", segment)
    for limit in [{"max_size": 4000}, {"max_samples": 3},
                  {"script": lambda request: Reply(413) if len(request.body) > 2600 else None}]:
        pusher, server = connect(daemon)
        vars(server).update(limit)
        assert "lower --max-size" in pusher.once()
        assert server.total() == 21 and len(server.uploads) > 1
        pusher.cursor.unlink()


def test_a_slow_server_gets_fewer_and_longer_profiles(start_daemon, connect, tmp_path):
    start = Segment()
    path = start.store(tmp_path / "d" / "state", 1)
    with open(path, "ab") as file:
        for number in range(5):
            chunk = Segment()
            chunk.start_ns = start.start_ns + number * 110 * 10**6
            file.write(chunk.run("app").encode()[len(wire.header()):])
    pusher, server = connect(start_daemon(folder=tmp_path / "d"))
    server.script = lambda request: None if server.uploads else time.sleep(0.2)
    pusher.once("--interval", "100ms")

    assert [upload.samples[0].count for upload in server.uploads] == [1, 4]


def test_retry_after_is_obeyed_and_the_pauses_grow(known, connect):
    pusher, server = connect(known)
    server.script = replying(Reply(429, headers={"Retry-After": 1}), Reply(500), Reply(500))
    pusher.start()
    pusher.wait_for(lambda: by_service(server) == KNOWN, "all has arrived")
    first, second, third, fourth = server.requests

    assert second.when - first.when >= 1 and fourth.when - third.when >= 0.5
    assert first.body == third.body == fourth.body
    assert "pushed 15 samples in 3 profiles" in pusher.stop()


def test_a_signal_ends_a_long_pause(known, connect):
    pusher, server = connect(known)
    server.script = replying(Reply(503, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}))
    pusher.start()
    pusher.wait_for(lambda: "trying again in" in pusher.log.read_text(), "it pauses")

    assert "trying again in 600 s" in pusher.stop() and len(server.requests) == 1


@pytest.mark.parametrize("reply, message", [
    (Reply(502, "\x1b[2Jbad\udcff gateway" + "!" * 10**6), r"HTTP 502  \[2Jbad\? gateway!{1,400}$"),
    (Reply(401), "check the credentials"),
    (Reply(404), "check the URL"),
    (Reply(307, headers={"Location": "/elsewhere"}), "redirections are not followed"),
    (Reply(200, "<p>Log in", {"Content-Type": "text/html"}), "that is a web page"),
    (Reply(422, "unknown: rpc error: code = Unavailable desc = shutting down"), "shutting down"),
], ids=lambda value: getattr(value, "status", ""))
def test_a_fault_of_the_server_loses_nothing(known, connect, reply, message):
    pusher, server = connect(known)
    server.script = lambda request: reply

    assert re.search(message, pusher.once(status=1), re.M) and not pusher.spool.exists()
    server.script = replying()
    pusher.once()
    assert by_service(server) == KNOWN and not server.copies


@pytest.mark.parametrize("fault, message", [
    ({"script": lambda request: Reply(400, "this port is for HTTPS")}, "for HTTPS"),
    ({"clock_offset": 7200}, "check this machine's clock"),
    ({"clock_offset": -7200}, "check this machine's clock")], ids=["400", "behind", "ahead"])
def test_a_refusal_of_everything_loses_nothing(known, connect, fault, message):
    pusher, server = connect(known)
    vars(server).update(fault)

    assert message in pusher.once(status=1) and not pusher.spool.exists()
    vars(server).update(script=replying(), clock_offset=0)
    pusher.once()
    assert by_service(server) == KNOWN


def test_a_refusal_that_passes_loses_nothing(known, connect):
    pusher, server = connect(known)
    server.script = replying(Reply(400))
    pusher.once()

    assert by_service(server) == KNOWN


def test_the_server_decides_what_is_too_old(connect):
    pusher, server = connect(Segment(4 * 3600).run("a").run("b", count=2),
                             Segment(2 * 3600).run("old"), Segment().run("new"))
    server.oldest = 3 * 3600
    said = pusher.once("--since", "1d", status=1)

    assert by_service(server) == {"old": 1, "new": 1}
    assert re.search("3 samples of all services .* reject_older_than", said)


def test_a_lost_reply_brings_the_same_profile_again(known, connect):
    pusher, server = connect(known)
    server.script = replying(HANG_UP)
    pusher.once(status=1)
    pusher.once()

    assert by_service(server) == KNOWN and server.copies == server.uploads


@pytest.mark.parametrize("signal, copies", [(15, 0), (9, 3)])
def test_a_signal_in_mid_request(known, connect, signal, copies):
    pusher, server = connect(known)
    started, taken = threading.Event(), threading.Event()
    keep = server.keep

    def keep_and_signal(upload):
        keep(upload)
        if upload.service == "db" and not taken.is_set() and started.wait(PATIENCE):
            taken.set()
            pusher.process.send_signal(signal)

    server.keep = keep_and_signal
    pusher.start()
    started.set()
    assert pusher.process.wait(PATIENCE) == (-9 if copies else 0)
    pusher.once()
    assert by_service(server) == KNOWN and len(server.copies) == copies


def test_since_says_where_a_new_cursor_begins(connect):
    middle = Segment(600).run("before").run("after", second=100)
    pusher, server = connect(Segment(900).run("first"), middle, Segment().run("last"))
    pusher.once("--since", f"@{middle.start_ns // 10**9 + 50}")

    assert "overrides --since" in pusher.once("--since", "1h")
    assert by_service(server) == {"after": 1, "last": 1} and not server.copies


def test_samples_from_before_a_step_of_the_clock_get_todays_time(connect):
    pusher, server = connect(Segment(4, wrong=86400).run("a"), Segment(2, wrong=-86400).run("b"))
    now = time.time()
    pusher.once()

    assert [upload.service for upload in server.uploads] == ["a", "b"]
    assert all(now - PATIENCE < upload.time < now for upload in server.uploads)


def test_a_history_that_lost_the_cursors_file_is_followed(start_daemon, connect, tmp_path):
    daemon = serve(start_daemon, tmp_path / "d", Segment(400).run("a"), Segment(300).run("b"))
    pusher, server = connect(daemon)
    pusher.once()
    # Emptied by hand, with the clock set back meanwhile; then evicted.
    for gone, number, segment in [(2, 1, Segment(1, wrong=-86400).run("c")),
                                  (1, 9, Segment(600).run("d"))]:
        daemon.stop()
        shutil.rmtree(daemon.folder / "state")
        segment.store(daemon.folder / "state", number)
        daemon = start_daemon(folder=daemon.folder)
        assert f"the history no longer holds {gone:010}-" in pusher.once()
    assert by_service(server) == dict.fromkeys("abcd", 1) and not server.copies


def test_a_damaged_file_is_named_and_passed(start_daemon, connect, tmp_path):
    state = tmp_path / "d" / "state"
    torn = Segment(200).run("a").store(state, 1)
    torn.write_bytes(torn.read_bytes() + b"torn")
    Segment(150).run("b").store(state, 2).write_bytes(b"no recording at all")
    Segment(100).run("c").store(state, 3)
    pusher, server = connect(start_daemon(folder=state.parent))

    assert re.findall(r"file 0+(\d)-.* is damaged", pusher.once()) == ["1", "2"]
    assert "is damaged" not in pusher.once() and by_service(server) == {"a": 1, "c": 1}


def test_a_bad_cursor_is_refused_and_kept(known, connect):
    pusher, server = connect(known)
    pusher.once()
    good = json.loads(pusher.cursor.read_text())
    for bad in ["", json.dumps(good)[:-9], *(json.dumps({**good, **change}) for change in [
            {"offset": -1}, {"offset": "12"}, {"rows": 1}, {"segment": ""}, {"version": 2}])]:
        pusher.cursor.write_text(bad)
        assert f"cannot read the cursor {pusher.cursor}" in pusher.once(status=1)
        assert pusher.cursor.read_text() == bad
    pusher.cursor.write_text(json.dumps(good))
    pusher.once()
    assert len(server.requests) == 1


def test_nothing_is_sent_without_a_cursor_of_its_own(known, connect):
    pusher, server = connect(known)
    blocker = pusher.cursor.with_suffix(".json.new")
    blocker.mkdir(parents=True)
    pusher.start()
    pusher.wait_for(lambda: "cannot save the cursor" in pusher.log.read_text(), "saving fails")

    assert "another program uses it" in pusher.once(status=1) and not server.requests
    blocker.rmdir()
    pusher.wait_for(lambda: by_service(server) == KNOWN, "all has arrived")
    pusher.stop()


def test_tls_is_verified(known, connect, tmp_path):
    authority, certificate = make_certificates(tmp_path / "ours", "IP:127.0.0.1")
    stranger, misnamed = make_certificates(tmp_path / "other", "DNS:other.invalid")
    pusher, server = connect(known, certificate=certificate)
    impostor = connect(known, certificate=misnamed)[1]

    assert "certificate" in pusher.once(status=1)
    assert "certificate" in pusher.once("--ca-file", stranger, status=1)
    assert re.search("subject name .*match(es)? target",
                     pusher.once("--ca-file", stranger, url=impostor.url, status=1))
    assert not server.requests and not impostor.requests
    pusher.once("--ca-file", authority)
    assert by_service(server) == KNOWN


@pytest.mark.parametrize("content, header", [
    (f"{SECRET}\n", f"Bearer {SECRET}"),
    (f"\ufeffbearer {SECRET}:1 \r\n\r\n", f"Bearer {SECRET}:1"),
    *((text, "Basic " + base64.b64encode(text.encode()).decode())
      for text in (f"12:{SECRET}", f"é:{SECRET}: x", f"u:{SECRET}"))])
def test_credentials_reach_the_server_and_no_log(known, connect, tmp_path, content, header):
    pusher, server = connect(known, tenant="team-a", authorization=header)
    options = ["--tenant", "team-a", "--credentials", private_file(tmp_path / "secret", content)]
    server.script = replying(Reply(401, f"{header} is {content.strip()}"))
    said = pusher.once(*options, status=1)

    assert "HTTP 401 B" in said and SECRET not in said and header.split()[1] not in said
    server.script = replying()
    pusher.once(*options)
    assert by_service(server) == KNOWN


def test_credentials_are_read_again(known, connect, tmp_path):
    pusher, server = connect(known, authorization="Bearer new")
    pusher.arguments += ["--credentials", private_file(tmp_path / "secret", "old")]
    pusher.start()
    pusher.wait_for(lambda: server.refusals, "the old token is refused")
    private_file(tmp_path / "next", "new").rename(tmp_path / "secret")
    pusher.wait_for(lambda: by_service(server) == KNOWN, "all has arrived")
    pusher.stop()


def test_settings_come_from_a_file_and_options_override_them(known, connect, tmp_path):
    pusher, server = connect(known, tenant="b")
    (tmp_path / "conf").write_text(
        f"url = {server.url}/ingest/\ntenant = a\nlabel = host=h1\nlabel = env=x # why\n")
    ctl(*pusher.arguments, "--tenant", "b", "--config", tmp_path / "conf", "--once")

    assert [upload.labels for upload in server.uploads] == [{"host": "h1", "env": "x"}] * 3
    assert {request.path for request in server.requests} == {INGEST}


def test_wrong_usage_is_named_without_the_secret(tmp_path):
    url = "http://127.0.0.1:1"

    def secret(content):
        return ["--credentials", private_file(tmp_path / os.urandom(4).hex(), content)]

    for arguments, message in [
        ([], "needs the server's URL"), (["127.0.0.1:1"], "must begin with https://"),
        ([f"http://u:{SECRET}@127.0.0.1:1"], "the URL has credentials"),
        ([f"{url}/?key={SECRET}"], "must end before"), (["http://127.0.0.1:x"], "not of the form"),
        (["--tenant", "a/b", url], "--tenant takes"), (["--tenant", "a\r\nb", url], "--tenant"),
        (["--label", "1a=b", url], "NAME=VALUE"), (["--label", "a=b,c", url], "no comma"),
        (["--label", "pool=b", url], "reserved"), (["--interval", "0", url], "100ms to 2m"),
        ([*(f"--label=l{i}=v" for i in range(21)), url], "limit of 20"),
        (["--since", "soon", url], "--since"), (["--max-size", "1", url], "4K to 256M"),
        (["--api", "grpc", url], "auto, push or ingest"),
        (["--ca-file", tmp_path / "none", "https://127.0.0.1:1"], "No such file"),
        (["--credentials", SECRET, url], "No such file"), ([*secret(""), url], "it is empty"),
        ([*secret(f"u\n{SECRET}"), url], "more than one line"),
        ([*secret(f'"{SECRET}"'), url], "a quote"), ([*secret(f"u: {SECRET}"), url], "a blank"),
        ([*secret("\0".join(SECRET)), url], "no UTF-8"),
        ([*secret(SECRET), "http://pyroscope.invalid"], "in the clear"),
    ]:
        said = ctl("push", "--once", "--socket", tmp_path / "none", "--state-dir", tmp_path / "c",
                   *arguments, status=2).stderr
        assert message in said and SECRET not in said, arguments


def test_an_ordinary_user_is_refused(start_daemon, connect):
    daemon = start_daemon()
    server = connect(daemon)[1]
    said = run("setpriv", "--reuid=61234", "--regid=61234", "--clear-groups",
               shutil.copy(THPROFCTL, daemon.folder), "push", "--once", "--socket", daemon.socket,
               "--state-dir", daemon.folder / "cursor", server.url, status=1).stderr

    assert "join the group thprof" in said and not server.requests


def test_only_push_loads_libcurl(known, connect):
    pusher = connect(known)[0]
    tracing = {"env": {**os.environ, "LD_DEBUG": "files"}}

    assert "libcurl" in pusher.once(**tracing)
    for command in (["status"], ["threads", "--since", "1h"], ["push", "--help"]):
        said = known.ctl(*command, **tracing).stderr
        assert "libjansson" in said and "libcurl" not in said
