"""In real servers, "why" with no filter puts a planted cause first, and else invents none."""

import time

import pytest

import plants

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
    assert not function or function in first["stack"], found[:3]
    assert first["ns"] > 0.1e9 * SECONDS and not first["unattributed"]


@pytest.mark.parametrize("server", CAUSES)
def test_with_nothing_planted_no_cause_is_invented(daemon, folder, processes, server):
    found = [cause for cause in causes(daemon, folder, processes, server, False)
             if not is_for_a_cpu(cause)]

    assert sum(cause["ns"] for cause in found) < 0.1e9 * SECONDS, found[:3]
