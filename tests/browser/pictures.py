"""Drives the flame graph of export --svg."""

import time

from selenium.webdriver.common.keys import Keys


class Picture:
    def __init__(self, page, path):
        self.page = page
        page.driver.get(f"{path.as_uri()}?{time.monotonic_ns()}")

    def boxes(self, selector="g[data-box]"):
        """The name, place and label of each that is displayed."""
        return [box for box in self.page.run("""
            return [...document.querySelectorAll(arguments[0])].map(e => ({
                name: e.firstChild.textContent.replace(/ \\([^(]*$/, ''),
                ...e.querySelector('rect').getBoundingClientRect().toJSON(),
                fill: getComputedStyle(e.querySelector('rect')).fill,
                label: e.querySelector('text')?.textContent}))""", selector) if box["width"]]

    def box(self, name):
        return next(box for box in self.boxes() if box["name"] == name)

    def point(self, name):
        box = self.box(name)
        return round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)

    def click(self, name):
        self.page.click(self.point(name))

    def search(self, words):
        self.page.press("f", holding=Keys.CONTROL)
        self.page.press(words)
        return self.page.text("#matched")

    def marked(self):
        return [box["name"] for box in self.boxes() if box["fill"] == "rgb(238, 92, 238)"]
