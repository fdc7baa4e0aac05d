"""Fetches and unpacks Debian packages, with an apt state of its own: the host's stays as it is."""

import platform
import re
import subprocess
from pathlib import Path

HOST_SUITE = platform.freedesktop_os_release().get("VERSION_CODENAME", "")
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

# Where a kernel series comes from. Debian 12 and 13 both have 6.12, so that is the host's own.
KERNEL_SUITES = {"6.1": "bookworm", "6.12": HOST_SUITE, "newest": "trixie-backports"}


def sources_of(suite: str) -> list[str]:
    """Lines of a sources.list for a suite and its updates, at the mirrors that the host uses."""
    targets = subprocess.check_output(
        ["apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)"],
        text=True)
    mirrors = dict(map(str.split, targets.splitlines()))
    main = (mirrors.get(f"{HOST_SUITE}-updates") or mirrors.get(HOST_SUITE) or
            "http://deb.debian.org/debian")
    security = mirrors.get(f"{HOST_SUITE}-security", "http://deb.debian.org/debian-security")
    suites = [(main, suite)]
    if "-" not in suite:
        suites += [(main, f"{suite}-updates"), (security, f"{suite}-security")]
    return [f"deb [signed-by={KEYRING}] {uri} {name} main" for uri, name in suites]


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
    """The host's package sources or another suite, as seen with nothing installed."""

    def __init__(self, state: Path, architecture: str = "amd64", suite: str = HOST_SUITE) -> None:
        self.state = state
        self.architecture = architecture
        (state / "lists/partial").mkdir(parents=True)
        (state / "archives/partial").mkdir(parents=True)
        (state / "status").touch()
        sources = ""
        if suite != HOST_SUITE:
            (state / "sources.list").write_text("\n".join(sources_of(suite)) + "\n")
            sources = (f'Dir::Etc::sourcelist "{state}/sources.list"; '
                       'Dir::Etc::sourceparts "/dev/null";')
        # Read after the host's configuration, so that it can clear the hooks which that sets.
        (state / "apt.conf").write_text(f"""
            Dir::State "{state}";
            Dir::State::status "{state}/status";
            Dir::Cache "{state}";
            {sources}
            APT::Architecture "{architecture}";
            #clear APT::Architectures;
            APT::Architectures {{ "{architecture}"; }};
            Acquire::Languages "none";
            Acquire::Retries "3";
            APT::Install-Recommends "false";
            #clear APT::Update::Post-Invoke;
            #clear APT::Update::Post-Invoke-Success;
        """)
        # A source that is down fails the update; the download says if that matters.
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

    def dependencies(self, name: str) -> list[str]:
        return re.findall(r"^ +Depends: (\S+)", self._run("apt-cache", "depends", name), re.M)

    def download(self, names: list[str]) -> list[Path]:
        self._run("apt-get", "download", *names)
        return [next(self.state.glob(f"{name}_*.deb")) for name in names]

    def download_kernel(self, series: str) -> list[Path]:
        """The packages of the last cloud kernel of a series such as "6.1", or "newest"."""
        prefix = "linux-image-" + ("" if series == "newest" else f"{series}.")
        known = self._run("apt-cache", "pkgnames", "linux-").split()
        images = [name for name in known
                  if re.fullmatch(rf"{re.escape(prefix)}\d.*-cloud-{self.architecture}", name)]
        if not images:
            raise RuntimeError(f"apt knows no package {prefix}*-cloud-{self.architecture}; are "
                               f"{HOST_SUITE} and {HOST_SUITE}-security among its sources?")
        image = max(images, key=lambda name: [int(part) for part in re.findall(r"\d+", name)])
        # Later kernels have their image and their modules in packages of their own.
        parts = {image.replace("image", part, 1) for part in ("image", "base", "binary", "modules")}
        return self.download(sorted(parts.intersection(known)))


def unpack_kernel(scratch: Path, series: str, architecture: str, folder: Path) -> None:
    """Leaves vmlinuz and usr/lib/modules in `folder`."""
    (folder / "usr/lib").mkdir(parents=True)
    (folder / "lib").symlink_to("usr/lib")
    for package in Apt(scratch, architecture, KERNEL_SUITES[series]).download_kernel(series):
        unpack(package, folder)
    images = [*folder.glob("boot/vmlinuz-*"), *folder.glob("usr/lib/modules/*/vmlinuz*")]
    next(image for image in images if not image.is_symlink()).rename(folder / "vmlinuz")
