"""thprofctl top on recordings with known contents, in tmux."""

import os
import re
import signal

import pytest

from recordings import LOST, START_NS, USAGE, Recording, kernel, record, varints
from tmux import Terminal
from viewing import THPROFCTL, refusal, rows, text

USAGE_TIME = 14
MS = 10**6
HOSTILE = [b"\x1b]2;owned\x07", b"\x1b[2J\x1b[31mred", b"a\xff\xc3b\xc2\x9b", "x\u202eyz\u200f",
           "日本語のスレッドの長い名前です", "\u0301e\u0301\u200d\n\t%s%n"]


def account(recording, thread, second, cpu_ms, runqueue_ms=0, gone=False):
    recording.records.append(record(USAGE, varints(
        thread, START_NS + second * 1000 * MS, cpu_ms * MS, runqueue_ms * MS, 5, 0, gone)))


@pytest.fixture(scope="module")
def shift(tmp_path_factory):
    """Two minutes. io-1 works at 80% all along, io-2 at 20% from 90 s on, and cron until 5 s."""
    recording = Recording(seconds=120, period_ns=10 * MS)
    recording.thread(100, "app")
    first, second = recording.thread(101, "io-1"), recording.thread(102, "io-2")
    cron = recording.thread(200, "cron", pid=200, process="cron")
    for at in range(121):
        recording.records.append(record(USAGE_TIME, varints(START_NS + at * 1000 * MS)))
    for at in range(1, 121):
        time_us = at * 10**6 - 500_000
        account(recording, first, at, 800, 50)
        recording.add(first, ["start", "serve", "write", kernel("ksys_write")], 58, time_us)
        recording.add(first, ["start", "serve", "parse"], 20, time_us)
        recording.add(first, ["start", "log", "format"], 2, time_us)
        if at > 90:
            account(recording, second, at, 200, 300)
            recording.add(second, ["start", "serve", "parse"], 20, time_us)
        if at <= 5:
            account(recording, cron, at, 100, gone=at == 5)
            recording.add(cron, ["main", "tick"], 10, time_us)
    return recording.save(tmp_path_factory.mktemp("top") / "shift.data")


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    recording = Recording(seconds=1)
    for number, name in enumerate(HOSTILE):
        thread = recording.thread(101 + number, name, usage=((60 - number) * 10 * MS, 0, 0, 0))
        recording.add(thread, ["main", "f" * 60000, *["deep"] * 300, name], 10)
    recording.add(0, [LOST], 3)
    return recording.save(tmp_path_factory.mktemp("top") / "hostile.data")


def at_end(path, folder, *arguments, **options):
    terminal = Terminal(THPROFCTL, "top", "-i", path, *arguments, cwd=folder, **options)
    terminal.see("thprof")
    terminal.press("}")
    return terminal


def in_order(*names):
    return "".join(rf"^ *\d+ {re.escape(name)} .*\n" for name in names)


def test_rows_are_sorted_filtered_and_folded(shift, tmp_path):
    with at_end(shift, tmp_path) as term:
        term.see(r"^3.0 s: 2 of 3 threads ran, CPU 100.0%, run queue 35.0%; 300 samples$",
                 r"^ 101 io-1 .* 80.0 +5.0 ▆+ +72% ksys_write_\[k\]\n"
                 r" 102 io-2 .* 20.0 +30.0  +▁?▂+ 100% parse\n 100 app .* 0.0 +0.0$")
        term.press(">")
        term.see("RUNQ%▼", in_order("io-2", "io-1", "app"))
        term.press("r")
        term.see("RUNQ%▲", in_order("app", "io-1", "io-2"))
        term.press("i")
        term.see(in_order("io-1", "io-2"), "2 of 3 rows", without="^ 100 app")
        term.press("i", "/", "I", "o")
        term.see("Filter: Io +2 of 3 rows")
        term.press("-", "2")
        term.see("1 of 3 rows", in_order("io-2"), without="io-1")
        term.press("é", "BSpace", "BSpace", "x")
        term.see("No row matches", "Filter: Io-x ")
        term.press("C-u", "ksys", "Enter")
        term.see("1 of 3 rows", in_order("io-1"), r"\? help")
        term.press("Escape")
        term.see(in_order("app", "io-1", "io-2"), without="Filter")
        term.press("f")
        term.see(r"^ +2 io-\* .* 100.0 +35.0 ▆+▇?█+ +58% ksys_write")
        term.press("f", "u")
        term.see(r"^ +3 app .* 100.0 +35.0 .* 58% write$", "user only")
        term.press("?")
        term.see("^KEYS", "fold by pool", "^SW/S")
        term.press("q", "q")
        assert term.status() == 0


