"""Recordings with known contents. Each can be made again with only what lies in a range of time,
so that "thprofctl report" can say what the page must show for that range."""

import math
import random

from recordings import LOST, TRUNCATED, Frame, Module, Recording, kernel

SECONDS = 10
PERIOD_NS = 5_000_000
WORKERS = ["worker-1", "worker-2", "worker-3", "worker-10"]
SCRIPT = Frame("score", "python", None, file="/srv/rules.py", line=3)
STRIPPED = Frame("libz.so+0x1a40", module=Module("/usr/lib/libz.so"), unnamed=True)
WORK = [
    (40, ["serve", "parse"]),
    (10, ["serve", "parse", "parse", Frame("parse", address=8)]),
    (20, ["serve", "reply", "write", kernel("ksys_write")]),
    (15, ["serve", SCRIPT]),
    (8, ["serve", "reply", STRIPPED]),
    (4, ["serve"]),
]


def service(path, start=0, end=math.inf):
    """CPU samples. worker-3 (103) is an outlier in rehash(), and flusher runs from 6 s to 8 s."""
    chance = random.Random(1)
    recording = Recording(SECONDS, period_ns=PERIOD_NS)

    def add(thread, stack, time_us):
        if start * 1e6 <= time_us < end * 1e6:
            recording.add(thread, stack, time_us=time_us)

    threads = [recording.thread(tid, name) for tid, name in enumerate(WORKERS, 101)]
    for name, thread in zip(WORKERS, threads):
        weights, stacks = zip(*WORK, (30 * (name == "worker-3"), ["serve", "rehash"]))
        for _ in range(600):
            stack = ["start_thread", *chance.choices(stacks, weights)[0]]
            add(thread, chance.choices([stack, [TRUNCATED, "parse"], [LOST]], [97, 2, 1])[0],
                chance.randrange(SECONDS * 10**6))
    flusher = recording.thread(110, "flusher")
    for time_us in range(6_005_000, 8_000_001, 5000):
        add(flusher, ["start_thread", "flush", "write", kernel("ksys_write")], time_us)
    recording.thread(100, "app")
    add(recording.thread(200, "cron", pid=200, process="cron"), [], 1_000_001)
    recording.calls("reply", {threads[0]: 1200, threads[1]: 34})
    recording.count("truncated.no_table", 7)
    return recording.save(path)


def convoy(path, start=0, end=SECONDS):
    """Wall time. From 3 s to 7 s the holder runs, and two lockers wait for it."""
    recording = Recording(SECONDS, period_ns=PERIOD_NS)
    holder = recording.thread(110, "holder")

    def spend(thread, since, until, stack, **wait):
        since, until = (round(min(max(time, start), end) * 1e9) for time in (since, until))
        count = (until - since) // PERIOD_NS
        if until > since:
            recording.add(thread, ["start_thread", *stack], count, time_us=until // 1000,
                          extra_ns=until - since - count * PERIOD_NS, **wait)

    for since, until in (0, 3), (7, 10):
        spend(holder, since, until, ["tidy", "nanosleep", kernel("schedule")], state="blocked",
              reason="sleep")
    spend(holder, 3, 7, ["tidy", "rebuild"])
    for tid in 101, 102:
        locker = recording.thread(tid, f"locker-{tid - 100}")
        spend(locker, 0, 2, ["serve", "read", kernel("pipe_read")], state="blocked", reason="pipe")
        spend(locker, 2, 3, ["serve", "parse"])
        spend(locker, 3, 7, ["serve", "lookup", "lock_wait", kernel("futex_wait")],
              state="blocked", reason="lock", waker=holder)
        spend(locker, 7, 8, ["serve", "lookup"], state="runnable")
        spend(locker, 8, 10, ["serve", "lookup"])
    return recording.save(path)
