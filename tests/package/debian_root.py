"""The host's release of Debian with dpkg, apt and systemd, installed by mmdebstrap."""

import hashlib
import subprocess
from pathlib import Path

from tests.guest.harness.cache import made_once
from tests.guest.harness.debian import HOST_SUITE


def _bootstrap(root: Path, packages: list[str]) -> None:
    sources = [*Path("/etc/apt").glob("sources.list"), *Path("/etc/apt").glob("sources.list.d/*")]
    debians = [path for path in sources
               if path.suffix in (".list", ".sources") and HOST_SUITE in path.read_text()]
    subprocess.run([
        "unshare", "--mount", "mmdebstrap", "--quiet", "--variant=apt",
        "--aptopt=Acquire::Retries 3", f"--include={','.join(packages)}",
        HOST_SUITE, root, *sorted(debians)], stdin=subprocess.DEVNULL, check=True)
    # Else systemd takes each boot for the first, and enables every unit that it finds.
    (root / "etc/machine-id").unlink()


def debian_root(depends: str) -> Path:
    """The least that boots, with what a Depends field asks for: a guest has no network."""
    packages = sorted({"systemd", *(entry.split()[0] for entry in depends.split(","))})
    recipe = Path(__file__).read_bytes() + " ".join(packages).encode()
    return made_once(f"{HOST_SUITE}-{hashlib.sha256(recipe).hexdigest()[:12]}",
                     lambda _, folder: _bootstrap(folder / "root", packages)) / "root"
