"""Drives headless Firefox as browsing.py drives Chromium. Debian has no geckodriver, so this
speaks Marionette, Firefox's own form of WebDriver: JSON behind its length, over a socket."""

import contextlib
import json
import os
import socket
import subprocess

from browsing import PATIENCE, Page
from profiling import wait_until

PREFERENCES = {
    "marionette.port": 0,
    # Nothing in the background may ask another host for anything.
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    # These only cost time.
    "browser.startup.page": 0,
    "browser.newtabpage.enabled": False,
    "browser.newtab.preload": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
}


class Marionette:
    """As much of Selenium's driver as Page needs."""

    def __init__(self, stream):
        self.stream = stream
        self._receive()
        self.call("NewSession")

    def _receive(self):
        length = b""
        while (digit := self.stream.read(1)) != b":":
            assert digit, "Firefox has ended"
            length += digit
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result

    def get(self, url):
        self.call("Navigate", url=url)

    def execute_script(self, script, *arguments):
        return self.call("ExecuteScript", script=script, args=arguments)["value"]

    def execute(self, command, parameters):
        assert command == "actions"
        self.call("PerformActions", **parameters)


class FirefoxPage(Page):
    def resize(self, width, height, scale=1):
        self.driver.call("SetWindowRect", width=width, height=height + 100)

    def complaints(self):
        return []


@contextlib.contextmanager
def open_firefox(folder):
    (folder / "user.js").write_text("".join(
        f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
    port = folder / "MarionetteActivePort"
    # With this variable, Firefox aborts rather than connect to another host.
    environment = {**os.environ, "HOME": str(folder), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1",
                   "MOZ_CRASHREPORTER_DISABLE": "1"}
    process = subprocess.Popen(
        ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", folder],
        env=environment)
    try:
        wait_until(lambda: process.poll() is not None or port.exists() and port.read_text(),
                   "Firefox listens")
        with socket.create_connection(("127.0.0.1", int(port.read_text())), PATIENCE) as connection:
            with connection.makefile("rwb") as stream:
                yield FirefoxPage(Marionette(stream))
    finally:
        process.kill()
        process.wait()
