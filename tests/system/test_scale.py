"""What only a large machine or a large process brings."""

import json
import shutil

from flooding import flood, start_flooded_recording
from profiling import build_chain, wait_until, workload

USER_DEPTH, KERNEL_DEPTH = 24, 8


def test_a_flood_is_counted_exactly_and_keeps_its_stacks(start_daemon):
    daemon = start_daemon()
    recording = start_flooded_recording(daemon, workload("chain"), 30)
    flood(daemon, 1_000_000, 20_000, 300, 5)
    profile = recording.stop()

    assert profile.count() + profile.lost == 20_000
    assert {line.tid for line in profile.lines} == {1, 2, 3, 4, 5}
    assert {len(line.frames) for line in profile.lines} == {USER_DEPTH, USER_DEPTH + KERNEL_DEPTH}
    assert len({stack for thread, stack, *_ in json.loads(profile.export("--json"))["samples"]
                if thread is not None}) == 300


def test_a_process_with_many_libraries_has_small_ones_read_ahead(start_daemon, tmp_path):
    daemon = start_daemon()
    used = build_chain(tmp_path / "used.so", "-shared", "-fPIC", "-s")
    idle = [shutil.copy(used, tmp_path / f"idle{number}.so") for number in range(200)]
    preload = ":".join(map(str, [used, *idle]))
    profile = daemon.record("env", f"LD_PRELOAD={preload}", workload("plugins"), 50, used)

    assert profile.whole_share(lambda line: "outer" in line.frames) == 1
    wait_until(lambda: sum("/idle" in module["path"]
                           for module in daemon.status()["modules"]["lacking"]) >= 3,
               "libraries that never ran are read")
