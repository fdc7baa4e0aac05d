"""Binaries and clients that ask for more memory than the daemon may take."""

import contextlib
import lzma
import os
import re
import shutil
import struct

import wire
from profiling import SANITIZED, build_chain, ctl, run, wait_until, workload
from runtimes import DEBIAN_PYTHON
from stored import generate_store, memory_mib
from test_access import ALICE, User, assert_is_named, with_programs


def sparse_section(program, name, size):
    """Makes a section that large, by a hole at the file's end."""
    with open(program, "rb") as file:
        image = bytearray(file.read(1 << 20))
    table, = struct.unpack_from("Q", image, 40)
    number = int(re.search(rf"\[ *(\d+)\] {name} ", run("readelf", "-SW", program).stdout)[1])
    struct.pack_into("2Q", image, table + 64 * number + 24, len(image), size)
    program.write_bytes(image)
    os.truncate(program, len(image) + size)


def with_hole(section):
    return lambda program: sparse_section(build_chain(program), section, 400 << 20)


def with_xz_bomb(program):
    packed = program.with_suffix(".xz")
    packed.write_bytes(lzma.compress(bytes(120 << 20), preset=0))
    run("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={packed}", build_chain(program))


def with_one_name_for_all(program):
    """20,000 symbols whose names are each the same 16,000 bytes."""
    source = program.with_suffix(".s")
    source.write_text(".text\n" + "".join(f"f{number}: nop\n" for number in range(20000)) +
                      "x" * 16000 + ": nop\n")
    image = bytearray(build_chain(program, source, "-Wa,--noexecstack").read_bytes())
    sections = run("readelf", "-SW", program).stdout
    (symbols, size), (names, _) = (
        [int(field, 16) for field in re.search(rf"{name} +\w+ +\w+ (\w+) (\w+)", sections).groups()]
        for name in (r"\.symtab", r"\.strtab"))
    longest = image.index(b"x" * 16000, names) - names
    for at in range(symbols, symbols + size, 24):
        struct.pack_into("I", image, at, longest)
    program.write_bytes(image)


def with_endless_branches(program):
    source = program.with_suffix(".s")
    # A conditional jump to the next instruction but one, and no unwind data.
    source.write_text(".text\n.type maze, @function\n"
                      "maze: .fill 3000000, 2, 0x0274\nret\nret\nret\n")
    build_chain(program, source, "-Wa,--noexecstack")


def unreadable(daemon):
    return [file["path"] for file in daemon.status()["modules"]["lacking"] if not file["readable"]]


def test_memory_for_a_binary_is_charged_before_it_is_taken(start_daemon):
    daemon = with_programs(start_daemon("--user-memory", "16M"))
    worker = daemon.status()["worker_pid"]
    alice = User(daemon, ALICE)
    assert_is_named(alice.record(daemon.folder / "chain", 50))
    before = memory_mib(worker, "VmHWM")

    for number, make in enumerate([with_hole(".symtab"), with_hole(".strtab"), with_xz_bomb,
                                   with_one_name_for_all, with_endless_branches]):
        program = daemon.folder / f"hungry{number}"
        make(program)
        os.chown(program, ALICE, ALICE)
        profile = alice.record(program, 30)
        assert profile.count()
        wait_until(lambda: str(program) in unreadable(daemon), f"{program.name} is refused")
        # The quota and its scratch, and 16 MiB of the ring's pages.
        assert SANITIZED or memory_mib(worker, "VmHWM") - before < 56, number
        assert daemon.log.read_text().count(f"{program} of the user {ALICE} gets no names") == 1
        assert re.search(f"{program}: .*user-memory", daemon.ctl("status", "--modules").stdout)
        assert "user-memory" in ctl("report", "--modules", "-i", profile.path).stdout
    modest = build_chain(daemon.folder / "modest")
    os.chown(modest, ALICE, ALICE)
    assert_is_named(alice.record(modest, 50))


def build_with_names(program, mib):
    source = program.with_suffix(".s")
    source.write_text(".text\n" + "".join(f"f{number}{'x' * 2000}: nop\n"
                                          for number in range(525 * mib)))
    return build_chain(program, source, "-Wa,--noexecstack")


def test_a_large_binary_may_take_more_to_read_than_to_keep(start_daemon):
    daemon = with_programs(start_daemon("--user-memory", "24M"))
    # The names are held twice or more while they are read.
    program = build_with_names(daemon.folder / "large", 20)
    os.chown(program, ALICE, ALICE)

    assert_is_named(User(daemon, ALICE).record(program, 50))
    assert daemon.status()["modules"]["symbol_bytes"] > 20 << 20


def test_an_interpreter_is_not_evicted_early_with_the_others(start_daemon):
    daemon = start_daemon()
    daemon.record(DEBIAN_PYTHON, "-c", "for _ in range(10**6): pass")
    # Together they pass 128 MiB.
    program = build_with_names(daemon.folder / "large", 14)
    for number in range(10):
        daemon.record(shutil.copy(program, daemon.folder / f"large{number}"), 10)
    wait_until(lambda: daemon.status()["modules"]["evicted"], "unused files are evicted")

    assert os.path.realpath(DEBIAN_PYTHON) in daemon.ctl("status", "--modules").stdout


def test_roots_binaries_have_a_limit_too(start_daemon):
    daemon = start_daemon("--memory", "512M")
    program = daemon.folder / "hungry"
    with_hole(".symtab")(program)
    daemon.record(program, 30)
    wait_until(lambda: unreadable(daemon) == [str(program)], "it is refused")

    assert "their share of thprofd's memory" in daemon.log.read_text()
    assert SANITIZED or memory_mib(daemon.status()["worker_pid"], "VmHWM") < 100


def test_reading_for_a_count_has_a_limit(start_daemon):
    daemon = start_daemon()
    program = build_chain(daemon.folder / "hungry")
    for section in (".symtab", ".strtab"):
        sparse_section(program, section, 300 << 20)
    result = daemon.ctl("record", "-o", daemon.new_path(), "--count", "inner", "--", program, 1,
                        status=1)

    assert "reading the target's binaries takes over 512 MiB" in result.stderr


def test_clients_are_ended_before_the_ceiling_is_reached(start_daemon):
    daemon = start_daemon("--memory", "128M", folder=generate_store(cpus=4, mebibytes=64))
    worker = daemon.status()["worker_pid"]
    with contextlib.ExitStack() as held:
        for _ in range(32):
            held.enter_context(wire.connect(daemon.socket)).sendall(
                wire.header() + wire.message(request="history"))
        wait_until(lambda: "under the memory ceiling" in daemon.log.read_text(), "one is ended")

        assert SANITIZED or memory_mib(worker, "VmHWM") < 128
    # A sanitizer keeps what is freed.
    assert SANITIZED or daemon.record(workload("chain"), 100).callers_of("inner")
