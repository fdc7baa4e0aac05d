"""What the build makes of a user's compiler, flags and edits."""

import functools
import re

import pytest

from building import BUILD, CHECKOUT, programs_in, run


def compiled(commands):
    """The sources among make's commands."""
    return set(re.findall(r" -c (\S+\.c) ", commands))


def test_the_compiler_and_its_flags_reach_every_file(clone):
    for name in ("thprofctl", "thprofd"):
        program = clone.sources / "build" / name
        assert "Build ID: 0123456789abcdef" in run("readelf", "--notes", program)

    objects = [path for folder in ("cli", "daemon", "lib")
               for path in (clone.sources / "build" / folder).rglob("*.o")]
    recorded = re.findall(r"\]\s+(\S*clang .*)",
                          run("readelf", "--string-dump=.GCC.command.line", *objects))
    assert len(recorded) == len(objects) > 100
    assert all(" -O0 " in line and "FROM_CPPFLAGS" in line for line in recorded)


def test_a_build_leaves_nothing_to_do_and_nothing_for_git(clone):
    clone.make("--question")
    assert run("git", "status", "--porcelain", cwd=clone.sources) == ""


@pytest.mark.parametrize("header", ["lib/base/pool.h", "cli/print/table.h"])
def test_a_header_rebuilds_the_files_that_include_it(clone, header):
    @functools.cache
    def includes(name):
        text = (clone.sources / name).read_text()
        direct = [path for path in re.findall(r'^#include "(.*)"', text, re.M)
                  if (clone.sources / path).exists()]
        return header in direct or any(map(includes, direct))

    everything = compiled("\n".join(clone.commands))
    expected = set(filter(includes, everything))
    assert set() < expected < everything
    assert compiled(clone.make("--dry-run", f"--what-if={header}")) == expected


def test_a_new_version_reaches_every_program(clone):
    rebuilt = compiled(clone.make("--dry-run", "--what-if=debian/changelog"))
    assert rebuilt >= set(run("git", "grep", "-l", "THPROF_VERSION", "*.c", ":!tests",
                              cwd=clone.sources).split()) > set()


def test_an_edit_of_a_bpf_header_reaches_the_daemon(clone, tmp_path):
    run("cp", "-a", clone.sources, tmp_path / "edited")
    edited = clone._replace(sources=tmp_path / "edited")
    daemon = edited.sources / "build/thprofd"
    assert b"a mark in BPF" not in daemon.read_bytes()

    with open(edited.sources / "bpf/hotplug.h", "a") as header:
        header.write('const volatile char mark[] = "a mark in BPF";\n')
    edited.make("-j16")
    assert b"a mark in BPF" in daemon.read_bytes()


@pytest.mark.parametrize("version, arguments, is_fatal", [
    ("12", [], True), ("99", [], False), ("12", ["CFLAGS=-O3"], False),
])
def test_a_warning_stops_only_the_tested_compiler(tmp_path, version, arguments, is_fatal):
    (tmp_path / "warns.h").write_text("#warning something new\n")
    compiler = tmp_path / "compiler"
    compiler.write_text(f'#!/bin/sh\n[ "$1" != -dumpversion ] || exec echo {version}\n'
                        f'exec gcc -include {tmp_path}/warns.h "$@"\n')
    compiler.chmod(0o755)

    goal = tmp_path / "lib/base/log.o"
    output = run("sh", "-c", 'make "$@" 2>&1; true', "-", goal, f"BUILD={tmp_path}",
                 f"CC={compiler}", *arguments, cwd=CHECKOUT)
    assert "something new" in output
    assert goal.exists() != is_fatal


def assert_hardened(program):
    listing = run("readelf", "--wide", "--file-header", "--program-headers", "--dynamic",
                  "--dyn-syms", program)
    assert re.search(r"Type:\s+DYN", listing) and re.search(r"FLAGS_1.* PIE", listing)
    assert "GNU_RELRO" in listing and "BIND_NOW" in listing
    assert re.search(r"GNU_STACK .* RW ", listing) and " RWE " not in listing
    assert not re.search(r"TEXTREL|RPATH|RUNPATH", listing)
    assert "__stack_chk_fail" in listing
    return listing


def test_a_plain_build_is_hardened():
    for name in ("thprofctl", "thprofd"):
        listing = assert_hardened(BUILD / name)
        assert re.search(r"__\w+printf_chk", listing)


def test_the_packaged_programs_are_hardened(unpacked_package):
    for program in programs_in(unpacked_package):
        assert re.search(r"__\w+printf_chk", assert_hardened(program))


def test_a_users_flags_do_not_displace_the_hardening(clone):
    for name in ("thprofctl", "thprofd"):
        assert_hardened(clone.sources / "build" / name)
