"""record --wall books a thread's time only while it is in the target, and all of that."""

import pytest

from runtimes import DEBIAN_PYTHON

# Prints what its main thread and a worker ran while it was called "comes-and-goes".
RENAMING = """
import ctypes, sys, threading, time

def burn(seconds):
    start = time.thread_time()
    while time.thread_time() < start + seconds:
        pass
    return time.thread_time() - start

def rename(name):
    ctypes.CDLL(None).prctl(15, name)

def work():
    for turn in range(6):
        turns.wait()
        spent = burn(0.1)
        ran[1] += 0 if turn % 2 else spent
        turns.wait()

ran, turns = [0, 0], threading.Barrier(2)
print("ready", flush=True)
sys.stdin.readline()
rename(b"comes-and-goes")
threading.Thread(target=work).start()
for turn in range(6):
    rename(b"away" if turn % 2 else b"comes-and-goes")
    spent = burn(0.1)
    ran[0] += 0 if turn % 2 else spent
    turns.wait()
    turns.wait()
print(*ran)
"""


def test_time_under_another_name_is_left_out(daemon, processes):
    process = processes.start_ready(DEBIAN_PYTHON, "-c", RENAMING)
    recording = daemon.start_recording("--wall", "--name", "comes-and-goes")
    main, worker = map(float, process.communicate("\n")[0].split())
    running = {row["tid"] == process.pid: row["running_ns"] / 1e9
               for row in recording.stop().table("threads")}

    assert running == pytest.approx({True: main, False: worker}, rel=0.2)
