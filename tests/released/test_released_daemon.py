"""This thprofctl against the released daemon gets what it asks for, or says that it cannot."""

import re
import socket
import threading

import pytest

import wire
from builds import released_client, released_daemon
from conftest import Daemons
from profiling import PATIENCE, ctl, workload
from stored import KEEPING, burn, burnt, history

# The released daemon ignores the members of a request that it does not know, and would answer each
# of these with the CPU time of its history. An option that "record" gains belongs here too.
NEW_REQUESTS = [("why", "--since", "1h"), ("threads", "--since", "1h", "--active")]
# It would answer these with other processes than were asked for, or with none of their titles.
NEW_TARGETS = [("record", "--pid", "1", "--children"), ("record", "--pid", "1", "--titles"),
               ("record", "--since", "1h", "--container", "4f79"),
               ("top", "--pid", "1", "--children"), ("stack", "--pid", "1", "--titles")]
# It would answer this with CPU time.
NEW_VALUE = ("record", "--pid", "1", "--memory")


@pytest.fixture(scope="module")
def old():
    with Daemons() as daemons:
        with released_daemon():
            daemon = daemons.start(*KEEPING)
        burn()
        yield daemon


def started(daemon, **request):
    with wire.connect(daemon.socket) as connection:
        connection.sendall(wire.header() + wire.message(
            request="record", target={"kind": "name", "glob": "none"}, rate=99, **request))
        return next(wire.replies(connection))


def test_what_the_release_knows_is_served(old):
    wall = old.record(workload("handoffs"), "convoy", flags=["--wall"])

    assert "lock" in {row["wait_reason"] for row in wall.table("threads")}
    assert "main;outer;middle;inner" in old.record(workload("chain"), 200).callers_of("inner")
    assert burnt(history(old)) > 0
    assert f"{KEEPING[1]} Hz" in old.ctl("status").stdout


@pytest.mark.parametrize("arguments", NEW_REQUESTS, ids=" ".join)
def test_cpu_time_is_not_passed_off_as_something_new(old, tmp_path, arguments):
    result = old.ctl(*arguments, status=1, cwd=tmp_path)
    assert "only the time that threads ran" in result.stderr and not result.stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", NEW_TARGETS, ids=" ".join)
def test_a_target_that_it_does_not_know_is_refused(old, tmp_path, arguments):
    result = old.ctl(*arguments, status=1, cwd=tmp_path)
    assert "thprofd is too old for --" in result.stderr and not result.stdout
    assert not list(tmp_path.iterdir())


def test_a_value_that_it_does_not_know_is_refused(old, tmp_path):
    assert "upgrade it" in old.ctl(*NEW_VALUE, status=1, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_every_new_option_of_record_is_tried():
    def options():
        return set(re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", ctl("record", "--help").stdout, re.M))

    with released_client():
        released = options()
    assert "--wall" in released and released <= options()
    assert options() - released <= {
        word for words in [*NEW_REQUESTS, *NEW_TARGETS, NEW_VALUE] for word in words}


def test_only_this_daemon_says_what_it_has_granted(old, daemon):
    assert started(old)["reply"] == "started" and "granted" not in started(old)
    assert started(daemon)["granted"].items() >= {"value": "cpu", "rate": 99}.items()
    assert started(daemon, wall=True)["granted"]["value"] == "wall"


def test_a_grant_of_something_else_is_refused(daemon, tmp_path):
    """A stand-in answers a request for wall time with the daemon's reply to one for CPU time."""
    reply = wire.header() + wire.message(**started(daemon))

    def serve():
        with listener.accept()[0] as client:
            client.sendall(reply)
            while client.recv(4096):
                pass

    with socket.socket(socket.AF_UNIX) as listener:
        listener.settimeout(PATIENCE)
        listener.bind(str(tmp_path / "socket"))
        listener.listen()
        threading.Thread(target=serve, daemon=True).start()
        result = ctl("record", "--socket", tmp_path / "socket", "--wall", "-F", 99, "--name",
                     "none", status=1, cwd=tmp_path)
    assert "something else than was asked for" in result.stderr
    assert not (tmp_path / "thprof.data").exists()
