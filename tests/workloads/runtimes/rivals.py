"""Two threads that want the GIL, and one that waits for another lock. It imports little."""

import threading
import time


def spin() -> None:
    end = time.thread_time() + 0.15
    while time.thread_time() < end:
        sorted(range(50), key=compare)


def compare(number: int) -> int:
    return -number


def main() -> None:
    rivals = [threading.Thread(target=spin, name=f"rival-{letter}") for letter in "ab"]
    print("ready", flush=True)
    input()
    for rival in rivals:
        rival.start()
    for rival in rivals:
        rival.join()


main()
