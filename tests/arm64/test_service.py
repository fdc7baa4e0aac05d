"""The installed service on arm64, and its recordings on this machine."""

import base64
import gzip
import subprocess

import pytest

from harness.disk import BUILD, CHECKOUT
from harness.folded import samples, share

X86_64_RECORDING = CHECKOUT / "tests/fixtures/recording-v1.data"
VIEWS = ["export --folded --unit ns", "export --json", "export --pprof", "export --pstats",
         "threads --json", "report --per-thread"]


def fetch(guest, command):
    return gzip.decompress(base64.b64decode(guest.run(f"{command} | busybox gzip | base64")))


def show_here(view, path):
    return subprocess.run([BUILD / "thprofctl", *view.split(), "-i", path], check=True,
                          stdout=subprocess.PIPE).stdout


@pytest.fixture(scope="module")
def redis(guest, tmp_path_factory):
    """A recording of redis under load, which the guest has as /tmp/redis.data."""
    guest.run("""
        systemctl start thprofd
        defer 'systemctl stop thprofd'
        redis-server --save '' > redis.log &
        redis=$!
        wait_until redis-cli ping
        # The first sweep takes an emulated CPU for seconds.
        swept() { thprofctl export --folded --wall --since 1m --pid $redis | grep bioProcess; }
        wait_until swept
        swept > /tmp/waits.folded
        redis-benchmark -q -l -c 4 -P 16 -t set,get > /dev/null &

        thprofctl record --pid $redis --per-thread -F 499 -d 1 -o /tmp/redis.data
        thprofctl export --folded --since 1m --pid $redis > /tmp/history.folded
    """)
    path = tmp_path_factory.mktemp("arm64") / "redis.data"
    path.write_bytes(fetch(guest, "cat /tmp/redis.data"))
    return path


def test_the_service_gives_whole_stacks_of_redis(guest, redis):
    folded = show_here("export --folded", redis).decode()

    assert samples(folded) > 100
    assert samples(folded, r"\);_start;.*;main;aeMain;.*;processCommand;") > 0
    assert samples(folded, r"\);_start;.*;aeMain;.*;tcp_sendmsg_\[k\]") > 0
    assert share(folded, r"\[truncated\]|\[lost\]") <= 0.01, folded
    assert ";main;aeMain;" in guest.run("cat /tmp/history.folded")
    assert ";bioProcessBackgroundJobs;pthread_cond_wait;" in guest.run("cat /tmp/waits.folded")


@pytest.mark.parametrize("view", VIEWS)
def test_an_arm64_recording_reads_the_same_on_x86_64(guest, redis, view):
    assert show_here(view, redis) == fetch(guest, f"thprofctl {view} -i /tmp/redis.data") != b""


@pytest.mark.parametrize("view", VIEWS)
def test_an_x86_64_recording_reads_the_same_on_arm64(guest, view):
    there = fetch(guest, f"thprofctl {view} -i /usr/local/bin/{X86_64_RECORDING.name}")

    assert show_here(view, X86_64_RECORDING) == there != b""
