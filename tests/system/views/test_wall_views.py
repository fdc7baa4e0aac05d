"""Waits and wakers in the tables and formats: of known contents, and of real threads."""

import json

import pytest

import viewing
from profiling import workload
from recordings import LOST, MAGIC, PERIOD_NS, Frame, Recording, kernel, server
from viewing import export, refusal, rows, text

READ = ["main", "fetch", "read", kernel("pipe_read"), kernel("schedule")]
HOSTILE = 'a"\\N&\x1b[2J'


@pytest.fixture
def source(tmp_path):
    recording = Recording()
    feeder = recording.thread(100, "feeder")
    first, second = recording.thread(101, "io-1"), recording.thread(102, "io-2")
    stranger = recording.thread(300, HOSTILE, pid=300, process="cron", usage=None)
    timer, interrupt = (recording.thread(0, name, pid=0, process="", start=0, usage=None)
                        for name in ("[timer]", "[interrupt]"))
    recording.add(feeder, ["main", "fill"], 100)
    recording.add(first, READ, 60, 30, "blocked", "pipe", feeder)
    recording.add(first, ["main", "parse"], 10, 10)
    recording.add(first, ["main", "parse"], 10, 20, "runnable")
    recording.add(first, ["main", "nap"], 20, 40, "blocked", "sleep", timer)
    recording.add(second, READ, 50, 10, "blocked", "pipe", feeder)
    recording.add(second, READ, 30, 20, "blocked", "pipe", stranger)
    recording.add(second, READ, 19, 40, "blocked", "pipe")
    recording.add(second, ["main", "blink"], 0, 30, "blocked", "disk", interrupt, extra_ns=700)
    return recording.save(tmp_path / "wall.data")


def test_threads_have_the_split_and_the_main_reason(source, tmp_path):
    table = {row["name"]: row for row in rows("threads", "-i", source)}
    assert set(table) == {"feeder", "io-1", "io-2"}
    row = table["io-1"]
    assert [row[f"{state}_ns"] / PERIOD_NS for state in ("running", "runnable", "blocked")] == [
        10, 10, 80]
    assert (row["wait_reason"], row["wait_reason_share"], row["hottest_function"]) == (
        "pipe", 0.75, "read")
    assert table["feeder"]["wait_reason"] is None
    assert "75% pipe" in text("threads", "-i", source)
    assert "UNKNOWN" not in text("threads", "-i", source)
    pool = rows("threads", "-i", source, "--by", "pool", "--state", "blocked")[0]
    assert (pool["blocked_ns"], pool["running_ns"]) == (179 * PERIOD_NS + 700, None)
    assert rows("threads", "-i", server(tmp_path))[0]["blocked_ns"] is None


def test_a_wait_is_the_own_time_of_who_waited(source):
    table = {row["function"]: row for row in rows("report", "-i", source, "--tid", 101)}
    assert {name: (row["self_ns"] / PERIOD_NS, row["self_wait_ns"] / PERIOD_NS)
            for name, row in table.items() if row["self_ns"]} == {
        "read": (60, 60), "parse": (20, 10), "nap": (20, 20)}
    assert table["[blocked]"]["total_ns"] == 80 * PERIOD_NS
    summary = rows("report", "--summary", "-i", source)
    assert (summary["threads"], summary["runnable_ns"]) == (3, 10 * PERIOD_NS)


def test_folded_text_keeps_the_states(source):
    assert viewing.folded(source, "--state", "blocked", "--user-only") == {
        "app;main;fetch;read;[blocked]": 159, "app;main;nap;[blocked]": 20}
    assert viewing.folded(source, "--unit", "ns")["app;main;blink;[blocked]"] == 700
    assert viewing.folded(export("folded", source), "--state", "runnable") == {
        "app;main;parse;[runnable]": 10}


