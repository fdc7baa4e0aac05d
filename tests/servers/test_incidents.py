"""Real servers are frozen for 5 s. Afterwards "incidents" finds that, and its command says why."""

import json
import shlex
import signal
import time

import pytest

import plants
from profiling import ctl, run, wait_until
from stored import table

FREEZE = 5


def stall_of(daemon, name, began):
    """The one stall of a service, and the first cause that its command gives."""
    time.sleep(1.2)
    stall, = (row for row in table(daemon, "incidents", "--name", name) if row["kind"] == "stall")

    assert stall["from_ns"] / 1e9 == pytest.approx(began, abs=1.5), stall
    assert (stall["until_ns"] - stall["from_ns"]) / 1e9 == pytest.approx(FREEZE, abs=1.5), stall
    causes = json.loads(ctl(*shlex.split(stall["command"])[1:], "--json").stdout)
    return stall, next(cause for cause in causes if "for a CPU" not in cause["summary"])


def test_postgresql_behind_a_table_lock(start_daemon, folder, processes):
    psql = plants.start_postgresql(folder, processes)
    daemon = start_daemon("--history-rate", 19)
    for row in (1, 2, 3, 4):
        plants.repeat(processes, psql, f"update t set n = n + 1 where id = {row};\n\\! sleep 0.05")
    time.sleep(6)
    began = time.time()
    run(*psql, "-c", f"begin; lock t; select pg_sleep({FREEZE}); commit")
    stall, cause = stall_of(daemon, "postgres", began)

    assert "for a lock in LockRelationOid" in stall["summary"]
    assert len(cause["waiters"]) == 4 and "LockRelationOid" in cause["stack"], cause
    assert cause["ns"] == pytest.approx(4 * FREEZE * 1e9, rel=0.25)


def test_gunicorn_and_the_c_server_that_it_waits_for(start_daemon, folder, processes, monkeypatch):
    cache = processes.start("memcached", "-u", "root", "-s", folder / "cache", **plants.QUIET)
    wait_until(lambda: plants.answers(folder / "cache"), "memcached is up")
    monkeypatch.setenv("CACHE", str(folder / "cache"))
    plants.gunicorn(folder, processes, False)
    daemon = start_daemon("--history-rate", 19)
    time.sleep(6)
    began = time.time()
    cache.send_signal(signal.SIGSTOP)
    time.sleep(FREEZE)
    cache.send_signal(signal.SIGCONT)
    stall, cause = stall_of(daemon, "gunicorn", began)

    assert stall["function"] == "ask_cache (shop.py)" and "for a reply" in stall["summary"]
    assert cause["reason"] == "socket" and "ask_cache (shop.py)" in cause["stack"], cause
    assert stall_of(daemon, "memcached", began)[1]["reason"] == "stopped"
