"""Made-up recordings of real binaries."""

import re

from recordings import Frame, Module, Recording
from viewing import tool


def build_id(path):
    return re.search(r"Build ID: (\w+)", tool("eu-readelf", "-n", path))[1]


def instructions(path, symbol):
    listing = tool("objdump", "--no-show-raw-insn", f"--disassemble={symbol}", path)
    return [int(address, 16) for address in re.findall(r"^ +(\w+):\t", listing, re.M)]


def sample_at(addresses, program, folder, name="shapes::total"):
    module = Module(str(program), build_id(program))
    recording = Recording()
    thread = recording.thread(101, "w")
    for address in addresses:
        recording.add(thread, [Frame(name, module=module, address=address)])
    return recording.save(folder / "lines.data")
