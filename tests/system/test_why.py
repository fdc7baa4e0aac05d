"""The command "why", and the views of waits, on programs whose cause of lost time is known."""

import os

import pytest

from profiling import ctl, wait_until, workload

WORKERS = 6


def start(processes, tmp_path, *scenario):
    return processes.start_ready(workload("contention"), *scenario, cwd=tmp_path)


def record(daemon, *target, seconds=1.5):
    return daemon.start_recording("--wall", *target, rate=199, duration=seconds).finish()


def causes_of(profile, *options):
    """Those that a busy machine has no part in."""
    return [cause for cause in profile.table("why", *options)
            if "runnable" not in (cause["reason"], cause["state"]) and
            "for a CPU" not in cause["summary"]]


def share_of_first(causes):
    return causes[0]["ns"] / sum(cause["ns"] for cause in causes)


def names_of(profile, tids):
    names = {row["tid"]: row["name"] for row in profile.table("threads")}
    return [names[tid] for tid in tids]


@pytest.mark.parametrize("scenario, lock, function, culprit, work", [
    ("convoy", "cache_lock", "cache_lookup", "janitor", "rebuild_index"),
    ("rwlock", "table_lock", "read_table", "loader", "reload_table"),
    ("futex", "own_lock", "count_visit", "compactor", "compact"),
    ("file", "journal", "append", "backup", "back_up"),
    ("mappings", "mmap_lock", "map_page", "collector", "protect_heap"),
])
def test_the_time_goes_to_whoever_held_the_lock(daemon, processes, tmp_path, scenario, lock,
                                                function, culprit, work):
    start(processes, tmp_path, scenario)
    profile = record(daemon, "--all")
    causes = causes_of(profile, "--thread", "worker-*")
    first = causes[0]

    assert (first["reason"], first["lock"], first["function"]) == ("lock", lock, function)
    assert (first["name"], first["state"]) == (culprit, "running")
    assert work in first["stack"] and first["chain"] == [first["tid"]]
    assert len(first["waiters"]) == WORKERS and share_of_first(causes) > 0.6


@pytest.mark.parametrize("held_ms", [60, 3000, 90000], ids=["brief", "swept", "unfinished"])
def test_a_chain_is_followed_to_its_end(daemon, processes, tmp_path, held_ms):
    server = start(processes, tmp_path, "chain", held_ms)
    profile = record(daemon, "--pid", server.pid, seconds=4 if held_ms == 3000 else 1)
    causes = causes_of(profile, "--thread", "worker-*")

    assert names_of(profile, causes[0]["chain"]) == ["writer", "rotator"]
    assert (causes[0]["state"], causes[0]["waits_for"]) == ("blocked", "sleep")
    assert "rotate_log" in causes[0]["stack"] and share_of_first(causes) > 0.8


@pytest.mark.parametrize("scenario, holder", [("rwlock", "loader"), ("file", "backup")])
def test_a_lock_that_is_never_released_has_a_holder(daemon, processes, tmp_path, scenario, holder):
    start(processes, tmp_path, scenario, 90000)
    first = causes_of(record(daemon, "--all", seconds=0.5), "--thread", "worker-*")[0]

    assert (first["name"], first["unattributed"]) == (holder, False)


def test_the_causes_add_up_to_the_time_lost(daemon, processes, tmp_path):
    profile = record(daemon, "--pid", start(processes, tmp_path, "convoy").pid)
    workers = ["--thread", "worker-*"]

    def waited(*options):
        return sum((row["blocked_ns"] or 0) + (row["runnable_ns"] or 0)
                   for row in profile.table("threads", *options, *workers))

    lost, locked = waited("--active") - waited("--reason", "unknown"), waited("--reason", "lock")
    causes = profile.table("why", *workers)

    assert sum(cause["ns"] for cause in causes) == pytest.approx(lost, rel=1e-6)
    assert sum(each["ns"] for each in causes if each["reason"] == "lock") == pytest.approx(locked)
    assert [cause["ns"] for cause in causes] == sorted((c["ns"] for c in causes), reverse=True)


def test_the_idle_pool_is_left_out_everywhere(daemon, processes, tmp_path):
    profile = record(daemon, "--pid", start(processes, tmp_path, "convoy").pid)
    text = ctl("why", "-i", profile.path).stdout
    threads = profile.table("threads")

    assert "for the lock cache_lock in cache_lookup, held by janitor" in text and "idle" not in text
    assert "next_job" in profile.export("--folded")
    assert "next_job" not in profile.export("--folded", "--active")
    assert "next_job" not in profile.export("--folded", "--exclude", "pthread_cond_*")
    assert "cache_lookup" not in profile.export("--folded", "--reason", "condition")
    assert threads[0]["name"] == "janitor" and len(threads) == WORKERS + 8 + 2
    assert {row["own_function"] for row in threads if "idle" in row["name"]} == {"next_job"}


