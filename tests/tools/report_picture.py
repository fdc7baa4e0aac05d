"""report_picture.py FILE: records a lock convoy, and saves the README's picture of its page."""

import pathlib
import sys
import tempfile

TESTS = pathlib.Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "system"), str(TESTS / "browser")]

from browsing import Page, start_browser  # noqa: E402
from profiling import Daemon, ctl, workload  # noqa: E402


def record(folder: pathlib.Path) -> pathlib.Path:
    daemon = Daemon(folder)
    try:
        # Other work on the machine would show as waits for a CPU.
        server = daemon.processes.start_ready("chrt", "--fifo", 1, workload("contention"), "convoy")
        recording = daemon.start_recording("--wall", "--pid", server.pid, rate=1999, duration=1)
        ctl("export", "--html", "-i", recording.finish().path, "-o", folder / "report.html")
    finally:
        daemon.stop()
    return folder / "report.html"


def main(picture: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = record(pathlib.Path(folder))
        with start_browser() as driver:
            page = Page(driver)
            page.resize(1400, 800)
            page.prefer("light")
            page.open(path).click_lane("worker-*")
            page.click(".cause")
            assert "ran rebuild_index" in page.text("#link") and not page.complaints()
            driver.save_screenshot(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
