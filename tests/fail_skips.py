"""A pytest plugin: when CI is set, a skipped test fails the run."""

import os

import pytest


def pytest_sessionfinish(session: pytest.Session) -> None:
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped", [])
    if skipped and os.environ.get("CI"):
        reporter.ensure_newline()
        for report in skipped:
            reporter.write_line(f"no test may skip in CI: {report.nodeid}", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
