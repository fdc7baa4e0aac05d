"""What "why" says of a JVM's past."""

import json

from jvms import Jdk
from profiling import wait_until
from stored import KEEPING


def test_locks_that_change_hands_have_their_true_holders(start_daemon, processes):
    daemon = start_daemon(*KEEPING)
    process = processes.start_ready(*Jdk().command("Turns"))

    def causes(threads, since):
        return json.loads(daemon.ctl("why", "--json", "--since", since, "--pid", process.pid,
                                     "--thread", threads, status=None).stdout or "[]")

    def holders():
        return [cause["name"] for cause in causes("victim", "1s") if cause["reason"] == "lock"]

    def share_behind_the_query():
        found = [cause for cause in causes("convoy-*", "6s") if cause["reason"] == "lock"]
        explained = [cause for cause in found if "Turns.slowQuery (Turns.java)" in cause["stack"]]
        total_ns = sum(cause["ns"] for cause in found)
        return total_ns > 9e9 and sum(cause["ns"] for cause in explained) / total_ns

    wait_until(lambda: holders() == ["main"], "the first holder shows")
    print(file=process.stdin, flush=True)
    wait_until(lambda: holders() == ["heir"], "only the second holder shows")
    wait_until(lambda: share_behind_the_query() > 0.9, "the convoy is explained")
    assert causes("borrower", "2s")[0]["function"] == "Turns.borrowObject (Turns.java)"
    assert not causes("poller", "2s")
