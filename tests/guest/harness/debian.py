"""Fetches and unpacks Debian packages, with an apt state of its own: the host's stays as it is."""

import re
import subprocess
from pathlib import Path


def unpack(package: Path, root: Path) -> None:
    """Unpacks without running maintainer scripts, and through the links of a merged /usr."""
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE) as deb:
        subprocess.run(
            ["tar", "-x", "-C", root, "--keep-directory-symlink", "--exclude=./usr/share/doc",
             "--exclude=./usr/share/locale", "--exclude=./usr/share/man"],
            stdin=deb.stdout, check=True)
    if deb.returncode:
        raise subprocess.CalledProcessError(deb.returncode, deb.args)


class Apt:
    """The host's package sources, as seen from a machine with nothing installed."""

    def __init__(self, state: Path, architecture: str = "amd64") -> None:
        self.state = state
        self.architecture = architecture
        (state / "lists/partial").mkdir(parents=True)
        (state / "archives/partial").mkdir(parents=True)
        (state / "status").touch()
        # Read after the host's configuration, so that it can clear the hooks which that sets.
        (state / "apt.conf").write_text(f"""
            Dir::State "{state}";
            Dir::State::status "{state}/status";
            Dir::Cache "{state}";
            APT::Architecture "{architecture}";
            #clear APT::Architectures;
            APT::Architectures {{ "{architecture}"; }};
            Acquire::Languages "none";
            Acquire::Retries "3";
            APT::Install-Recommends "false";
            #clear APT::Update::Post-Invoke;
            #clear APT::Update::Post-Invoke-Success;
        """)
        # An unrelated source that is down fails the update; the download says if that matters.
        self._run("apt-get", "update", check=False)

    def _run(self, tool: str, *arguments: str, check: bool = True) -> str:
        result = subprocess.run([tool, "-c", self.state / "apt.conf", *arguments],
                                cwd=self.state, capture_output=True, text=True)
        if check and result.returncode:
            raise RuntimeError(f"{tool} {' '.join(arguments)} failed:\n{result.stderr}")
        return result.stdout

    def download_with_dependencies(self, names: list[str]) -> list[Path]:
        self._run("apt-get", "install", "--download-only", "--yes", *names)
        return sorted(self.state.glob("archives/*.deb"))

    def download_kernel(self, series: str) -> Path:
        """The newest cloud kernel of a series such as "6.1"."""
        prefix, suffix = f"linux-image-{series}.", f"-cloud-{self.architecture}"
        names = [name for name in self._run("apt-cache", "pkgnames", prefix).split()
                 if name.endswith(suffix)]
        if not names:
            raise RuntimeError(f"apt knows no package {prefix}*{suffix}; "
                               "are bookworm and bookworm-security among its sources?")
        newest = max(names, key=lambda name: [int(part) for part in re.findall(r"\d+", name)])
        self._run("apt-get", "download", newest)
        return next(self.state.glob(f"{newest}_*.deb"))