def test_pprof_and_speedscope(source):
    path = export("pprof", source)
    assert "Type: wall" in viewing.pprof(path, "-top")
    assert viewing.pprof_top(path, "-tagfocus=state=runnable")["main"] == (0, 10)
    assert viewing.pprof_top(path, "-tagfocus=reason=sleep")["main"] == (0, 20)
    order = viewing.speedscope_stacks(export("speedscope", source))["app (100) / io-1 (101)"]
    assert [stack[-2:] for stack, _ in order] == [
        ("main", "parse"), ("parse", "[runnable]"), ("schedule_[k]", "[blocked]"),
        ("nap", "[blocked]")]


def test_wakers(source):
    table = rows("wakers", "-i", source)
    assert [(row["tid"], row["waker_tid"] or row["waker"], row["blocked_ns"], row["wait_reason"])
            for row in table] == [
        (101, 100, 60 * PERIOD_NS, "pipe"), (102, 100, 50 * PERIOD_NS, "pipe"),
        (102, 300, 30 * PERIOD_NS, "pipe"), (101, "[timer]", 20 * PERIOD_NS, "sleep"),
        (102, "[none]", 19 * PERIOD_NS, "pipe"), (102, "[interrupt]", 700, "disk")]
    assert (table[0]["share"], table[2]["waker_thread"]) == (0.75, HOSTILE)
    assert "\x1b" not in text("wakers", "-i", source)
    pool = rows("wakers", "-i", source, "--by", "pool")[0]
    assert (pool["thread"], pool["waker_thread"], pool["blocked_ns"]) == (
        "io-*", "feeder", 110 * PERIOD_NS)
    assert rows("wakers", "-i", export("json", source)) == table
    assert rows("wakers", "-i", export("json", source, "--tid", 102)) == [
        row for row in table if row["tid"] == 102]


def test_wakers_keeps_reasons_apart(tmp_path):
    recording = Recording()
    waker, waiter = recording.thread(100, "boss"), recording.thread(101, "clerk")
    recording.add(waiter, ["main", "nap"], 60, 10, "blocked", "sleep", waker)
    recording.add(waiter, ["main", "enter"], 40, 20, "blocked", "lock", waker)
    source = recording.save(tmp_path / "wall.data")

    assert [(row["wait_reason"], row["share"]) for row in rows("wakers", "-i", source)] == [
        ("sleep", 0.6), ("lock", 0.4)]
    assert sorted(edge[2] for edge in drawn_wakers(source)[1]) == ["201 ms lock", "302 ms sleep"]


def add_wait(recording, thread, since_s, until_s, frames=READ, state="blocked", waker=0):
    ns = round((until_s - since_s) * 1e9)
    recording.add(thread, frames, ns // PERIOD_NS, round(until_s * 1e6), state,
                  "pipe" if state == "blocked" else "other", waker, ns % PERIOD_NS)


def waits_in(source):
    document = json.loads(text("export", "--json", "-i", source))
    return sorted((sample[3] / 1e9, sample[5]) for sample in document["samples"])


def test_the_pieces_of_a_long_wait_are_one_wait(tmp_path):
    recording = Recording()
    waker = recording.thread(100, "feeder")
    woken, renamed = recording.thread(101, "woken"), recording.thread(101, "renamed", seen=2)
    stuck, starved, bereft = (recording.thread(102 + i, name)
                              for i, name in enumerate(["stuck", "starved", "bereft"]))
    for since in 0, 2, 4:
        add_wait(recording, woken, since, since + 2)
        add_wait(recording, stuck, since + 4, since + 6)
        add_wait(recording, starved, since, since + 2, state="runnable")
    add_wait(recording, renamed, 6, 6.5, [Frame("[unsampled]", "marker", None)], waker=waker)
    add_wait(recording, renamed, 6.5, 7.75, waker=waker)
    add_wait(recording, bereft, 0, 2)
    add_wait(recording, bereft, 3, 3.25, waker=waker)
    source = recording.save(tmp_path / "wall.data")

    assert waits_in(source) == [(0.25, "blocked"), (1.25, "blocked"), (2, "blocked"),
                                (6, "blocked"), (6, "runnable"), (6.5, "blocked")]
    assert [(row["tid"], row["waker_tid"] or row["waker"], row["blocked_ns"] / 1e9)
            for row in rows("wakers", "-i", source)] == [
        (101, 100, 7.75), (102, "[none]", 6), (104, "[unknown]", 2), (104, 100, 0.25)]
    assert "[unsampled]" not in text("export", "--folded", "-i", source)
    assert len(viewing.speedscope_stacks(export("speedscope", source))[
        "app (100) / stuck (102)"]) == 1


