"""What "make lint" makes of an include, planted in a copy of the sources."""

import shutil

import pytest

from conftest import CHECKOUT


@pytest.fixture
def lint(make, tmp_path):
    """Has `source` include `header`, in a tree that has only those two and the makefiles."""
    shutil.copy(CHECKOUT / "Makefile", tmp_path)
    for name in ("mk", "debian"):
        shutil.copytree(CHECKOUT / name, tmp_path / name)

    def run(source, header, spelled=None):
        for name, text in {header: "", source: "\n#include " + (spelled or f'"{header}"')}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return make("-C", tmp_path, "lint-layers")
    return run


@pytest.mark.parametrize("source, header", [
    ("daemon/sessions/calls/a.c", "daemon/elf/unwind/b.h"),
    ("daemon/monitor/a.c", "daemon/ipc/b.h"),
    ("daemon/main.c", "daemon/monitor/b.h"),
    ("daemon/base/a.c", "bpf/shared/b.h"),
    ("cli/print/a.c", "lib/protocol/b.h"),
])
def test_an_include_along_the_order_passes(lint, source, header):
    result = lint(source, header)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("source, header, spelled", [
    ("daemon/elf/unwind/a.c", "daemon/runtimes/go/b.h", None),
    ("daemon/monitor/a.c", "daemon/elf/b.h", None),
    ("daemon/worker/a.c", "daemon/monitor/b.h", None),
    ("daemon/base/a.c", "bpf/b.h", None),
    ("daemon/base/a.c", "cli/print/b.h", None),
    ("cli/commands/a.c", "daemon/base/b.h", None),
    ("cli/commands/a.c", "cli/b.h", None),
    ("lib/base/a.h", "lib/profile/b.h", None),
    ("lib/protocol/a.c", "daemon/base/b.h", None),
    ("bpf/a.h", "lib/base/b.h", None),
    ("cli/sources/a.c", "cli/view/b.h", '"../view/b.h"'),
    ("cli/sources/a.c", "cli/view/b.h", "<cli/view/b.h>"),
])
def test_an_include_against_the_order_is_refused(lint, source, header, spelled):
    result = lint(source, header, spelled)
    assert result.returncode != 0
    assert f"{source}:2: includes {header}, but " in result.stderr


def test_a_new_folder_must_be_given_a_place(lint):
    result = lint("daemon/new/a.c", "lib/base/b.h")
    assert result.returncode != 0 and "daemon/new/ has no place" in result.stderr


def test_the_check_is_a_part_of_lint(make):
    assert "mk/check-layers.py" in make("--dry-run", "lint").stdout
