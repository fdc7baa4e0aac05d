"""Drives the page of "export --html" in headless Chromium, as a user would: it clicks, drags and
types, and reads only what the page shows."""

import os
import shutil
import time

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains

PATIENCE = 120
WIDTH, HEIGHT = 1200, 760
BOX_HEIGHT = 18
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--disable-smooth-scrolling",
         "--host-resolver-rules=MAP * ~NOTFOUND",
         # These only cost time, at the start and for each page.
         "--disable-extensions", "--disable-features=BackForwardCache,RenderDocument,"
         "SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI"]


def start_browser(*flags):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    options.add_experimental_option("perfLoggingPrefs", {"enablePage": False})
    for flag in [*FLAGS, *flags] + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    driver.set_script_timeout(PATIENCE)
    return driver


class Page:
    def __init__(self, driver):
        self.driver = driver
        self.resize(WIDTH, HEIGHT)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def resize(self, width, height, scale=1):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": scale, "mobile": False})

    def prefer(self, scheme):
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"gave up waiting; {self.complaints()}"
            time.sleep(0.01)

    def open(self, path, fragment=""):
        """Always loads it anew: the query keeps a change of fragment from passing for a load."""
        self.driver.get(f"{path.as_uri()}?{time.monotonic_ns()}#{fragment}")
        self.wait_until(lambda: not self.text("#status").startswith("Opening"))
        return self

    def complaints(self):
        """Errors since the last call, among them all that the content security policy refused."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]

    @property
    def fragment(self):
        return self.run("return location.hash.slice(1)")

    def each(self, selector, expression):
        """A JavaScript expression of `e`, for each element that is displayed."""
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        f".filter(e => e.checkVisibility()).map(e => {expression})", selector)

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        return "".join(self.texts(selector))

    def figures(self, selector):
        """The exact values behind the rounded figures there."""
        return self.each(f"{selector} data", "Number(e.value)")

    def table(self):
        """From each function's name to its figures, by the key of their column."""
        return dict(self.each("#function-rows tr", """[e.querySelector('.name').textContent,
            Object.fromEntries([...e.querySelectorAll('data')].map(
                data => [data.parentNode.classList[0], Number(data.value)]))]"""))

    def order(self):
        return self.texts("#function-rows .name")

    def lanes(self):
        return self.texts("#lanes .name")

    def box(self, selector, name=None, part=None):
        """Where an element is: the first, or the one with this name in it; or a part of that."""
        return self.run("""
            const [selector, name, part] = arguments;
            const e = [...document.querySelectorAll(selector)].find(e => name === null ||
                (e.querySelector('.name') ?? e).textContent === name);
            return (part ? e.querySelector(part) : e).getBoundingClientRect()""",
                        selector, name, part)

    def at(self, selector, name=None, part=None, across=0.5):
        box = self.box(selector, name, part)
        return round(box["x"] + across * box["width"]), round(box["y"] + box["height"] / 2)

    def on_lane(self, name, across):
        return self.at(".row", name, "canvas", across)

    def on_graph(self, depth, across, side="a"):
        box = self.box(f"#graph-{side} .extent")
        return round(box["x"] + across * box["width"]), round(box["y"] + (depth + 0.5) * BOX_HEIGHT)

    def _from(self, point):
        actions = ActionChains(self.driver, duration=0)
        return self._move(actions, point)

    def _move(self, actions, point):
        actions.w3c_actions.pointer_action.move_to_location(*point)
        actions.w3c_actions.key_action.pause()
        return actions

    def click(self, point, holding=None):
        actions = self._from(self.at(point) if isinstance(point, str) else point)
        if holding:
            actions.key_down(holding).click().key_up(holding).perform()
        else:
            actions.click().perform()

    def click_lane(self, name, holding=None, part=".name"):
        self.click(self.at(".row", name, part), holding)

    def drag(self, start, end):
        self._move(self._from(start).click_and_hold(), end).release().perform()

    def hover(self, point):
        self._from(point).perform()
        return self.tooltip()

    def tooltip(self):
        return self.texts("#tooltip > *")

    def press(self, *keys, holding=None):
        actions = ActionChains(self.driver, duration=0)
        if holding:
            actions.key_down(holding).send_keys(*keys).key_up(holding).perform()
        else:
            actions.send_keys(*keys).perform()

    def scroll_to_end(self, selector):
        self.run("document.querySelector(arguments[0]).scrollTop = 1e9", selector)

    def color(self, point):
        """The red, green, blue and alpha of the canvas there."""
        return tuple(self.run("""
            const [x, y] = arguments, canvas = document.elementFromPoint(x, y);
            const {left, top} = canvas.getBoundingClientRect();
            return [...canvas.getContext('2d').getImageData(x - left, y - top, 1, 1).data]""",
                              *point))