def test_pieces_in_json_are_joined_too(tmp_path):
    recording = Recording()
    add_wait(recording, recording.thread(101, "woken"), 2, 3, waker=recording.thread(100, "feeder"))
    document = json.loads(text("export", "--json", "-i", recording.save(tmp_path / "wall.data")))
    last, = document["samples"]
    document["samples"].insert(0, [*last[:3], 2 * 10**9, 2 * 10**9, *last[5:7], None])
    row, = rows("wakers", "-i", "-", input=json.dumps(document).encode())

    assert (row["waker_tid"], row["blocked_ns"]) == (100, 3e9)


def test_a_wait_goes_on_into_the_next_segment(tmp_path):
    first, second = Recording(), Recording()
    add_wait(first, first.thread(101, "woken"), 0, 2)
    add_wait(first, first.thread(102, "stuck"), 0, 2, ["main", "hang"])
    waker = second.thread(100, "feeder")
    add_wait(second, second.thread(101, "woken"), 2, 3, [], waker=waker)
    source = tmp_path / "wall.data"
    source.write_bytes(first.encode(complete=False) + second.encode()[len(MAGIC) + 4:])

    assert viewing.folded(source, "--unit", "ns", "--user-only") == {
        "app;main;fetch;read;[blocked]": 3e9, "app;main;hang;[blocked]": 2e9}
    assert rows("wakers", "-i", source, "--tid", 101)[0]["share"] == 1


def test_time_that_the_first_release_lost_has_no_known_state(tmp_path):
    recording = Recording()
    thread = recording.thread(100, "app")
    recording.add(thread, ["main"], 10)
    recording.add(thread, READ, 20, state="blocked")
    recording.add(thread, [LOST], 30)
    recording.add(0, [LOST], 40)
    source = recording.save(tmp_path / "wall.data")

    for path in source, export("json", source), export("folded", source):
        summary = rows("report", "--summary", "-i", path,
                       *["--period", f"{PERIOD_NS}ns"] * (path.suffix == ".folded"))
        assert [summary[f"{state}_ns"] / PERIOD_NS
                for state in ("running", "blocked", "unknown")] == [10, 20, 70]
    assert "352 ms unknown" in text("report", "--summary", "-i", source)
    assert "UNKNOWN" in text("threads", "-i", source)
    assert viewing.folded(source, "--state", "running") == {"app;main": 10}


def drawn_wakers(source, *options):
    path = source.with_suffix(".dot")
    path.write_text(text("wakers", "--dot", "-i", source, *options))
    return viewing.graphviz(path)


def test_the_graph_of_wakers(source):
    nodes, edges = drawn_wakers(source, "--by", "pool")
    assert ("feeder", "app", "100.0% running", "0.0% runnable", "0.0% blocked") in nodes
    assert sorted(edges) == [
        ("[none]", "io-*", "95.5 ms pipe"), ("[timer]", "io-*", "101 ms sleep"),
        ('a"\\N& [*J', "io-*", "151 ms pipe"), ("feeder", "io-*", "553 ms pipe")]


def test_outliers_count_stacks_and_not_periods(tmp_path):
    def findings(stacks, periods, state):
        recording = Recording()
        for tid in range(101, 109):
            thread = recording.thread(tid, f"w-{tid}")
            recording.add(thread, ["work", "rest"], 500, state="blocked")
            for _ in range(100):
                recording.add(thread, ["work", "usual"])
        for _ in range(stacks):
            recording.add(thread, ["work", "odd"], periods, state=state)
        return [row["function"] for row in rows("outliers", "-i", recording.save(tmp_path / "a"))]

    assert findings(50, 1, "running") == ["odd"]
    assert findings(1, 50, "running") == findings(1, 5000, "blocked") == []


