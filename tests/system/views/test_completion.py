"""The completions in real shells, typed at through a terminal."""

import os
import pty
import re
import select
import subprocess

import pytest

from recordings import server
from viewing import BUILD, ENVIRONMENT, ROOT

# Ctrl-T prints the line between two marks and clears it.
SHELLS = {
    "bash": (["bash", "--norc", "-i"],
             f"source {ROOT}/completions/thprofctl.bash; "
             r"""bind -x '"\C-t": printf "\1%s\2" "$READLINE_LINE"; READLINE_LINE='"""),
    "zsh": (["zsh", "-f", "-i"],
            f"fpath=({ROOT}/completions $fpath); autoload compinit; compinit -u -D; bindkey -e; "
            r"""show() { printf "\1%s\2" "$BUFFER"; BUFFER= }; zle -N show; bindkey "^T" show"""),
}


def read_until(terminal, pattern):
    output = b""
    while not (found := re.search(pattern, output, re.S)):
        assert select.select([terminal], [], [], 60)[0], output
        output += os.read(terminal, 4096)
    return found[1].decode()


@pytest.fixture(scope="module", params=SHELLS)
def complete(request, tmp_path_factory):
    """Gives the line that pressing Tab makes of another."""
    folder = server(tmp_path_factory.mktemp("completion")).parent
    shell, setup = SHELLS[request.param]
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "--ctty", *shell], stdin=theirs, stdout=theirs, stderr=theirs, cwd=folder,
        env={**ENVIRONMENT, "PATH": f"{BUILD}:{os.environ['PATH']}", "TERM": "xterm",
             "HISTFILE": "/dev/null", "INPUTRC": "/dev/null"})
    os.close(theirs)
    # The prompt shows once the line editor has the terminal, which it needs for Tab.
    os.write(ours, f"{setup}; PS1=$(printf 'rea%s' dy)\n".encode())
    read_until(ours, b"(ready)")

    def press_tab(line):
        os.write(ours, f"{line}\t\x14".encode())
        return read_until(ours, rb"\x01(.*?)\x02").rstrip(" =")

    yield press_tab
    process.kill()
    process.wait()
    os.close(ours)


@pytest.mark.parametrize("typed, rest", [
    ("outl", "iers"), ("--socket /s rec", "ord"), ("export --spe", "edscope"),
    ("report --by po", "ol"), ("report --by=po", "ol"), ("export --unit n", "s"),
    ("threads -i ser", "ver.data"), ("diff ser", "ver.data"), ("record --freq", "uency"),
    ("status --mod", "ules"), ("report -i server.data --tid 101,2", "00"),
    ("record -- thprofct", "l"), ("report --top ", ""),
    ("top --sort runq", "ueue"), ("top --spa", "n"), ("top -- thprofct", "l"),
    ("report --state running,bl", "ocked"), ("push --api ing", "est"),
    ("export -o ser", "ver.data"),
])
def test_tab(complete, typed, rest):
    assert complete(f"thprofctl {typed}").rstrip(",") == f"thprofctl {typed}{rest}".rstrip()
