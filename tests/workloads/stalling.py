"""stalling.py gil|retry|contended: three threads work until a line comes.

They are then stuck for 5 s, or for "contended" only slowed by a thread that computes.
"""

import ctypes
import sys
import threading
import time

lock = threading.Lock()


def serve():
    while True:
        while not lock.acquire(timeout=0.7):
            pass
        lock.release()
        time.sleep(0.02)


for _ in range(3):
    threading.Thread(target=serve, daemon=True).start()
with open("/proc/self/comm", "w") as name:
    name.write(sys.argv[1])
print("ready", flush=True)
sys.stdin.readline()
if sys.argv[1] == "gil":
    ctypes.PyDLL(None).sleep(5)
elif sys.argv[1] == "contended":
    end = time.monotonic() + 5
    while time.monotonic() < end:
        pass
else:
    with lock:
        time.sleep(5)
sys.stdin.readline()
