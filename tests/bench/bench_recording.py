"""What a recording costs the profiler itself, from its start to text, beside perf and bpftrace.

Each records 2 s of redis at 2999 Hz, in turns. thprof has a new daemon each time, so it reads
every binary anew. The time in the sampling interrupt is the target's: see bench_sampling.py.
perf's and bpftrace's text is not folded yet, and with frame pointers their stacks are not whole.
"""

import collections
import contextlib
import json
import pathlib
import re
import subprocess
import tempfile
import time

import loads
from footprint import MB, daemon_bytes, daemon_cpu_ns, final_cpu_ns, has_ended, process_bytes
from measure import ratios, spread, take_turns, verdict
from perf_peer import DWARF, RECORD
from profiling import SOURCES, THPROFCTL, Daemon, Processes, Profile, ctl

RATE, CPU_SECONDS, LONGEST_SECONDS, COMPILATIONS = 2999, 2, 8, 4
PEERS = {"perf dwarf": DWARF, "perf, frame pointers": ["-g"]}

Run = collections.namedtuple("Run", "samples record_ns text_ns start_ns file_bytes memory")


def start(processes: Processes, output: pathlib.Path, *command: object) -> subprocess.Popen:
    with open(output, "w") as stream, open(output.with_suffix(".log"), "w") as log:
        return processes.start(*command, stdout=stream, stderr=log)


def watch(process: subprocess.Popen) -> tuple[int, int]:
    """The CPU time of a process, and the most memory that it was seen to have."""
    memory = 0
    while not has_ended(process):
        memory = max(memory, process_bytes(process.pid))
        time.sleep(0.2)
    return final_cpu_ns(process), memory


def run_thprof(processes: Processes, folder: pathlib.Path, target: list) -> Run:
    data, text = folder / "thprof.data", folder / "text"
    daemon = Daemon(folder)
    start_ns = daemon_cpu_ns(daemon)
    client_ns, client_bytes = watch(start(processes, text, THPROFCTL, "record", "--socket",
                                          daemon.socket, "-F", RATE, "-o", data, *target))
    record_ns = client_ns + daemon_cpu_ns(daemon) - start_ns
    memory = daemon_bytes(daemon) + client_bytes
    daemon.stop()
    text_ns = final_cpu_ns(start(processes, text, THPROFCTL, "export", "--folded", "-i", data))
    profile = Profile(data)
    assert not profile.lost and profile.whole_share() > 0.99
    return Run(profile.count(), record_ns, text_ns, start_ns, data.stat().st_size, memory)


def run_perf(processes: Processes, folder: pathlib.Path, options: list) -> Run:
    data, text = folder / "perf.data", folder / "text"
    record_ns, memory = watch(start(processes, text, *RECORD, "--no-buildid", "--no-bpf-event",
                                    "-F", RATE, "-o", data, *options))
    text_ns = final_cpu_ns(start(processes, text, "perf", "script", "--no-inline", "-i", data))
    file_bytes = data.stat().st_size
    data.unlink()
    return Run(text.read_text().count(" cpu-clock:"), record_ns, text_ns, 0, file_bytes, memory)


def run_bpftrace(processes: Processes, folder: pathlib.Path, target: loads.Target,
                 seconds: int) -> Run:
    """It names frames by the target's global pid, so it gets the /proc that has those. With one
    process it can keep the symbols, which by default it reads anew for each frame."""
    text = folder / "text"
    program = (f"profile:hz:{RATE} /pid == {target.global_pid}/ {{ @[ustack, kstack] = count(); }}"
               f"interval:s:{seconds} {{ exit(); }}")
    for _ in range(3):
        peer = start(processes, text, *loads.WITH_GLOBAL_PID, "env",
                     "BPFTRACE_CACHE_USER_SYMBOLS=1", "bpftrace", "-e", program)
        used_ns, memory = watch(peer)
        samples = sum(map(int, re.findall(r"\]: (\d+)$", text.read_text(), re.MULTILINE)))
        if samples:
            return Run(samples, used_ns, 0, 0, 0, memory)
        print(f"a run of bpftrace gave no samples, and the status {peer.returncode}:",
              text.with_suffix(".log").read_text()[-300:], flush=True)
    raise SystemExit("bpftrace keeps failing")


def per_sample(runs: list[Run], *fields: str, unit: float = 1000) -> list[float]:
    return [sum(getattr(run, field) for field in fields) / run.samples / unit for run in runs]


def print_table(load: str, runs: dict[str, list[Run]]) -> None:
    print(f"{load}: samples; µs a sample to record, and to make text; bytes a sample; MB")
    for name, own in runs.items():
        cells = [spread([run.samples for run in own], ".0f"),
                 spread(per_sample(own, "record_ns"), ".1f"), spread(per_sample(own, "text_ns")),
                 spread(per_sample(own, "file_bytes", unit=1), ".1f"),
                 spread([run.memory / MB for run in own], ".0f")]
        print(f"  {name:21}", " | ".join(cells))


