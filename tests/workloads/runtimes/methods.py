"""Methods with one name, called in each way; and a function that sleeps, for "methods.py wait"."""

import asyncio
import sys
import time


def spin() -> None:
    end = time.thread_time() + 0.03
    while time.thread_time() < end:
        for _ in range(2000):
            pass


class Orders:
    def run(self) -> None:
        spin()

    @property
    def size(self) -> None:
        spin()

    def __call__(self) -> None:
        spin()


class Users:
    def run(self) -> None:
        spin()

    class Admins:
        @staticmethod
        def run() -> None:
            spin()


class Refunds(Orders):
    def run(self) -> None:
        super().run()


class Audits:
    @classmethod
    def run(cls) -> None:
        spin()


class Mails:
    async def run(self) -> None:
        spin()


def run() -> None:
    spin()


def renamed() -> None:
    spin()


def wait() -> None:
    print("ready", flush=True)
    sys.stdin.readline()


def main() -> None:
    if sys.argv[1:] == ["wait"]:
        wait()
    for kind in Orders, Users, Users.Admins, Refunds, Audits:
        kind().run()
    asyncio.run(Mails().run())
    run()
    Refunds().size
    Refunds()()
    renamed.__code__ = renamed.__code__.replace(co_name="alias")
    renamed()


main()
