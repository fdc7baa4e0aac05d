"""Makes a guest's disk: the cached Debian root, a kernel's modules, thprof and the agent."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Sequence

CHECKOUT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("THPROF_BUILD", CHECKOUT / "build"))


def make_install(root: Path, build: Path = BUILD) -> None:
    # Not a part of the make that may have started this program, whose options do not apply.
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    subprocess.run(["make", "-s", "-C", CHECKOUT, "install", f"BUILD={build}", f"DESTDIR={root}",
                    "-o", build / "thprofd", "-o", build / "thprofctl"],
                   env=environment, check=True)


def _add_libraries(program: Path, root: Path) -> None:
    """Copies from the host what a program built there needs and the guest lacks."""
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    for library in re.findall(r"(/\S+) \(0x", listing):
        copy = root / library.lstrip("/")
        if not os.path.lexists(copy):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, copy)


def write_image(disk: Path, root: Path) -> None:
    # Whatever the umask of the checkout was, users other than root must get at the files.
    subprocess.run(["chmod", "-R", "a+rX", root / "etc", root / "usr"], check=True)
    subprocess.run(["/sbin/mkfs.ext4", "-q", "-O", "^has_journal", "-d", root, disk, "2G"],
                   check=True, stdout=subprocess.DEVNULL)


def make_disk(disk: Path, base: Path, kernel: Path, files: Sequence[Path], install: bool) -> None:
    """Writes an ext4 image of the root `base`, with each of `files` in /usr/local/bin."""
    with tempfile.TemporaryDirectory(dir=disk.parent) as scratch:
        root = Path(scratch, "root")
        subprocess.run(["cp", "-a", base, root], check=True)
        subprocess.run(["cp", "-a", kernel / "usr/lib/modules", root / "usr/lib"], check=True)
        subprocess.run(["cp", "-rnT", Path(__file__).parent / "root", root], check=True)

        (root / "usr/local/bin").mkdir(parents=True, exist_ok=True)
        for file in files:
            shutil.copy(file, root / "usr/local/bin")
        if install:
            make_install(root)
            _add_libraries(Path(shutil.which("curl")), root)  # push loads libcurl by itself
        for program in root.glob("usr/local/*bin/*"):
            _add_libraries(program, root)
        write_image(disk, root)
