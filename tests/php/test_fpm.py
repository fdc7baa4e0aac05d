"""Debian's FPM, whose worker runs one request after another."""

import re

import pytest

import phps
from fastcgi import Fpm
from profiling import wait_until

# All are of one size, so without opcache each has its functions at the addresses of the last.
PAGE = """<?php
class Page%(n)d {
    static function show%(n)d() {
        for ($i = 0; $i < 300000; $i++) $sum = $i * $i %% 7;
        return $sum;
    }
}
function serve%(n)d() { return Page%(n)d::show%(n)d() + 1; }
echo 'page %(n)d ', serve%(n)d();
"""


@pytest.mark.parametrize("jit", ["off", "tracing"])
def test_each_request_has_its_own_names(daemon, processes, tmp_path, jit):
    for n in range(10):
        (tmp_path / f"page{n}.php").write_text(PAGE % {"n": n})
    fpm = Fpm(processes, tmp_path, "-n", *phps.jit_options(jit))

    def record():
        recording = daemon.start_recording("--pid", fpm.worker)
        for n in [*range(10)] * 20:
            assert f"page {n} " in fpm.get(tmp_path / f"page{n}.php")
        found = {match.groups() for line in recording.stop().lines if (match := re.search(
            r"^_start;.*{main} \(page(\d).php\);serve(\d) \(page(\d).php\);Page(\d)::show(\d) ",
            ";".join(line.frames)))}
        return len(found) >= 10 and found

    try:
        assert wait_until(record, "all pages are seen") == {(str(n),) * 5 for n in range(10)}
    finally:
        fpm.stop()
