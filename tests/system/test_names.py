"""Where names come from, and that none is made up."""

import os
import random
import re
import shutil
import struct

import pytest

from profiling import build_chain, run, workload


def addresses(path):
    return {name: int(address, 16)
            for address, _, name in (line.split() for line in run("nm", "--defined-only", path)
                                     .stdout.splitlines())}


def hottest(profile):
    return max(profile.lines, key=lambda line: line.count).frames[-3:]


@pytest.fixture
def split(tmp_path):
    """Builds a stripped program, and the debug file that goes with it."""
    def build(*flags, name="chain", inner="inner"):
        program = build_chain(tmp_path / name, "-g", *flags, inner=inner)
        debug = tmp_path / f"{name}.debug"
        run("objcopy", "--only-keep-debug", program, debug)
        run("strip", program)
        return program, debug
    return build


def unnamed(debug, *functions):
    return [f"chain+0x{addresses(debug)[name]:x}" for name in functions]


def test_code_without_a_symbol_is_its_functions_start_and_not_a_neighbour(daemon, split):
    program, debug = split("-rdynamic")
    profile = daemon.record(program, 200)

    assert hottest(profile) == ["outer", *unnamed(debug, "middle", "inner")]
    assert float(re.search(r"([\d.]+)% named", profile.result.stderr)[1]) < 10
    assert f"{program}: stripped" in daemon.ctl("status", "--modules").stdout


def test_a_file_without_section_headers_still_unwinds(daemon, split):
    program, debug = split()
    image = bytearray(program.read_bytes())
    image[0x28:0x30], image[0x3c:0x40] = bytes(8), bytes(4)
    program.write_bytes(image)
    profile = daemon.record(program, 200)

    assert hottest(profile) == unnamed(debug, "outer", "middle", "inner")
    assert profile.whole_share() > 0.98


@pytest.mark.parametrize("flags, place", [([], "."), (["-Wl,--build-id=none"], ".debug")])
def test_a_debug_link(daemon, split, tmp_path, flags, place):
    program, debug = split(*flags)
    run("objcopy", f"--add-gnu-debuglink={debug}", program)
    (tmp_path / place).mkdir(exist_ok=True)
    debug.rename(tmp_path / place / debug.name)

    assert hottest(daemon.record(program, 200)) == ["outer", "middle", "inner"]


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=["build-id", "checksum"])
def test_a_mismatched_debug_file_is_refused(daemon, split, flags):
    program, debug = split(*flags)
    expected = unnamed(debug, "outer", "middle", "inner")
    run("objcopy", f"--add-gnu-debuglink={debug}", program)
    split(*flags, name="other", inner="wrong")[1].rename(debug)

    assert hottest(daemon.record(program, 200)) == expected


def test_a_debug_file_by_build_id_in_the_processs_own_root(daemon, split, tmp_path):
    program, debug = split("-static", "-Wl,--build-id=0xabcdef0123")
    folder = tmp_path / "usr/lib/debug/.build-id/ab"
    folder.mkdir(parents=True)
    (folder / "cdef0123.debug").symlink_to(f"/{debug.name}")

    assert hottest(daemon.record("chroot", tmp_path, "/chain", 600)) == ["outer", "middle", "inner"]


def test_mini_debug_info(daemon, split):
    program, debug = split()
    run("objcopy", "--strip-debug", debug)
    run("xz", debug)
    run("objcopy", f"--add-section=.gnu_debugdata={debug}.xz", program)

    assert hottest(daemon.record(program, 200)) == ["outer", "middle", "inner"]


def test_among_aliases_the_known_name_wins(daemon):
    program = "import os\nfor _ in range(300000): os.write(1, b''); bytes(9999)"
    profile = daemon.record("/usr/bin/python3", "-c", program, rate=2999)
    in_libc = {row["function"] for row in profile.table("report", "--top", 0)
               if row["module"] == "libc.so.6"}

    assert {"write", "calloc", "free", "__libc_start_main"} <= in_libc
    assert not {name for name in in_libc if re.search("__GI_|@G|cfree|__libc_(write|free)", name)}


