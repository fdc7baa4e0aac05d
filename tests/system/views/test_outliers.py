"""outliers on simulated workers. tests/unit/test_outliers.c has the trials of its error rates."""

import pytest

from recordings import LOST, PERIOD_NS, TRUNCATED, Frame, Module, Recording
from viewing import export, rows, run, text

LIBC = Module("/usr/lib/libc.so.6")
ENTRY = [Frame("libc.so.6+0x108f00", module=LIBC), Frame("libc.so.6+0x88f10", module=LIBC)]


def add_worker(recording, tid, name, routine, costs):
    thread = recording.thread(tid, name)
    for function, count in costs.items():
        recording.add(thread, ENTRY + [routine, function], count)
    return thread


@pytest.fixture
def recording():
    recording = Recording()
    for tid in range(101, 108):
        add_worker(recording, tid, f"worker-{tid}", "work", {"parse": 590, "hash": 400, "gc": 10})
    for tid in 111, 112:
        add_worker(recording, tid, f"logger-{tid}", "log", {"flush": 1000})
    return recording


def test_only_threads_with_one_start_routine_are_compared(recording):
    assert text("outliers", "-i", "-", input=recording.encode()) == (
        "Compared 9 threads in 2 sets of peers: no function stands out.\n")
    findings = rows("outliers", "--thread", "*-1[01][127]", "-i", "-", input=recording.encode())
    assert {(row["tid"], row["function"]) for row in findings} >= {(111, "flush"), (112, "flush")}


def test_findings_are_ranked_with_their_numbers(recording, tmp_path):
    add_worker(recording, 108, "odd", "work", {"parse": 400, "hash": 350, "gc": 190, "retry": 60})
    findings = rows("outliers", "-i", recording.save(tmp_path / "a.data"))
    assert [(row["tid"], row["function"], row["share"], row["peer_share"], row["peers"],
             row["start_routine"], row["excess_ns"] / PERIOD_NS) for row in findings] == [
        (108, "gc", 0.19, 0.01, 7, "work", 180), (108, "retry", 0.06, 0, 7, "work", 60)]
    assert 0 < findings[0]["p_value"] < findings[1]["p_value"] < 1e-40


def test_folded_lines_will_do(tmp_path):
    recording = Recording(grouping="thread")
    for tid in range(101, 105):
        recording.add(recording.thread(tid, "w"), ["clone3", "start_thread", "work"], 500)
    recording.add(recording.thread(104, "w"), ["clone3", "start_thread", "work", "slow"], 50)
    source = export("folded", recording.save(tmp_path / "a.data"))
    assert [(row["tid"], row["function"]) for row in rows("outliers", "-i", source)] == [
        (104, "slow")]


def test_lost_and_truncated_samples_are_no_finding(recording):
    thread = add_worker(recording, 108, "w", "work", {"parse": 590, "hash": 370, "gc": 10})
    recording.add(thread, [LOST], 2000)
    recording.add(thread, [TRUNCATED, "hash"], 30)
    assert rows("outliers", "-i", "-", input=recording.encode()) == []


def test_nothing_to_compare():
    assert "nothing to compare" in run("outliers", "-i", "-", input=b"a;b 100\n").stderr


@pytest.mark.parametrize("sharing, peer_share", [(2, 0), (4, 0), (5, 0.01), (6, 0.02), (10, 0.02)])
def test_peers_that_never_ran_a_function_count_towards_its_median(sharing, peer_share):
    recording = Recording()
    for peer in range(10):
        add_worker(recording, 101 + peer, "w", "work",
                   {"parse": 980, "gc": 20} if peer < sharing else {"parse": 1000})
    add_worker(recording, 200, "odd", "work", {"parse": 500, "gc": 500})
    first = rows("outliers", "-i", "-", input=recording.encode())[0]

    assert (first["tid"], first["function"], first["peer_share"]) == (200, "gc", peer_share)
