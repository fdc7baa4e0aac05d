"""Threads that each wait in one of Python's ways, while two others fight for the GIL."""

import concurrent.futures
import queue
import sys
import threading
import time


def spin():
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        pass


def take_held(lock):
    with lock:
        pass


def main():
    lock, condition, jobs = threading.Lock(), threading.Condition(), queue.Queue()
    lock.acquire()
    condition.acquire()
    pool = concurrent.futures.ThreadPoolExecutor(1, "pool")
    pool.submit(int).result()
    for name, *call in [("lock", take_held, lock), ("entry", take_held, condition),
                        ("event", threading.Event().wait), ("queue", jobs.get)]:
        threading.Thread(target=call[0], args=call[1:], name=name, daemon=True).start()
    print("ready", flush=True)
    sys.stdin.readline()
    rivals = [threading.Thread(target=spin, name="rival") for _ in range(2)]
    for step in threading.Thread.start, threading.Thread.join:
        for rival in rivals:
            step(rival)
    print("done", flush=True)
    sys.stdin.readline()


main()
