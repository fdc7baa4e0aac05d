"""Reads the page of "export --html" without a browser: its elements, and the profile in it."""

import base64
import html.parser
import itertools
import json
import zlib

NODE_COLUMNS, SAMPLE_COLUMNS = 3, 7


def read_varints(data):
    value = shift = 0
    for byte in data:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value
            value = shift = 0


class ExportedPage(html.parser.HTMLParser):
    """`elements` are [tag, attributes, text], and `samples` (tid, time_us, stack, ns)."""

    def __init__(self, path):
        super().__init__()
        self.elements = []
        self.inside = None
        self.feed(path.read_text())
        self.tables = json.loads(self.part("profile-tables"))
        self.samples = list(self.read_samples())

    def handle_starttag(self, tag, attributes):
        self.inside = [tag, dict(attributes), ""]
        self.elements.append(self.inside)

    def handle_endtag(self, tag):
        self.inside = None

    def handle_data(self, text):
        if self.inside:
            self.inside[2] += text

    def part(self, name):
        text, = (text for _, attributes, text in self.elements if attributes.get("id") == name)
        return zlib.decompress(base64.b64decode(text, validate=True))

    def read_samples(self):
        numbers = read_varints(self.part("profile-columns"))
        threads = self.tables["threads"]
        parents, frames, _ = (list(itertools.islice(numbers, self.tables["nodes"]))
                              for _ in range(NODE_COLUMNS))
        steps, nodes, times, *_ = [list(itertools.islice(numbers, sum(
            thread["samples"] for thread in threads))) for _ in range(SAMPLE_COLUMNS)]
        assert (next(numbers, None) is None) == ("waits" not in self.tables or not steps)

        def stack(node):
            while node:
                yield self.tables["functions"][self.tables["frames"][frames[node]]["code"]]["name"]
                node -= parents[node]

        samples = zip(steps, nodes, times)
        for thread in threads:
            now = 0
            for step, node, ns in itertools.islice(samples, thread["samples"]):
                now += step
                yield thread["tid"], now, tuple(stack(node))[::-1], ns
