"""thprofctl top on running programs, in tmux."""

import os
import re
import shutil
import signal

import pytest

from profiling import THPROFCTL, Profile, ctl, run, wait_until, workload
from stored import KEEPING
from tmux import Terminal

ALICE = 61001


def top(daemon, folder, *arguments, **options):
    return Terminal(THPROFCTL, "top", "--socket", daemon.socket, *arguments, cwd=folder, **options)


def rounded(value):
    return pytest.approx(value, abs=0.1)


def test_a_commands_figures_are_those_of_the_saved_recording(daemon, tmp_path):
    with top(daemon, tmp_path, "--span", "1m", "--", workload("pipeline"), size=(100, 40)) as term:
        term.see("ENDED", "pipeline has exited with status 0")
        name, screen = term.save()
        saved = Profile(tmp_path / name)
        length_ns = saved.table("report", "--summary")["duration_ns"]
        threads = {thread["name"]: thread for thread in saved.table("threads")}

        assert set(threads) == {"pipeline", "reader", "parser-1", "parser-2", "parser-3"}
        for thread in threads.values():
            row = re.search(rf"^ *{thread['tid']} {thread['name']} +(\S+) +(\S+)(.*)", screen, re.M)
            assert float(row[1]) == rounded(100 * thread["cpu_ns"] / length_ns)
            assert float(row[2]) == rounded(100 * thread["runqueue_ns"] / length_ns)
            assert "(ended)" in row[3] and (thread["hottest_function"] or "")[:20] in row[3]
        # Unless the machine is so slow that its start has left the span, that is what it burns.
        assert length_ns > 55e9 or threads["parser-2"]["cpu_ns"] >= 1.2e9

        term.press("/", "parser-2", "Enter", "Enter")
        screen = term.see("SELF%", "unescape_string +pipeline", "parse_record +pipeline")
        functions = {row["function"]: row for row in
                     saved.table("report", "--tid", threads["parser-2"]["tid"])}
        for function in "unescape_string", "split_fields", "parse_record":
            line = re.search(rf"^ *<?(\S+)% +(\S+)% .* {function} +pipeline$", screen, re.M)
            assert float(line[1]) == rounded(100 * functions[function]["self_share"])
            assert float(line[2]) == rounded(100 * functions[function]["total_share"])
        term.quit()


def test_a_user_sees_their_own_waits(daemon, processes):
    as_alice = ["setpriv", f"--reuid={ALICE}", f"--regid={ALICE}", "--clear-groups"]
    program = shutil.copy(THPROFCTL, daemon.folder / "top")
    hers = processes.start(*as_alice, "sleep", 1000)
    roots = processes.start("sleep", 1000)
    with Terminal(*as_alice, program, "top", "--socket", daemon.socket, "--wall", "--span", "1m",
                  cwd=daemon.folder) as term:
        screen = term.see(rf"^ *{hers.pid} sleep .* sleep .*% nanosleep", "wall")
        assert not re.search(rf"^ *{roots.pid} sleep", screen, re.M)
        saved = daemon.folder / term.save()[0]
        term.quit()
    assert (saved.stat().st_uid, saved.stat().st_mode & 0o777) == (ALICE, 0o600)
    (row,) = Profile(saved).table("threads", "--pid", hers.pid)
    assert row["wait_reason"] == "sleep" and row["blocked_ns"] > 0


def test_a_saved_wait_that_goes_on_lasts_to_the_end(daemon, processes, tmp_path):
    sleeper = processes.start("sleep", 1000)
    wait_until(lambda: "(sleep) S" in open(f"/proc/{sleeper.pid}/stat").read(), "it sleeps")
    with top(daemon, tmp_path, "--wall", "--pid", sleeper.pid, "--span", "1m") as term:
        term.see("% nanosleep", r"^([3-9]|\d\d)\.\d s: ")
        saved = Profile(tmp_path / term.save()[0])
        term.quit()
    summary = saved.table("report", "--summary")
    assert summary["blocked_ns"] == pytest.approx(summary["duration_ns"], abs=1e6)


def test_the_screen_outlasts_the_daemon_and_goes_on_with_the_next(start_daemon, processes):
    daemon = start_daemon()
    crowd = processes.start_ready(workload("crowd"), "live", 500)
    tids = sorted(map(int, os.listdir(f"/proc/{crowd.pid}/task")))
    with top(daemon, daemon.folder, "--name", "crowd", "--sort", "tid") as term:
        term.see("of 501 threads ran", "LIVE")
        daemon.stop()
        term.see("NO DAEMON", "thprofd .*; waiting for it")
        term.press("End")
        term.see(rf"^ *{tids[-1]} crowd ")
        term.press("f")
        term.see("^ +501 crowd ")

        crowd.communicate("\n")
        other = processes.start_ready(workload("crowd"), "live", 2)
        daemon = start_daemon(*KEEPING, folder=daemon.folder)
        term.see("LIVE", "thprofd is back", "^ +3 crowd ")
        other.communicate("\n")
        term.see(r"^ +3 crowd .*\(ended\)|The target has no threads now")
        term.quit()

    run(workload("chain"), 100)
    table = daemon.ctl("top", "--since", "1h", "--name", "chain", "--span", 0).stdout
    assert re.search(r"^ *\d+  chain .*% inner$", table, re.M) and "RUNQ%" not in table


def test_a_command_with_a_private_daemon_keeps_off_the_screen(tmp_path):
    script = r"""trap 'echo terminated; exit 7' TERM; cat; printf '\033]2;owned\007 half\rwhole\n'
                 echo '\033[2Jto stderr' >&2; while :; do sleep 0.05; done"""
    with Terminal(THPROFCTL, "top", "--", "sh", "-c", script, cwd=tmp_path) as term:
        term.see("^thprof")
        term.press("o")
        term.see("^whole$", r"^ \[2Jto stderr$", "^MESSAGES")
        term.quit(status=7)
        term.see("^whole$", "to stderr$", "^terminated$")
        assert term.ask("#{pane_title}") != "owned"


def test_off_a_terminal_it_prints_tables(daemon):
    result = daemon.ctl("top", "--span", "1m", "--by", "process", "--", "sh", "-c",
                        f"echo mine; {workload('chain')} 100; exit 3", status=3)

    assert result.stdout.startswith("mine\n") and "\033" not in result.stdout
    assert re.search(r"^ +2 +\d+  chain .*% inner$", result.stdout, re.M)


def test_plain_tables_end_with_the_daemon_or_the_reader(start_daemon, processes):
    daemon = start_daemon()
    unread, orphan = (processes.start(THPROFCTL, "top", "--socket", daemon.socket, "--pid",
                                      os.getpid(), "--span", 1) for _ in range(2))
    unread.stdout.close()
    wait_until(lambda: unread.poll() is not None, "it has tried to write")
    assert (unread.returncode, unread.stderr.read()) == (-signal.SIGPIPE, "")

    assert " ran, CPU " in orphan.stdout.readline()
    daemon.process.kill()
    daemon.process.wait()
    assert "thprofd went away" in orphan.stderr.read() and orphan.wait() == 1


def test_a_failure_to_start_is_told_on_the_first_screen(daemon, tmp_path):
    with top(daemon, tmp_path, "--", "./missing") as term:
        assert term.status() == 1
        term.see('cannot run "./missing"')
        term.assert_restored()
    assert "not running" in ctl("top", "--socket", tmp_path / "none", status=1).stderr
