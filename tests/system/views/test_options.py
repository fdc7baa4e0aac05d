"""The tables of options, held to the manuals and to what the first release accepted."""

import re
import subprocess

import pytest

from viewing import BUILD, ENVIRONMENT, ROOT

VIEW = ("input= since= until= name= cgroup= unit-name= socket= period= pid= tid= thread= focus= "
        "state= user-only interpreter by= per-thread lines normalize= keep-empty ")
SAMPLING = ("pid= tid= name= cgroup= unit-name= all duration= frequency= output= wall since= "
            "until= socket= ")
# Those with = take a value.
RELEASED = {
    "record": SAMPLING + "per-thread count=",
    "top": SAMPLING + "input= span= by= sort= filter= user-only plain top=",
    "threads": VIEW + "json",
    "report": VIEW + "json top= sort= min-percent= tree function= modules summary",
    "outliers": VIEW + "top= json",
    "wakers": VIEW + "dot json min-percent= top=",
    "stack": "pid= tid= depth= user-only lines json socket=",
    "diff": VIEW + "top= output= sort= scale= before-since= before-until= json folded svg",
    "export": VIEW + "output= unit= min-percent= folded svg html tsv json pstats dot pprof "
                     "speedscope callgrind",
    "status": "json modules socket=",
    "push": "tenant= credentials= ca-file= label= interval= since= max-size= state-dir= socket= "
            "api= config= once",
    "thprofd": "socket= state-dir= history-rate= history-size= history-age= access= unwind= "
               "user-memory= memory= probes= check config= connection= version",
}


def call(command, *arguments):
    program = [BUILD / "thprofd"] if command == "thprofd" else [BUILD / "thprofctl", command]
    return subprocess.run([*program, *arguments], capture_output=True, text=True, env=ENVIRONMENT)


def commands():
    return re.findall(r"^  (\w+)  ", call("--help").stdout, re.M)


def options(command):
    return set(re.findall(r"^ {2,6}(?:-., )?--([a-z-]+)", call(command, "--help").stdout, re.M))


def documented(manual):
    """The long options in the macro lines of a manual's source."""
    lines = [line for line in manual.splitlines() if line.startswith(".") and "Fl " in line]
    return set(re.findall(r"(?<= )-([a-z][a-z-]+)", "\n".join(lines))) - {"help"}


def test_each_command_has_its_options_in_the_manual_and_no_others():
    manual = (ROOT / "man/thprofctl.1").read_text()
    parts = dict(re.findall(r"^\.S[sh] ([^\n]+)\n(.*?)(?=^\.S[sh] |\Z)", manual, re.M | re.S))
    known = {command: options(command) for command in commands()}
    assert set(RELEASED) - {"thprofd"} <= set(known)
    for command, names in known.items():
        own = documented(parts[command])
        shared = documented(parts["VIEW OPTIONS"]) if "focus" in names else set()
        if command == "top":
            shared = documented(parts["record"])
        assert names - own - shared == set(), command
        items = documented("\n".join(re.findall(r"^\.It .*", parts[command], re.M)))
        assert items - names == set(), command
    assert documented(parts["VIEW OPTIONS"]) <= set().union(*known.values())


def test_the_daemon_has_its_options_in_the_manual_and_no_others():
    manual = (ROOT / "man/thprofd.8").read_text()
    assert documented("\n".join(re.findall(r"^\.It .*", manual, re.M))) == options("thprofd")


@pytest.mark.parametrize("command", RELEASED)
def test_released_options_keep_their_shortest_abbreviation(command):
    names = RELEASED[command].split() + ["help"]
    for name in names:
        word = name.rstrip("=")
        short = next((word[:length] for length in range(1, len(word))
                      if sum(other.startswith(word[:length]) for other in names) == 1), word)
        if name.endswith("="):
            assert f"--{short} needs a value" in call(command, f"--{short}").stderr
        else:
            assert call(command, f"--{short}", "--help").returncode == 0, short