def test_a_replay_plays_pauses_and_steps(shift, tmp_path):
    with Terminal(THPROFCTL, "top", "-i", shift, cwd=tmp_path) as term:
        term.see("thprof +pid 100 on host, 100 Hz")
        term.press("{")
        term.see("PAUSED 2027-01-15 08:00:01", "^1.0 s: 2 of 4", r"\] 1.0 s of 2m00s")
        term.press(*"....")
        term.see("08:00:05", r"^ 200 cron .* 10.0 .*\(ended\) tick")
        term.press("]", ",")
        term.see("08:01:04", "1 of 3 threads ran", without="cron")
        term.press("]", "+", "+", "+")
        term.see("08:02:00", "^60.0 s", r"^ 102 io-2 .* 10.0 +15.0 ")
        term.press("-", "Left")
        term.see("08:01:59")
        term.press("Space")
        term.see("PAUSED 2027-01-15 08:02:00", "^30.0 s", r"^ 102 io-2 .* 20.0 +30.0 ")
        term.quit()


def test_a_thread_opens_to_its_functions_and_its_tree(shift, tmp_path):
    with at_end(shift, tmp_path) as term:
        term.press("Enter")
        term.see(r"^ +72.5% +72.5% +1.74 s  ksys_write_\[k\] +\[kernel\]\n"
                 r" +25.0% +25.0% +600 ms  parse +app\n +2.5% +2.5% +60.0 ms  format +app$")
        term.press(">")
        term.see(r"MODULE\n +0.0% +100.0% +2.40 s  start .*\n +0.0% +97.5% .* serve ")
        term.press("Tab")
        term.see(r"  ▾ start\n.*   ▾ serve\n.*    ▾ write\n.*ksys_write_\[k\]\n"
                 r".*parse\n.*▸ log\n\n")
        term.press("Down", "Left")
        term.see("▸ serve\n.*▸ log\n\n")
        term.press("Tab", "/", "form", "Enter", "Enter")
        term.see("▸ serve\n.*▾ log\n +2.5% +2.5% +60.0 ms +format\n\n")
        term.press("*", "/", "parse", "Enter")
        term.see("▾ start\n.*▾ serve\n.*parse\n\n")
        term.press("q")
        term.see(in_order("io-1", "io-2", "app"))
        term.quit()


def test_what_is_shown_is_saved_and_no_file_is_replaced(shift, tmp_path):
    (tmp_path / "thprof-20270115-080200.data").write_text("mine")
    (tmp_path / "thprof-20270115-080200-2.data").symlink_to("victim")

    def figures(name):
        return {row["name"]: (row["samples"], row["cpu_ns"] / MS, row["runqueue_ns"] / MS)
                for row in rows("threads", "-i", tmp_path / name)}

    with at_end(shift, tmp_path) as term:
        everything = term.save()[0]
        assert everything == "thprof-20270115-080200-3.data"
        assert figures(everything) == {
            "io-1": (240, 2400, 150), "io-2": (60, 600, 900), "app": (0, 0, 0)}
        term.press("/", "io-2", "Enter")
        assert figures(term.save("S")[0]) == {"io-2": (600, 6000, 9000)}
        term.press("/", "C-u", "Enter", "Enter")
        assert figures(term.save()[0]) == {"io-1": (240, 2400, 150)}
        term.quit()
        term.see(f"saved {everything}: 300 samples in 3.0 s")
    assert (tmp_path / "thprof-20270115-080200.data").read_text() == "mine"
    assert not (tmp_path / "victim").exists()
    assert "app (100);io-2 (102);start;serve;parse 60\n" in text(
        "export", "--folded", "-i", tmp_path / everything)
    assert "CPU 100.0%, run queue 35.0%; 300 samples" in text("top", "-i", tmp_path / everything)


