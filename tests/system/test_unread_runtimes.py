"""The notice for a runtime whose frames thprof does not read."""

import shutil

import pytest

from profiling import workload


def notices(profile):
    return [line for line in profile.result.stderr.splitlines() if "does not read" in line]


@pytest.mark.parametrize("name, command", [
    ("Perl", ["perl", "-e", "$x++ for 1..2e6"]),
    ("Lua", ["luajit", "-joff", "-e", "for i = 1, 3e7 do end"])])
def test_an_interpreter_that_is_not_read_gets_one_notice(daemon, name, command):
    notice, = notices(daemon.record(*command))
    assert f"the frames of {name}, so" in notice


@pytest.mark.parametrize("file, switch", [("beam.smp", "+JPperf true"),
                                          ("libcoreclr.so", "DOTNET_PerfMapEnabled=1")])
def test_one_that_can_write_a_perf_map_is_told_its_switch_until_it_does(daemon, tmp_path, file,
                                                                        switch):
    def record(before):
        return daemon.record("sh", "-c", f'{before}; yes "" | head -5 > "$1"; exec "$0" < "$1"',
                             tmp_path / file, tmp_path / "input")

    shutil.copy(workload("generating"), tmp_path / file)
    notice, = notices(record("true"))
    assert switch in notice
    assert not notices(record("echo 10000000 8 generated > /tmp/perf-$$.map"))


def test_a_server_that_has_lua_but_runs_none_gets_no_notice(daemon, processes):
    server = processes.start("redis-server", "--port", 0, "--unixsocket", daemon.new_path())
    said = daemon.ctl("record", "--wall", "--pid", server.pid, "-d", "100ms", "-o",
                      daemon.new_path()).stderr
    assert "wrote" in said and "does not read" not in said