def test_the_summary_leads_with_who_worked_and_where(daemon, processes, tmp_path):
    server = start(processes, tmp_path, "convoy")
    recording = daemon.start_recording("--wall", "--pid", server.pid, rate=199, duration=1.5)
    recording.finish()
    rows = [line for line in recording.said.splitlines() if ": ran " in line]

    assert "janitor" in rows[0], recording.said
    assert any("worker-" in row and row.endswith("function cache_lookup") for row in rows), rows
    assert "futex" not in recording.said


def test_with_nothing_planted_nothing_is_found(daemon, processes, tmp_path):
    profile = record(daemon, "--pid", start(processes, tmp_path, "quiet").pid)

    assert sum(cause["ns"] for cause in causes_of(profile)) < 0.1e9


def test_a_wait_goes_on_into_the_stack_of_its_cause(daemon, processes, tmp_path):
    profile = record(daemon, "--pid", start(processes, tmp_path, "convoy").pid)
    lines = [line.rpartition(" ") for line in profile.export(
        "--folded", "--follow-waits", "--thread", "worker-*", "--reason", "lock").splitlines()]
    followed = sum(float(count) for stack, _, count in lines
                   if "evict_expired" in stack.partition("cache_lookup")[2])

    assert followed > 0.6 * sum(float(count) for _, _, count in lines)


def test_the_stack_of_the_release_is_recorded(daemon, processes, tmp_path):
    profile = record(daemon, "--pid", start(processes, tmp_path, "convoy").pid)
    janitor = next(row["tid"] for row in profile.table("threads") if row["name"] == "janitor")
    # With the workers alone recorded, only their wakers' stacks can name the janitor's function.
    workers = ",".join(str(row["tid"]) for row in profile.table("threads", "--thread", "worker-*"))
    first = causes_of(record(daemon, "--tid", workers))[0]

    assert (first["tid"], first["state"]) == (janitor, "unknown")
    assert "evict_expired" in first["stack"] and "unlock" in " ".join(first["stack"])


def test_a_deadlock_is_named_with_its_cycle(daemon, processes, tmp_path):
    server = start(processes, tmp_path, "deadlock")
    text = daemon.ctl("stack", "--pid", server.pid).stdout
    first = record(daemon, "--pid", server.pid, seconds=0.3).table("why")[0]
    cycle = text[text.index("Deadlock"):].split("\n\n")[0]

    assert all(word in cycle for word in ("left", "right", "cache_lock", "log_lock")), text
    assert "worker" not in cycle
    assert first["deadlock"] and len(first["waiters"]) == WORKERS + 2


def test_a_runnable_thread_names_who_had_its_cpu(daemon, processes):
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    server = processes.start_ready(*pinned, workload("contention"), "busy")
    rival = processes.start(*pinned, "nice", "-n", -20, "sha256sum", "/dev/zero")
    wait_until(lambda: "sha256sum" in open(f"/proc/{rival.pid}/comm").read(), "the rival runs")
    profile = record(daemon, "--pid", server.pid)
    first = profile.table("why")[0]

    assert (first["reason"], first["tid"], first["name"]) == ("runnable", rival.pid, "sha256sum")
    assert rival.pid not in [row["tid"] for row in profile.table("threads")]


def test_samples_know_their_cpu(daemon, processes):
    cpu = max(os.sched_getaffinity(0))
    server = processes.start_ready("taskset", "-c", cpu, workload("contention"), "busy")
    profile = daemon.start_recording("--pid", server.pid, duration=0.3).finish()
    again = profile.path.with_suffix(".json")
    again.write_text(profile.export("--json"))

    assert [row["process"] for row in profile.table("threads", "--by", "cpu")] == [f"cpu {cpu}"]
    assert profile.export("--folded", "--cpu", cpu) == profile.export("--folded") != ""
    assert profile.export("--folded", "--cpu", cpu + 1) == ""
    assert ctl("export", "--folded", "-i", again, "--cpu", cpu).stdout == profile.export("--folded")


def test_a_recording_without_waits_is_refused(daemon):
    profile = daemon.record(workload("chain"), 50)

    assert "record --wall" in ctl("why", "-i", profile.path, status=1).stderr
