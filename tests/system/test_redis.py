"""The main job, on a real server that nobody rebuilt."""

import collections

import perf_peer
from profiling import Profile, ctl, run
from redis_load import start_redis

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"


def test_the_three_commands(daemon, processes, tmp_path):
    server = start_redis(processes, tmp_path)
    daemon.ctl("record", "--pid", server.pid, "--per-thread", "-d", 3, cwd=tmp_path)
    folded = ctl("export", "--folded", cwd=tmp_path).stdout

    assert f"redis-server ({server.pid});redis-server ({server.pid});_start;" in folded
    total = sum(int(line.rpartition(" ")[2]) for line in folded.splitlines())
    assert f"all ({total:,} samples" in run("perl", FLAMEGRAPH, input=folded.encode()).stdout


def test_whole_stacks_and_the_same_hot_functions_as_perf(start_daemon, processes, tmp_path):
    server = start_redis(processes, tmp_path)
    recording = start_daemon().start_recording("--pid", server.pid, rate=1999)
    perf = processes.start(*perf_peer.RECORD, *perf_peer.DWARF, "-F", 1777, "-m", 4096, "-p",
                           server.pid, "-o", tmp_path / "perf.data")
    recording.wait_for_samples(6000)
    perf.send_signal(2)
    perf.wait()
    profile = recording.stop()

    def in_main_thread(line):
        return line.tid == server.pid

    assert profile.share(lambda line: line.frames[0] == "_start", in_main_thread) >= 0.995
    assert profile.whole_share() >= 0.995

    # A stack that perf could not finish lacks its callers, and would lower all their shares.
    stacks = [stack for _, stack in perf_peer.read_stacks(tmp_path / "perf.data")
              if stack and stack[0].name == "_start"]
    assert len(stacks) > 1000
    theirs = collections.Counter(
        name for stack in stacks
        for name in {frame.name for frame in stack if "redis" in frame.module} - {"[unknown]"})
    assert len(theirs) > 20
    for name, count in theirs.most_common(20):
        ours = profile.share(lambda line: name in line.frames)
        assert abs(ours - count / len(stacks)) < 0.06, name


def test_the_recording_outlives_the_daemon_and_the_server(start_daemon, processes, tmp_path):
    daemon = start_daemon()
    recording = daemon.start_recording("--pid", start_redis(processes, tmp_path).pid)
    recording.wait_for_samples(100)
    expected = recording.stop().export("--folded")
    daemon.stop()
    processes.close()

    assert "aeMain" in expected
    assert Profile(recording.path).export("--folded") == expected