def test_refusals(source, tmp_path):
    cpu = server(tmp_path)
    assert "record --wall" in refusal("wakers", "-i", cpu)
    assert "record --wall" in refusal("report", "--state", "blocked", "-i", cpu)
    assert "--state takes" in refusal("report", "--state", "blocked,", "-i", source, status=2)
    assert "only running" in refusal("outliers", "--state", "blocked", "-i", source, status=2)
    assert "only one input has waits" in viewing.run("diff", cpu, source).stderr
    for index, value, field in (5, "dozing", "state"), (7, 99, "waker"):
        document = json.loads(text("export", "--json", "-i", source))
        document["samples"][0][index] = value
        assert field in refusal("wakers", "-i", "-", input=json.dumps(document).encode())


def test_starved_consumers_wait_for_their_producer(daemon):
    path = daemon.record(workload("handoffs"), "starved", flags=["--wall"]).path
    table = rows("wakers", "-i", path, "--thread", "consumer-*", "--focus", "consume")
    firsts = {row["thread"]: row for row in reversed(table)}
    assert sorted(firsts) == ["consumer-0", "consumer-1", "consumer-2"]
    for row in firsts.values():
        assert (row["waker_thread"], row["wait_reason"]) == ("producer", "pipe")
        assert row["share"] > 0.5
    assert ("producer", "consumer-*") in [edge[:2] for edge in drawn_wakers(path, "--by=pool")[1]]


def test_a_convoy_wakes_itself(daemon):
    path = daemon.record(workload("handoffs"), "convoy", flags=["--wall"]).path
    for focus, wanted in [("*pthread_mutex_lock*", ("handoffs / locker-*", "lock")),
                          ("usleep", ("[timer]", "sleep"))]:
        row = rows("wakers", "-i", path, "--by", "pool", "--focus", focus)[0]
        assert (row["thread"], row["waker"], row["wait_reason"]) == ("locker-*", *wanted)
        assert row["share"] > 0.5
    assert not [row for row in rows("wakers", "-i", path) if row["tid"] == row["waker_tid"]]


def test_a_wait_has_one_cause_whoever_else_is_selected(tmp_path):
    """The holder has a sample within the first wait, which stands in for the second."""
    recording = Recording(period_ns=10**7)
    holder = recording.thread(110, "holder")
    for time_us, stack in (1_000, "tidy"), (995_000, "evict"), (9_000_000, "tidy"):
        recording.add(holder, ["run", stack], time_us=time_us)
    for tid in 101, 102:
        recording.add(recording.thread(tid, "locker"), ["run", "lookup"], state="blocked",
                      time_us=(tid - 100) * 10**6, reason="lock", waker=holder)
    source = recording.save(tmp_path / "a.data")
    for view in [], ["--tid", 102], ["--from", "1.5s"]:
        cause, = viewing.rows("why", "-i", source, *view)
        assert cause["stack"] == ["run", "evict"]


@pytest.mark.parametrize("gap_s, held_s", [(0.001, 1.25), (0.1, 0.25)])
def test_a_wait_that_goes_on_at_once_after_a_timeout_has_the_same_cause(tmp_path, gap_s, held_s):
    recording = Recording()
    timer = recording.thread(0, "[timer]", pid=0, process="", start=0, usage=None)
    holder, waiter = recording.thread(110, "holder"), recording.thread(101, "waiter")
    for since_s, ns, waker in (0, 10**9, timer), (1 + gap_s, 25 * 10**7, holder):
        recording.add(waiter, ["run", "lookup"], ns // PERIOD_NS, round(since_s * 1e6 + ns / 1e3),
                      "blocked", "lock", waker, ns % PERIOD_NS)
    causes = rows("why", "-i", recording.save(tmp_path / "a.data"))

    assert sum(cause["ns"] for cause in causes if cause["chain"] == [110]) == held_s * 1e9