def scramble(image, start, size, seed):
    generator = random.Random(seed)
    for _ in range(max(size // 8, 1)):
        image[start + generator.randrange(size)] = generator.randrange(256)


def section_range(path, name):
    found = re.search(rf"{re.escape(name)} +\S+ +\S+ (\S+) (\S+)",
                      run("readelf", "-SW", path).stdout)
    return int(found[1], 16), int(found[2], 16)


def damage(path, kind):
    image = bytearray(path.read_bytes())
    headers, = struct.unpack_from("<Q", image, 0x28)
    if kind.startswith("."):
        scramble(image, *section_range(path, kind), kind)
    elif kind == "headers":
        scramble(image, headers, len(image) - headers, kind)
    elif kind == "truncated":
        del image[headers - 500:]
    elif kind == "huge":
        for at in range(headers + 64, len(image), 64):
            struct.pack_into("<Q", image, at + 32, 1 << 33)
    path.write_bytes(image)
    if kind == "huge":
        os.truncate(path, 1 << 40)


@pytest.mark.parametrize("kind",
                         [".eh_frame", ".symtab", ".strtab", "headers", "truncated", "huge"])
def test_a_damaged_binary_costs_only_its_own_names(daemon, tmp_path, kind):
    program = tmp_path / "damaged"
    shutil.copy(workload("chain"), program)
    damage(program, kind)
    profile = daemon.record(program, 200, workload("chain"), 400)

    assert profile.count(lambda line: line.process == "damaged") > 30
    assert profile.share(lambda line: line.frames[-3:] == ["outer", "middle", "inner"],
                         lambda line: line.process == "chain") > 0.7


def test_a_binary_that_shrinks_and_grows_while_it_is_read(daemon, processes, tmp_path):
    """Only its tail moves, which holds the symbols and is not mapped."""
    library = build_chain(tmp_path / "library", "-shared", "-fPIC")
    shrinker = processes.start_ready("/usr/bin/python3", "-c", f"""
import os, time
image = open("{library}", "rb").read()
cut = {section_range(library, ".symtab")[0] + 4095 & ~4095}
fd = os.open("{library}", os.O_WRONLY)
print("ready", flush=True)
while True:
    os.ftruncate(fd, min(cut, len(image) - 1))
    os.pwrite(fd, image[min(cut, len(image) - 1):], min(cut, len(image) - 1))
    time.sleep(0.0005)
""")
    profile = daemon.record("sh", "-c", f"{workload('plugins')} 300 {library}; "
                            f"{workload('chain')} 100")

    assert shrinker.poll() is None
    assert profile.count(lambda line: line.thread == "library") > 100 and profile.lost == 0
    assert "main;outer;middle;inner" in profile.callers_of("inner")


def test_a_fifo_where_a_binary_and_its_debug_file_were(start_daemon, processes, split):
    """The daemon is held until the process is gone, so that only the path is left to it."""
    program, debug = split()
    run("objcopy", f"--add-gnu-debuglink={debug}", program)
    lasting = shutil.copy(program, program.with_name("lasting"))
    daemon = start_daemon()
    process = processes.start_ready("sh", "-c", f"echo ready; read line; {program} 100; "
                                    f"rm {program} {debug}; mkfifo {program} {debug}")
    recording = daemon.start_recording("--all")
    worker = daemon.status()["worker_pid"]
    os.kill(worker, 19)
    process.communicate("\n")
    os.kill(worker, 18)
    recording.wait_for_samples(30)
    run(lasting, 100, workload("threads"), "together", "fine", 100)
    profile = recording.stop()

    assert profile.count(lambda line: line.process == "chain") > 30
    assert profile.whole_share(lambda line: line.process == "lasting") > 0.95
    assert "worker;work" in profile.callers_of("work")
    assert f"{program}: unreadable" in daemon.ctl("status", "--modules").stdout
