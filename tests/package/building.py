"""Runs the build's commands as a user would type them."""

import os
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("THPROF_BUILD", CHECKOUT / "build"))

# Nothing of the make that started the tests, and no thprof but the one that a test installs.
# As root, git reads another user's checkout only if SUDO_UID names that user.
USER_ENVIRONMENT = {"PATH": "/usr/bin:/bin", "HOME": str(Path.home()), "LC_ALL": "C.UTF-8",
                    "SUDO_UID": str(CHECKOUT.stat().st_uid)}


def run(*command, cwd=None, **variables) -> str:
    """Returns the standard output of a command that must succeed."""
    result = subprocess.run(command, cwd=cwd, env=USER_ENVIRONMENT | variables,
                            stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert result.returncode == 0, f"{command}:\n{result.stdout[-3000:]}{result.stderr[-3000:]}"
    return result.stdout


def files_in(root: Path) -> set[str]:
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


def programs_in(root: Path) -> list[Path]:
    """Every ELF file."""
    programs = [root / name for name in sorted(files_in(root))
                if (root / name).read_bytes().startswith(b"\x7fELF")]
    assert {"thprofctl", "thprofd"} <= {program.name for program in programs}
    return programs


def field(package: Path, name: str) -> str:
    return run("dpkg-deb", "--field", package, name).strip()
