"""push when Pyroscope refuses some or all of it: what is kept, what goes on, and by which API."""

import json
import os
import re
import shutil
import signal
import time

import pytest

from profiling import ROOT
from pushing import KNOWN, Segment, by_service, replying, serve
from pushing import connect_fixture, known_fixture  # noqa: F401
from pyroscope import INGEST, PUSH, Reply, error

OTHERS = {"web": 7, "cron": 3}


@pytest.fixture(params=["push", "atomic", "ingest"])
def connect_each(request, connect):
    """Runs a test with today's server, an older one, and one that has only /ingest."""
    def start(*sources):
        pusher, server = connect(*sources)
        server.atomic = request.param == "atomic"
        server.paths = {INGEST} if request.param == "ingest" else server.paths
        return pusher, server
    return start


def spooled(pusher):
    return sorted(path.stem.split("-")[1] for path in pusher.spool.glob("*.spool"))


def refusing(service, reply):
    return lambda request: reply if service in request.services() else None


def three_spans():
    return [Segment(age).run("db", count=5).run("web", count=7) for age in (300, 200, 100)]


def test_many_services_share_a_request(connect):
    segment = Segment()
    for number in range(300):
        segment.run(f"app{number}")
    pusher, server = connect(segment)
    server.script = lambda request: Reply(200)
    pusher.once()

    assert [request.services() for request in server.requests] == [
        [f"app{number}" for number in numbers] for numbers in (range(256), range(256, 300))]


def test_nothing_is_lost_while_the_ingesters_are_down(known, connect_each):
    pusher, server = connect_each(known)
    server.has_ingesters = False

    assert "live replicas required" in pusher.once(status=1) and not spooled(pusher)
    server.has_ingesters = True
    pusher.once()
    assert by_service(server) == KNOWN


def test_nothing_is_lost_to_labels_that_the_server_refuses(known, connect_each):
    pusher, server = connect_each(known)
    server.max_labels = 6
    for _ in range(2):
        said = pusher.once("--label", "env=prod", status=1)
        assert "check --label" in said and "left out" not in said

    pusher.once()
    assert by_service(server) == KNOWN and not spooled(pusher)


def test_a_service_over_its_quota_waits_and_the_others_go_on(connect_each):
    pusher, server = connect_each(*three_spans())
    server.over_quota = {"db"}

    assert "3 profiles wait in" in pusher.once(status=1)
    assert by_service(server) == {"web": 21} and spooled(pusher) == ["db"] * 3
    server.over_quota = set()
    pusher.once()
    assert by_service(server) == {"web": 21, "db": 15} and not spooled(pusher)
    times = {name: [upload.time for upload in server.uploads if upload.service == name]
             for name in ("db", "web")}
    assert times["db"] == pytest.approx(times["web"], abs=0.01)


def test_a_running_push_sends_what_waited_once_the_quota_allows(connect):
    pusher, server = connect(*three_spans())
    server.over_quota = {"db"}
    pusher.start()
    pusher.wait_for(lambda: len(spooled(pusher)) == 3, "db is spooled")
    pusher.wait_for(lambda: server.total("web") == 21, "web has arrived")
    server.over_quota = set()
    pusher.wait_for(lambda: server.total("db") == 15, "db has arrived")

    assert "0 samples were refused" in pusher.stop() and not spooled(pusher)


def test_one_services_long_retry_after_is_obeyed_for_it_alone(connect):
    pusher, server = connect(*three_spans())
    server.script = refusing("db", Reply(429, headers={"Retry-After": 600}))
    pusher.once(status=1)

    assert by_service(server) == {"web": 21}
    assert [request.services() for request in server.requests] == [
        ["db", "web"], ["thprof"], ["db"], ["web"], ["web"], ["web"]]


def test_a_limit_on_the_whole_tenant_pauses_everything(known, connect):
    pusher, server = connect(known)
    server.script = lambda request: error(429, "resource_exhausted", "limit of 1 GiB/day reached")
    pusher.once(status=1)

    assert len(server.requests) == 2 and not spooled(pusher)


def test_many_refusals_in_a_row_make_a_pause_but_no_standstill(connect):
    segment = Segment()
    for number in range(12):
        segment.run(f"app{number}")
    pusher, server = connect(segment.run("last"))
    server.atomic, server.over_quota = True, {f"app{number}" for number in range(12)}
    pusher.start()
    pusher.wait_for(lambda: server.total("last"), "the last service has arrived")

    assert "trying again in" in pusher.stop() and len(spooled(pusher)) == 12


@pytest.mark.parametrize("reply", [
    Reply(400), Reply(403, "blocked"), Reply(422, "something new"),
    Reply(422, "series '{pool=\"invalid_argument: size exceeds\"}' is odd")],
    ids=["400", "403", "422", "quoted"])
def test_a_refusal_for_an_unknown_reason_is_not_final(known, connect, reply):
    pusher, server = connect(known)
    pusher.arguments += ["--api", "push"]
    server.script = refusing("db", reply)
    for _ in range(2):
        assert "left out" not in pusher.once(status=1)

    assert by_service(server) == OTHERS
    server.script = replying()
    pusher.once()
    assert by_service(server) == KNOWN


