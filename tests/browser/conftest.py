import pathlib
import sys

import pytest

SYSTEM = pathlib.Path(__file__).resolve().parents[1] / "system"
sys.path += [str(SYSTEM), str(SYSTEM / "views")]
pytest.register_assert_rewrite("checks")

import profiles  # noqa: E402
from browsing import Page, start_browser  # noqa: E402


@pytest.fixture(scope="session")
def browser():
    driver = start_browser()
    yield driver
    driver.quit()


@pytest.fixture
def page(browser):
    """No test may leave an error in the console."""
    shown = Page(browser)
    shown.prefer("light")
    shown.hover((0, 0))
    yield shown
    assert shown.complaints() == []


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    return profiles.service(tmp_path_factory.mktemp("cpu") / "service.data")


@pytest.fixture(scope="session")
def convoy(tmp_path_factory):
    return profiles.convoy(tmp_path_factory.mktemp("wall") / "convoy.data")
