"""A program is read as the loader reads it, wherever its bytes lie."""

import json
import os
import struct

import pytest

from images import drop_section_headers
from profiling import C_FLAGS, SOURCES, build_chain, ctl, run, workload

CHAIN = {"main;outer;middle;inner", "in_thread;outer;middle;inner"}


@pytest.mark.parametrize("flags, how, part", [
    ("-no-pie", "anonymous", "part"),
    ("-pie", "anonymous", "all"),
    ("-pie", "memfd", "all"),
    ("-static -Wl,-z,noseparate-code", "memfd", "part"),
    ("-pie -fuse-ld=lld", "anonymous", "all"),
    ("-no-pie -Wl,--section-start=moved=0x8000000", "anonymous", "part"),
])
def test_moved_text_keeps_its_names_and_callers(each_daemon, tmp_path, flags, how, part):
    run("gcc", *C_FLAGS, *flags.split(), SOURCES / "moving.c", "-o", tmp_path / "moving")
    profile = each_daemon.record(tmp_path / "moving", how, part)

    assert profile.callers_of("inner") == {"main;move_and_compute;outer;inner"}
    assert profile.share(lambda line: "inner" in line.frames) > 0.8


@pytest.mark.parametrize("part", ["part", "all"])
@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_librarys_moved_text(each_daemon, tmp_path, linker, part):
    run("gcc", *C_FLAGS, "-DAS_LIBRARY", "-shared", "-fPIC", f"-fuse-ld={linker}",
        SOURCES / "moving.c", "-o", tmp_path / "moving.so")
    profile = each_daemon.record("env", f"PART={part}", f"LD_PRELOAD={tmp_path}/moving.so", "true")

    assert profile.callers_of("inner") == {"worker;move_and_compute;outer;inner"}


def test_other_code_in_the_place_of_text_gets_none_of_its_names(each_daemon):
    """In the second run the file has been read."""
    for _ in range(2):
        profile = each_daemon.record(workload("moving"), "other", "part")

        assert not profile.count(lambda line: {"inner", "outer"} & set(line.frames))
        assert profile.share(lambda line: "[anonymous]" in line.frames) > 0.8


def build_library(folder, name, linker):
    (folder / f"{name}.c").write_text(
        f"__attribute__((noipa)) static void {name}_inner(void (*f)(void)) "
        f"{{ volatile char space[{len(name)} * 99]; f(); space[0] = 0; }}\n"
        f"void {name}(void (*f)(void)) {{ {name}_inner(f); }}\n")
    run("gcc", *C_FLAGS, "-shared", "-fPIC", "-nostdlib", "-fno-stack-protector",
        f"-fuse-ld={linker}", "-e", name, f"{name}.c", "-o", name, cwd=folder)
    return (folder / name).read_bytes()


@pytest.mark.parametrize("before", ["archive", "program"])
def test_libraries_within_another_file(each_daemon, tmp_path, before):
    content = b"PK\3\4" * 3000 if before == "archive" else workload("chain").read_bytes()
    offsets = []
    for name, linker in (("one", "bfd"), ("another", "lld")):
        content += bytes(-len(content) % 4096)
        offsets.append(len(content))
        content += build_library(tmp_path, name, linker)
    (tmp_path / "bundle").write_bytes(content)
    profile = each_daemon.record(workload("from_archive"), tmp_path / "bundle", *offsets)

    assert profile.callers_of("leaf") == {"main;run_library;one;one_inner;leaf",
                                          "main;run_library;another;another_inner;leaf"}


def scramble_section_headers(path):
    image = bytearray(path.read_bytes())
    struct.pack_into("<Q", image, 40, 72)
    path.write_bytes(image)


@pytest.mark.parametrize("hashing, damage", [
    ("gnu", drop_section_headers),
    ("sysv", lambda path: drop_section_headers(path, forget=False)),
    ("gnu", scramble_section_headers),
], ids=["dropped", "cut off", "scrambled"])
def test_a_file_with_only_what_the_loader_needs(daemon, tmp_path, hashing, damage):
    program = build_chain(tmp_path / "chain", "-Dstatic=", "-fgnu89-inline", "-rdynamic",
                          f"-Wl,--hash-style={hashing},--build-id=0x1234abcd")
    damage(program)
    profile = daemon.record(program, 200)
    module, = (module for module in json.loads(profile.export("--json"))["modules"]
               if module["name"] == "chain")

    assert profile.callers_of("inner") == CHAIN
    assert (module["build_id"], module["no_unwind"]) == ("1234abcd", False)