def test_a_failed_save_is_told_and_the_screen_stays(shift, tmp_path):
    (tmp_path / "out").mkdir()
    with at_end(shift, tmp_path, "-o", "out") as term:
        (tmp_path / "out").rmdir()
        term.press("s")
        term.see("^cannot write out/thprof-.*No such file", in_order("io-1"))
        term.quit()


def test_ten_thousand_threads(tmp_path):
    recording = Recording(seconds=1)
    for number in range(10000):
        thread = recording.thread(1000 + number, f"w{number}", usage=(number * 1000, 0, 0, 0))
        recording.add(thread, ["main", f"job_{number % 7}"])
    with at_end(recording.save(tmp_path / "crowd.data"), tmp_path) as term:
        term.see("10000 of 10000 threads ran", in_order("w9999", "w9998"))
        term.press("End")
        term.see(in_order("w1", "w0") + r"\? help")
        term.press("/", "w777", "Enter")
        term.see("11 of 10000 rows", in_order("w7770", "w777"))
        assert len(rows("threads", "-i", tmp_path / term.save()[0])) == 11
        term.press("/", "C-u", "Enter", "f")
        term.see(r"^10000 w\* +(4999|5000) .* 14% job_0$")
        term.quit()


def test_names_stay_text_and_columns_stay_straight(hostile, tmp_path):
    with at_end(hostile, tmp_path) as term:
        term.see(r"^ 101  \]2;owned {6}   60.0 ", r"^ 102  \[2J \[31mred {3}   59.0 ",
                 r"^ 103 a\?\?b {11}   58.0 ", r"^ 104 x yz\? {10}   57.0 ",
                 r"^ 105 日本語のスレッ…   56.0 .*% 日本語", "^ 106 \\?e\u0301\\?  %s%n {6}   55.0 ",
                 r"\[unknown thre.*\[lost\]", "63 samples, 3 lost")
        term.press("Enter")
        term.see(r"  \]2;owned +app$", " f+… app$")
        term.press("Enter")
        term.see(r"^ 100.0% .* \]2;owned$", "▾ deep")
        assert term.ask("#{pane_title}") != "owned"
        term.quit()


@pytest.mark.parametrize("size", [(1, 1), (7, 3), (23, 5), (300, 90)], ids=str)
def test_every_page_holds_up_at_any_size_and_follows_a_new_one(hostile, tmp_path, size):
    with Terminal(THPROFCTL, "top", "-i", hostile, cwd=tmp_path, size=size) as term:
        term.until(lambda screen: term.ask("#{keypad_cursor_flag}") == "1", "it takes keys")
        for key in "End s Home Enter PageDown Tab End ? End o q q".split():
            term.press(key)
        term.resize(40, 8)
        term.see(r"^ 103 a\?\?b.* 58.0", r"\A(.*\n){7}\? help", without="RUNQ")
        term.resize(160, 30)
        term.see("RUNQ% +SW/S LAST MINUTE {50}HOTTEST", r"\A(.*\n){29}\? help")
        term.quit()


def test_colour_and_unicode_only_where_they_are_wanted(shift, hostile, tmp_path):
    colour = r"\033\[(\d+;)*[34][0-7][;m]"
    with at_end(shift, tmp_path) as term:
        term.see("▆▆")
        assert re.search(colour, term.screen("-e"))
    with at_end(hostile, tmp_path, NO_COLOR=1, LC_ALL="C") as term:
        assert term.see(r"^ 105 \?{14,15}~? +56.0 .*[_.:=+*#-] 100% \?", "CPU%v", "help").isascii()
        assert not re.search(colour, term.screen("-e"))
        assert re.search(r"\033\[(\d+;)*7[;m]", term.screen("-e")), "the selection shows"