@pytest.mark.parametrize("service", ["web", "cron"], ids=["first", "last"])
def test_an_invalid_profile_is_given_up_once_another_was_accepted(connect_each, service):
    pusher, server = connect_each(Segment(200).run("web").run("db").run("cron"),
                                  Segment(100).run("later"))
    server.malformed = {service}

    assert re.search(f"1 samples of {service} from .* left out: .* id is 0", pusher.once(status=1))
    assert "pushed 0 samples" in pusher.once()
    assert by_service(server) == dict.fromkeys({"web", "db", "cron", "later"} - {service}, 1)


def test_a_stack_that_is_too_large_by_itself_is_given_up(connect):
    pusher, server = connect(Segment().run("app", ["x" * 9000], 2).run("app").run("web"))
    server.max_size = 4000

    assert re.search("2 samples of app .* left out: .* size limit", pusher.once(status=1))
    assert by_service(server) == {"app": 1, "web": 1} and not spooled(pusher)


def test_splitting_one_service_does_not_count_another_twice(connect_each):
    segment = Segment().run("before")
    for _ in range(6):
        segment.run("large", [os.urandom(500).hex()])
    pusher, server = connect_each(segment.run("after"))
    server.max_samples = 2
    pusher.once()

    assert by_service(server) == {"before": 1, "large": 6, "after": 1}


def test_a_spooled_profile_that_has_become_too_old_is_given_up(known, connect):
    pusher, server = connect(known)
    server.over_quota = {"db"}
    pusher.once(status=1)
    server.over_quota, server.oldest = set(), 50

    assert re.search("5 samples of db .* reject_older_than", pusher.once(status=1))
    assert not spooled(pusher)


def test_a_damaged_file_of_the_spool_is_named_and_passed(connect):
    pusher, server = connect(*three_spans())
    server.over_quota = {"db"}
    pusher.once(status=1)
    first, second, _ = sorted(pusher.spool.iterdir())
    first.write_bytes(first.read_bytes()[:-1])
    second.write_bytes(b"")
    (pusher.spool / "notes").touch()
    server.over_quota = set()

    assert pusher.once().count("is damaged") == 2 and server.total("db") == 5
    assert os.listdir(pusher.spool) == ["notes"]


def test_a_full_spool_drops_only_what_is_over_an_hour_old(start_daemon, connect, tmp_path):
    daemon = serve(start_daemon, tmp_path / "d", Segment(7000).run("db", count=2),
                   Segment(100).run("db").run("web"), Segment(50).run("db").run("web"))
    pusher, server = connect(daemon)
    server.over_quota, server.oldest = {"db"}, 10**5
    server.script = refusing("web", Reply(503))
    pusher.once("--since", "1d", status=1)
    # With one profile in a request, an older one of db is refused first, and this is never read.
    with open(pusher.spool / f"{time.time_ns():020}-db.spool", "wb") as filler:
        filler.truncate((128 << 20) - 4097)
    server.script = refusing("db", Reply(429, headers={"Retry-After": 600}))
    said = pusher.once("--api", "ingest", status=1)

    assert re.search("2 samples of db .* left out: .* limit of 128 MiB", said)
    assert "nothing more is sent until" in said and by_service(server) == {"web": 1}


@pytest.mark.parametrize("reply", [
    Reply(404), Reply(403), Reply(302, headers={"Location": "/login"}),
    Reply(200, "<html>", {"Content-Type": "text/html"})], ids=lambda reply: reply.status)
def test_ingest_is_used_where_only_it_gets_through(known, connect, reply):
    pusher, server = connect(known)
    server.script = lambda request: reply if request.path == PUSH else None

    assert "using /ingest" in pusher.once() and by_service(server) == KNOWN
    assert [request.path for request in server.requests].count(PUSH) == 1 and not server.copies


def test_an_api_that_was_chosen_is_kept(known, connect):
    pusher, server = connect(known)
    server.paths = {INGEST}

    assert "check the URL" in pusher.once("--api", "push", status=1)
    assert "check the URL" in pusher.once(url=server.url + PUSH, status=1)
    assert {request.path for request in server.requests} == {PUSH}


def test_a_cursor_of_the_first_release_goes_on_in_mid_batch(start_daemon, connect, tmp_path):
    """It had sent web, and db at the time below, whose reply was lost."""
    fixture = ROOT / "tests/fixtures/push-v1"
    shutil.copytree(fixture, tmp_path / "d/state", ignore=shutil.ignore_patterns("*.json"))
    pusher, server = connect(start_daemon("--history-age", "3650d", folder=tmp_path / "d"))
    pusher.cursor.parent.mkdir()
    shutil.copy(fixture / "push-cursor.json", pusher.cursor)
    server.oldest = 10**10
    pusher.once()

    assert by_service(server) == {"db": 5, "cron": 3}
    assert server.uploads[0].time == pytest.approx(1790000000.001, abs=0.0001)
    assert json.loads(pusher.cursor.read_text())["version"] == 1


def test_push_takes_up_a_state_directory_that_was_made_again(known, connect):
    pusher, server = connect(known)
    server.has_ingesters = False
    pusher.start()
    pusher.wait_for(lambda: server.requests, "it has tried")
    pusher.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, pusher.process.pid, os.WSTOPPED)
    shutil.rmtree(pusher.cursor.parent)
    pusher.cursor.parent.mkdir()
    pusher.process.send_signal(signal.SIGCONT)
    server.has_ingesters = True
    pusher.wait_for(lambda: by_service(server) == KNOWN and pusher.cursor.exists(), "it goes on")

    assert "another program uses it" in pusher.once(status=1)
    assert "removed or replaced" in pusher.stop()
    pusher.once()
    assert by_service(server) == KNOWN
