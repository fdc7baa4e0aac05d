"""Runs a command in a terminal of its own, types at it and reads its screen."""

import os
import pathlib
import re
import shlex
import shutil
import subprocess
import tempfile

from profiling import PATIENCE, attempts, words

# Unlike an interactive bash, dash never repairs the terminal's modes behind a program.
SCRIPT = """set -m; ulimit -c 0; cd {cwd}; stty -g > {folder}/modes
turn=0
note() {{ turn=$((turn + 1)); echo $1 > {folder}/next; mv {folder}/next {folder}/status$turn; }}
sh -c 'echo $$ > {folder}/pid; exec "$@"' sh {command}; note $?
while read -r line; do eval "$line"; note $?; done
"""


class Terminal:
    def __init__(self, *command, cwd, size=(80, 24), **variables):
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="tmux-"))
        self.turns = 0
        (self.folder / "script").write_text(SCRIPT.format(
            cwd=shlex.quote(str(cwd)), folder=self.folder, command=shlex.join(words(command))))
        (self.folder / "conf").write_text("set -g status off\nset -g default-terminal screen\n")
        environment = {name: value for name, value in os.environ.items()
                       if name not in ("NO_COLOR", "TMUX", "THPROF_SOCKET")}
        environment.update({"LC_ALL": "C.UTF-8", "TZ": "UTC", "ASAN_OPTIONS": "exitcode=99",
                            "UBSAN_OPTIONS": "exitcode=99"})
        self.tmux("-f", self.folder / "conf", "new-session", "-d", "-x", size[0], "-y", size[1],
                  "env", *(f"{name}={value}" for name, value in variables.items()),
                  "dash", self.folder / "script", env=environment)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.tmux("kill-server")
        shutil.rmtree(self.folder)

    def tmux(self, *arguments, **options):
        return subprocess.run(words(["tmux", "-u", "-S", self.folder / "socket", *arguments]),
                              check=True, stdout=subprocess.PIPE, timeout=PATIENCE,
                              **options).stdout.decode()

    def ask(self, variables):
        return self.tmux("display-message", "-p", variables).rstrip("\n")

    def press(self, *keys):
        self.tmux("send-keys", "--", *keys)

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def until(self, test, what):
        """Returns the first screen that passes the test."""
        for _ in attempts():
            if test(screen := self.screen()):
                return screen
        raise AssertionError(f"gave up waiting for {what} in:\n{screen}")

    def see(self, *patterns, without=None):
        return self.until(lambda screen: all(re.search(each, screen, re.M) for each in patterns) and
                          not (without and re.search(without, screen, re.M)), (patterns, without))

    def save(self, key="s"):
        """Presses the key of top. Returns the new file's name, and the screen that tells of it."""
        earlier = re.findall(r"^saved \S+", self.screen(), re.M)
        self.press(key)
        screen = self.see(r"^saved \S+: \d+ samples in .* s\b",
                          without=earlier and re.escape(earlier[0]))
        return re.search(r"^saved (\S+):", screen, re.M)[1], screen

    def pid(self):
        return int((self.folder / "pid").read_text())

    def status(self):
        """Waits for the command, or the next line typed at the shell, to end or to stop."""
        self.turns += 1
        path = self.folder / f"status{self.turns}"
        self.until(lambda screen: path.exists(), "an exit status")
        return int(path.read_text())

    def assert_restored(self):
        self.until(lambda screen: self.ask("#{alternate_on}#{cursor_flag}#{keypad_cursor_flag}")
                   == "010", "the first screen, with its cursor and its usual keys")
        modes = subprocess.check_output(["stty", "-g", "-F", self.ask("#{pane_tty}")], text=True)
        assert modes == (self.folder / "modes").read_text()

    def quit(self, status=0):
        self.press("F10")
        assert self.status() == status, self.screen()
        self.assert_restored()
