"""The kernel allows an event only so many samples between two ticks."""

import json
import os

import pytest

from harness.cache import guest_kernel, guest_root
from harness.disk import BUILD, make_disk
from harness.machine import PC, emulate

# These tests have a guest of their own, so they run with one kernel only.
SERIES = "6.12"
__test__ = SERIES in os.environ.get("KERNELS", SERIES).split()

# Bursts of work on a CPU that is idle in between, and then has no tick.
BURSTS = "periodic jobs 1 40000 2500 60 > /dev/null"
SPIN = "periodic halves 10000 {ms} > /dev/null"
IDLE_CPU, NOHZ_FULL_CPU = 0, 1


@pytest.fixture(scope="module")
def exact():
    """Its clock counts instructions, so a loaded host makes it miss no timer."""
    kernel, programs = guest_kernel(SERIES), [BUILD / "tests/workloads/periodic"]
    with emulate([*PC, "-icount", "shift=0"], kernel / "vmlinuz",
                 lambda disk: make_disk(disk, guest_root(), kernel, programs, True),
                 arguments=f"nohz_full={NOHZ_FULL_CPU}") as booted:
        booted.run("sysctl -w kernel.perf_event_max_sample_rate=100000; systemctl start thprofd")
        yield booted


def record(guest, ceiling, options, cpu, work):
    """Returns what record said, and the summary and the row of the work's busiest thread."""
    said, summary, rows = guest.run(f"""
        set_sysctl kernel.perf_event_max_sample_rate {ceiling}
        thprofctl record -d 0 {options} 2> said &
        wait_until test -s thprof.data
        taskset -c {cpu} {work}
        kill $!; wait $!
        tail -n 1 said; echo ---
        thprofctl report --summary --json; echo ---
        thprofctl threads --json --thread periodic
    """).split("---")
    return said, json.loads(summary), max(json.loads(rows), key=lambda row: row["cpu_ns"])


@pytest.mark.parametrize("target, cpu", [
    ("--name periodic", IDLE_CPU), ("--all", IDLE_CPU), ("--name periodic", NOHZ_FULL_CPU)])
def test_idle_time_does_not_use_up_a_low_ceiling(exact, target, cpu):
    _, summary, row = record(exact, 4000, f"-F 999 {target}", cpu, BURSTS)

    assert row["sampled_ns"] == pytest.approx(row["cpu_ns"], rel=0.2)
    assert summary["mismatch"] is None


def test_a_busy_nohz_full_cpu_has_its_samples_and_its_cpu_time(exact):
    summary = json.loads(exact.run(f"""
        taskset -c {NOHZ_FULL_CPU} bash -c 'while true; do :; done' &
        sleep 0.3
        thprofctl record -F 999 -d 0.4 --pid $!
        thprofctl report --summary --json
    """))
    assert summary["checked_running_ns"] == pytest.approx(0.4e9, rel=0.1)
    assert summary["checked_cpu_ns"] == pytest.approx(0.4e9, rel=0.1)


def test_throttling_that_cannot_be_avoided_is_told(exact):
    work = SPIN.format(ms=1500)
    said, summary, row = record(exact, 250, "-F 249 --name periodic", IDLE_CPU, work)

    assert row["sampled_ns"] < 0.9 * row["cpu_ns"]
    assert "the kernel throttled the sampling" in summary["mismatch"]
    assert summary["mismatch"] in said


def test_the_history_tells_of_it_too(exact):
    said = exact.run(f"""
        set_sysctl kernel.perf_event_max_sample_rate 250
        taskset -c {IDLE_CPU} {SPIN.format(ms=500)}
        thprofctl threads --since 1s 2>&1
    """)
    assert "samples are missing: the kernel throttled the sampling" in said
