"""A pytest plugin: when CI is set, a few failed tests may pass on a rerun (docs/testing.md)."""

import json
import os
import re
import subprocess
import sys
from typing import Iterator

import pytest

MAX_FAILED_TESTS = 3
PASSES_IN_A_ROW = 2

# Set in a rerun: the ids of its tests, in JSON.
SELECTION = "THPROF_RERUN"

# A sanitizer's report, the monitor's word on a worker that crashed, and a signal's exit status
# as tests/system/profiling.py or systemd gives it.
CRASH = re.compile(
    r"[a-z]Sanitizer:|: runtime error: |==ABORTING|"
    r"ended by a signal: (Segmentation|Aborted|Bus error|Illegal|Floating|Bad system call)|"
    r"(crashed with SIG|status=\d+/)(SEGV|ABRT|BUS|ILL|FPE|SYS)\b")


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if SELECTION in os.environ:
        wanted = json.loads(os.environ[SELECTION])
        items[:] = [item for item in items if item.nodeid in wanted]
        if len(items) != len(wanted):
            raise pytest.UsageError(f"the rerun cannot find all of {wanted}")


def whole_output(report: pytest.TestReport) -> str:
    return "\n".join([report.longreprtext,
                      *(f"--- {title}\n{text}" for title, text in report.sections)])


def reason_against(session: pytest.Session, failures: list[pytest.TestReport]) -> str | None:
    if session.shouldfail or session.shouldstop:
        return "the run was cut short"
    if len({report.nodeid for report in failures}) > MAX_FAILED_TESTS:
        return f"more than {MAX_FAILED_TESTS} tests failed"
    for report in failures:
        # A fixture's teardown judges a daemon that other tests have used too.
        if report.when not in ("setup", "call"):
            return f"{report.nodeid} failed outside its setup and its body"
        if CRASH.search(whole_output(report)):
            return f"{report.nodeid} shows a crash or a sanitizer's report"
    return None


def passes_again(config: pytest.Config, tests: list[str]) -> bool:
    """In a new pytest, so that no fixture is left over from the failure."""
    sys.stdout.flush()
    return subprocess.run([sys.executable, "-m", "pytest", *config.invocation_params.args],
                          cwd=config.invocation_params.dir,
                          env=os.environ | {SELECTION: json.dumps(tests)}).returncode == 0


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_sessionfinish(session: pytest.Session) -> Iterator[None]:
    yield
    if (not os.environ.get("CI") or SELECTION in os.environ or
            hasattr(session.config, "workerinput") or
            session.exitstatus != pytest.ExitCode.TESTS_FAILED):
        return
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    failures = reporter.stats.get("failed", []) + reporter.stats.get("error", [])
    if reason := ("a test was skipped" if reporter.stats.get("skipped") else
                  reason_against(session, failures)):
        reporter.write_line(f"no rerun: {reason}", red=True)
        return

    tests = sorted({report.nodeid for report in failures})
    for number in range(1, PASSES_IN_A_ROW + 1):
        reporter.write_sep("=", f"rerun {number} of {PASSES_IN_A_ROW} of the failed tests")
        if not passes_again(session.config, tests):
            return
    for report in failures:
        reporter.write_line(f"== FLAKY {report.nodeid}: passed on rerun; the first failure was:",
                            yellow=True)
        reporter.write_line(whole_output(report))
    session.exitstatus = pytest.ExitCode.OK