THROUGH_PLT = """#include <gnu/libc-version.h>
#include "tests/workloads/workload.h"
int main(void) { FOR_MS (300) for (int i = 0; i < 100000; i++) gnu_get_libc_release(); }
"""


@pytest.mark.parametrize("flags", ["-fuse-ld=lld", "-fcf-protection=full -Wl,-z,ibtplt,-z,now"])
def test_the_plt_of_such_a_file(daemon, tmp_path, flags):
    (tmp_path / "a.c").write_text(THROUGH_PLT)
    run("gcc", *C_FLAGS, *flags.split(), "-rdynamic", "a.c", cwd=tmp_path)
    profile = daemon.record(drop_section_headers(tmp_path / "a.out"), rate=2999)

    assert profile.callers_of("gnu_get_libc_release@plt") == {"main;gnu_get_libc_release@plt"}


# Only the unwind data knows of this frame: the code seems to have lost its stack pointer.
HIDDEN_FRAME = """
    .cfi_sections .debug_frame
    .globl hidden
    .type hidden, @function
hidden:
    .cfi_startproc
    mov $40, %eax
    mov %rbp, -8(%rsp)
    .cfi_offset %rbp, -16
    xor %ebp, %ebp
    sub %rax, %rsp
    .cfi_def_cfa_offset 48
    call *%rdi
    mov 32(%rsp), %rbp
    add $40, %rsp
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size hidden, . - hidden
    .section .note.GNU-stack, "", @progbits
"""
CALLER = """#include "tests/workloads/workload.h"
void hidden(void (*callback)(void));
FRAME void leaf(void) { burn(100); }
FRAME void sized(int size) { volatile char space[size]; hidden(leaf); space[0] = 0; }
int main(int argc, char **argv) { sized(argc * 99); }
"""


@pytest.mark.parametrize("compiler, flags, compression, strip", [
    ("gcc", "", "none", None),
    ("gcc", "-gdwarf64", "zlib-gnu", None),
    ("clang", "-ffunction-sections -Wl,--gc-sections", "zstd", None),
    ("gcc", "", "zlib", "--strip-all"),
    ("gcc", "", "none", "--strip-debug"),
])
def test_debug_frame(daemon, tmp_path, compiler, flags, compression, strip):
    (tmp_path / "a.c").write_text(CALLER)
    (tmp_path / "b.s").write_text(HIDDEN_FRAME)
    run(compiler, *C_FLAGS, *flags.split(), "-g", "-fno-asynchronous-unwind-tables",
        "-fno-unwind-tables", "a.c", "b.s", "-o", "a", cwd=tmp_path)
    run("objcopy", f"--compress-debug-sections={compression}", "a", cwd=tmp_path)
    if strip:
        run("objcopy", "--only-keep-debug", "a", "a.debug", cwd=tmp_path)
        run("objcopy", strip, "--add-gnu-debuglink=a.debug", "a", cwd=tmp_path)

    assert daemon.record(tmp_path / "a").callers_of("leaf") == {"main;sized;hidden;leaf"}


def forbid(path):
    os.chown(path, 12345, 12345)
    path.chmod(0o600)


@pytest.mark.parametrize("damage, cause", [
    (lambda path: os.truncate(path, path.stat().st_size // 2), "it is cut short or damaged"),
    (lambda path: path.write_text("<html>Not found</html>" * 9), "it is no ELF file"),
    (forbid, "not everyone may read it"),
    (os.unlink, None),
], ids=["cut short", "no ELF", "forbidden", "missing"])
def test_an_unreadable_debug_file_is_not_a_missing_one(daemon, tmp_path, damage, cause):
    for folder in tmp_path, *tmp_path.parents[:2]:
        folder.chmod(0o755)
    build_chain(tmp_path / "chain", "-g")
    run("objcopy", "--only-keep-debug", "chain", "chain.debug", cwd=tmp_path)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=chain.debug", "chain", cwd=tmp_path)
    damage(tmp_path / "chain.debug")
    profile = daemon.record(tmp_path / "chain", 50)
    (tmp_path / "chain.debug").unlink(missing_ok=True)  # Root's view could read it.
    table = ctl("report", "--modules", "-i", profile.path).stdout
    said = [line.partition("chain.debug: ")[2] for line in daemon.log.read_text().splitlines()
            if str(tmp_path) in line]

    assert said == [cause] * bool(cause)
    assert ("a readable debug file" in table) == bool(cause)
