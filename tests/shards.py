"""A pytest plugin: --shards N runs the test files in N workers of xdist, each under isolate.sh."""

import pathlib
import shlex
import sys

import pytest

ISOLATE = pathlib.Path(__file__).with_name("isolate.sh")


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--shards", type=int, default=1,
                     help="run so many test files at once, each in a PID namespace of its own")


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> None:
    if is_worker(config):
        # The folder that it was given is in the controller's /tmp.
        config.option.basetemp = None
    elif config.option.shards > 1:
        python = shlex.join([str(ISOLATE), sys.executable])
        config.option.tx = [f"popen//python={python}"] * config.option.shards
        config.option.dist = "loadfile"
