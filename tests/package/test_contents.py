"""The package as a file."""

import re

from building import CHECKOUT, files_in, run
from tests.guest.harness.debian import HOST_SUITE


def test_lintian_finds_nothing(release):
    assert run("lintian", "--no-cfg", "--no-override", "--fail-on", "error,warning",
               release.package) == ""


def test_it_holds_all_that_make_install_installs(release, unpacked_package, tmp_path):
    run("make", "install", f"DESTDIR={tmp_path}", "PREFIX=/usr", cwd=release.sources)
    units = "lib/systemd/" if HOST_SUITE == "bookworm" else "usr/lib/systemd/"
    where_debian_differs = [
        (r"^usr/lib/systemd/", units), (r"/site-functions/", "/vendor-completions/"),
        (r"^usr/share/man/.*", r"\g<0>.gz")]
    expected = files_in(tmp_path)
    for pattern, replacement in where_debian_differs:
        expected = {re.sub(pattern, replacement, name) for name in expected}

    assert files_in(unpacked_package) >= expected >= {
        f"{units}system/thprofd.service", "usr/lib/sysusers.d/thprof.conf",
        "usr/share/man/man1/thprofctl.1.gz", "usr/share/doc/thprof/thprofd.conf.example",
        "usr/share/bash-completion/completions/thprofctl",
        "usr/share/zsh/vendor-completions/_thprofctl"}


def test_build_depends_names_what_make_deps_installs():
    group = re.search(r"^\[build\]\n([^[]*)", (CHECKOUT / "packages.txt").read_text(), re.M)[1]
    control = re.search(r"^Build-Depends:((\n .*)+)", (CHECKOUT / "debian/control").read_text(),
                        re.M)[1]
    build_essential = {"gcc", "libc6-dev", "make"}
    assert set(re.findall(r"^ ([\w.+-]+)", control, re.M)) - {"debhelper-compat"} == set(
        re.sub(r"#.*", "", group).split()) - build_essential
