"""In real servers, "why" with no filter puts a planted cause first, and else invents none."""

import time

import pytest

import plants
from profiling import run, wait_until

SECONDS = 3

# The reasons that the waiters may have, a part of the culprit's name, and one of its functions.
CAUSES = {
    "postgresql": (["poll"], "postgres", "pg_sleep"),
    "mariadb": (["condition"], "", "Item_func_benchmark::val_int"),
    "memcached": (["lock"], "mc-worker", "event_base_loop"),
    "gunicorn": (["gil"], "ThreadPoolExecutor", "build_report (shop.py)"),
    "pipeline": (["pipe"], "xz", "lzma_code"),
    "neighbour": (["runnable"], "gzip", None),
}


def causes(daemon, folder, processes, server, planted):
    target = getattr(plants, server)(folder, processes, planted)
    time.sleep(1)
    recording = daemon.start_recording("--wall", *target, rate=199, duration=SECONDS)
    return recording.finish().table("why")


def is_for_a_cpu(cause):
    return "for a CPU" in cause["summary"]


@pytest.mark.parametrize("server", CAUSES)
def test_the_planted_cause_comes_first(daemon, folder, processes, server):
    reasons, name, function = CAUSES[server]
    found = causes(daemon, folder, processes, server, True)
    # On a machine that is busy with other tests, the CPU is a true cause as well.
    first = next(cause for cause in found if server == "neighbour" or not is_for_a_cpu(cause))

    assert first["reason"] in reasons and name in first["name"], found[:3]
    # Here the waiters take turns at the head of the queue, so none need be named.
    assert set(first["behind"]) <= set(first["waiters"]), first
    assert not function or function in first["stack"], found[:3]
    assert first["ns"] > 0.1e9 * SECONDS and not first["unattributed"]


@pytest.mark.parametrize("server", CAUSES)
def test_with_nothing_planted_no_cause_is_invented(daemon, folder, processes, server):
    found = [cause for cause in causes(daemon, folder, processes, server, False)
             if not is_for_a_cpu(cause)]

    assert sum(cause["ns"] for cause in found) < 0.1e9 * SECONDS, found[:3]


def test_the_head_of_a_queue_for_a_table_is_named(daemon, folder, processes):
    psql = plants.start_postgresql(folder, processes)

    def send(session, statement):
        session.stdin.write(statement + "\n")
        session.stdin.flush()

    def await_waiters(count):
        query = "select count(*) from pg_locks where not granted"
        wait_until(lambda: int(run(*psql, "-c", query).stdout) == count, f"{count} wait")

    def ask_pid(session):
        send(session, "select pg_backend_pid();")
        return int(session.stdout.readline())

    slow, alter, *readers = sessions = [processes.start(*psql) for _ in range(5)]
    # The check for a deadlock would split each wait, and a stall then keeps the parts apart.
    for session in sessions:
        send(session, "set deadlock_timeout = '1h';")
    send(slow, "begin; lock t in access share mode;")
    pids = [ask_pid(session) for session in sessions]
    recording = daemon.start_recording("--wall", "--name", "postgres", rate=199)
    send(alter, "alter table t add column m int;")
    await_waiters(1)
    for reader in readers:
        send(reader, "select from t where false;")
    await_waiters(1 + len(readers))
    send(slow, "do 'begin perform pg_sleep(1); end'; commit;")
    assert [ask_pid(session) for session in sessions] == pids
    first = recording.stop().table("why", "--tid", pids[-1])[0]

    assert first["behind"] + first["chain"] == [pids[1], pids[0]], first
