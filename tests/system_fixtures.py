"""A pytest plugin: the fixtures of tests/system, for the tests in another folder."""

from conftest import copying_daemon, daemon, each_daemon, processes, start_daemon  # noqa: F401