@pytest.mark.parametrize("name, status", [
    ("SIGINT", 0), ("SIGTERM", 0), ("SIGHUP", 0), ("SIGQUIT", 131), ("SIGABRT", 134),
    ("SIGUSR1", 138)])
def test_a_signal_leaves_the_terminal_as_it_was(shift, tmp_path, name, status):
    with at_end(shift, tmp_path) as term:
        term.see("08:02:00")
        os.kill(term.pid(), getattr(signal, name))
        assert term.status() == status
        term.assert_restored()


def test_ctrl_z_gives_the_terminal_back_until_fg(shift, tmp_path):
    with at_end(shift, tmp_path) as term:
        term.see("08:02:00")
        term.press("C-z")
        assert term.status() == 128 + signal.SIGTSTP
        term.assert_restored()
        term.press("bg", "Enter")
        assert term.status() == 0
        term.resize(100, 30)
        term.assert_restored()
        term.press("fg", "Enter")
        term.see(in_order("io-1", "io-2"), r"\A(.*\n){29}\? help")
        term.press("Down", "Enter")
        term.see("100.0% .* parse +app")
        term.press("C-c")
        assert term.status() == 0
        term.assert_restored()


def test_a_piped_recording_takes_keys_from_the_terminal(shift, tmp_path):
    with Terminal("sh", "-c", f"cat {shift} | {THPROFCTL} top -i - --span 0", cwd=tmp_path) as term:
        term.see("^2m00s: 3 of 4 threads", "THE SPAN", r"^ 102 io-2 .* 5.0 +7.5 ")
        term.quit()


def test_a_terminal_without_a_screen_gets_tables(shift, tmp_path):
    with Terminal(THPROFCTL, "top", "-i", shift, "--span", 0, cwd=tmp_path, TERM="dumb") as term:
        assert term.status() == 0
        term.see("TERM=dumb", "^101  io-1 ")


def test_plain_tables_cover_a_replay_span_by_span(shift, hostile):
    tables = text("top", "-i", shift, "--span", "30s", "--sort", "runqueue", "-n", 1).split("\n\n")

    assert [table[11:19] and re.search(r"(\d+) samples", table)[1] for table in tables] == [
        "2450", "2400", "2400", "3000", ""]
    assert re.search(r"^102  io-2 +100  app +20.0% +30.0% +5 +600  100% parse\nand 2 more$",
                     tables[3], re.M)
    assert "io-1" not in text("top", "-i", shift, "--pid", 200)
    assert "\n      2  io-*  " in text("top", "-i", shift, "--by", "pool", "--filter", "io")
    assert not re.search("[\0-\t\v-\x1f\x9b\u202e]", text("top", "-i", hostile))


def test_a_long_replay_skips_its_gaps_and_loses_nothing(tmp_path):
    recording = Recording(seconds=30 * 86400)
    thread = recording.thread(100, "app", usage=None)
    seconds = [*range(0, 1000, 7), 86400, 29 * 86400]
    for second in seconds:
        recording.add(thread, ["main"], 3, second * 10**6 + 1)
    counts = re.findall(r"(\d+) samples", text("top", "-i", recording.save(tmp_path / "long.data")))

    assert counts == ["3"] * len(seconds)


@pytest.mark.parametrize("arguments, status, cause", [
    ("--span 10ms", 2, "1s or more"), ("--span 2m", 2, "only a replay"), ("--sort up", 2, "cpu, "),
    ("--sort blocked", 2, "needs --wall"), ("--by x", 2, "thread, name"),
    ("--pid 1 --all", 2, "only one target"), ("-i {shift} --since 1m", 2, "either"),
    ("-i {shift} --wall", 2, "already recorded"),
    ("-i {shift} --cgroup /a", 2, "do not select from a recording"),
    ("--filter " + "x" * 128, 2, "127 bytes"), ("-i {shift} --tid 9", 1, "no thread of tid 9"),
    ("-i {shift} -o {shift}", 1, "takes a folder"), ("-i -", 1, "it has no times")])
def test_wrong_input_is_refused(shift, arguments, status, cause):
    assert cause in refusal("top", *arguments.format(shift=shift).split(), status=status,
                            input=b"main;work 3\n")