def print_ratios(runs: dict[str, list[Run]]) -> None:
    ours = runs["thprof"]
    for name in list(runs)[1:]:
        theirs = per_sample(runs[name], "record_ns", "text_ns")
        shares = ratios(per_sample(ours, "record_ns", "text_ns"), theirs)
        print(f"  CPU from record to text, over that of {name}: {spread(shares, '.3f')}" +
              (f"; {verdict(shares, 0.2)}" if name == "perf dwarf" else ""))
    shares = ratios(per_sample(ours, "start_ns", "record_ns", "text_ns"),
                    per_sample(runs["perf dwarf"], "record_ns", "text_ns"))
    print(f"  with the daemon's start, of {spread([run.start_ns / 1e6 for run in ours], '.0f')} ms,"
          f" over that of perf dwarf: {spread(shares, '.3f')}; {verdict(shares, 0.25)}")
    shares = ratios(per_sample(ours, "text_ns"), per_sample(runs["perf dwarf"], "text_ns"))
    print(f"  export --folded, over perf script: {spread(shares, '.3f')}; {verdict(shares, 0.1)}",
          flush=True)


def seconds_to_record(target: loads.Target) -> int:
    """On a busy machine it takes longer to get as many samples."""
    before_ns = target.cpu_ns()
    time.sleep(1)
    return min(round(CPU_SECONDS * 1e9 / (target.cpu_ns() - before_ns + 1)), LONGEST_SECONDS)


def compare_on_redis(processes: Processes, folder: pathlib.Path, redis: loads.Target) -> None:
    seconds = seconds_to_record(redis)

    def record(name: str) -> Run:
        if name == "thprof":
            return run_thprof(processes, folder, ["--pid", redis.pid, "-d", seconds])
        if name == "bpftrace":
            return run_bpftrace(processes, folder, redis, seconds)
        return run_perf(processes, folder, [*PEERS[name], "-p", redis.pid, "sleep", seconds])

    runs = take_turns(["thprof", *PEERS, "bpftrace"], 3, record)
    print_table("redis", runs)
    print_ratios(runs)


def compare_on_a_build(processes: Processes, folder: pathlib.Path) -> None:
    command = ["--", "sh", "-c", 'g++ -O2 -c -o /dev/null "$0" & ' * COMPILATIONS + "wait",
               SOURCES / "inlining.cpp"]
    runs = take_turns(["thprof", "perf dwarf"], 3,
                      lambda name: run_thprof(processes, folder, command) if name == "thprof" else
                      run_perf(processes, folder, [*DWARF, *command]))
    print_table("C++ build", runs)
    print_ratios(runs)


def first_sample_ms(daemon: Daemon, pid: int) -> float:
    path = daemon.new_path()
    typed_ns = time.time_ns()
    daemon.ctl("record", "--pid", pid, "-d", "0.15", "-o", path)
    profile = json.loads(ctl("export", "--json", "-i", path).stdout)
    first_ns = min((sample[4] for sample in profile["samples"]), default=profile["duration_ns"])
    return (profile["start_ns"] + first_ns - typed_ns) / 1e6


def measure_the_service(folder: pathlib.Path, redis: loads.Target) -> None:
    daemon = Daemon(folder, "--history-rate", 19)
    delays = [first_sample_ms(daemon, redis.pid) for _ in range(15)]
    print(f"the service, with its history\n  ms from record to its first sample, at 199 Hz: "
          f"{spread(delays, '.1f')}; {verdict(delays, 50)}")

    recording = daemon.start_recording("--pid", redis.pid, rate=199, duration=10)
    memory = []
    while recording.process.poll() is None:
        memory.append(daemon_bytes(daemon) / MB)
        time.sleep(0.25)
    samples = recording.finish().count()
    size = recording.path.stat().st_size / samples
    print(f"  a recording of redis as by default, 10 s at 199 Hz: {samples:.0f} samples\n"
          f"    bytes a sample: {size:.1f}; {verdict([size], 16)}\n"
          f"    MB of the daemon's processes and maps, at the most: {max(memory):.1f}; "
          f"{verdict([max(memory)], 50)}", flush=True)
    daemon.stop()


def main(folder: pathlib.Path) -> None:
    with contextlib.closing(Processes()) as processes:
        with loads.running("redis", folder) as redis:
            compare_on_redis(processes, folder, redis)
            measure_the_service(folder, redis)
        compare_on_a_build(processes, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(pathlib.Path(temporary))
