"""The call depth and the stack of each program in a BPF object, as the verifier adds them up."""

import dataclasses
import re
import struct
import subprocess
from pathlib import Path
from typing import Callable, NamedTuple

CALL, LOAD_64, MOVE, ADD = 0x85, 0x18, 0xbf, 0x07
LDX, ST, STX = 1, 2, 3
FRAME_POINTER = 10
PSEUDO_CALL = 1
# Linux 6.1 rounds each frame up to this, and later kernels to no more.
FRAME_ALIGNMENT = 32


@dataclasses.dataclass
class Instruction:
    index: int
    opcode: int
    destination: int
    source: int
    offset: int
    immediate: int
    symbol: str | None = None


class Function(NamedTuple):
    section: str
    start: int
    code: list[Instruction]


def disassemble(path: Path) -> dict[str, Function]:
    def objdump(*options: str) -> str:
        return subprocess.check_output(["llvm-objdump", *options, path], text=True)

    functions = {name: Function(section, int(address, 16) // 8, []) for address, section, name in
                 re.findall(r"^(\w+) .* F (\S+)\s.* (\S+)$", objdump("--syms"), re.M)}
    code: list[Instruction] = []
    for line in objdump("--disassemble", "--reloc").splitlines():
        if (match := re.fullmatch(r"\w+ <(\S+)>:", line)) and match[1] in functions:
            code = functions[match[1]].code
        elif match := re.match(r" *(\d+):\t((?:\w\w ?){8})", line):
            opcode, registers, offset, immediate = struct.unpack("<BBhi", bytes.fromhex(match[2]))
            code.append(Instruction(int(match[1]), opcode, registers & 15, registers >> 4, offset,
                                    immediate))
        elif match := re.search(r"R_BPF_\w+\s+(\S+)", line):
            code[-1].symbol = match[1]
    return functions


def frame_bytes(function: Function) -> int:
    """The lowest offset from the frame pointer that is accessed, or whose address is taken."""
    lowest, copies = -1, set()
    for each in function.code:
        base = {LDX: each.source, ST: each.destination, STX: each.destination}.get(each.opcode & 7)
        if base == FRAME_POINTER:
            lowest = min(lowest, each.offset)
        elif each.opcode == MOVE and each.source == FRAME_POINTER:
            copies.add(each.destination)
        elif each.opcode == ADD and each.destination in copies:
            copies.remove(each.destination)
            lowest = min(lowest, each.immediate)
    return -(lowest // FRAME_ALIGNMENT) * FRAME_ALIGNMENT


class CallGraph:
    """Counts code that the verifier finds dead too, so its figures are upper bounds."""

    def __init__(self, path: Path) -> None:
        self.functions = disassemble(path)
        self.programs = [name for name, each in self.functions.items() if each.section != ".text"]
        self._names = {(each.section, each.start): name for name, each in self.functions.items()}

    def callees(self, name: str) -> set[str]:
        """With the callbacks of bpf_loop() and the like, which take a frame as a call does."""
        found = set()
        for each in self.functions[name].code:
            is_call = each.opcode == CALL and each.source == PSEUDO_CALL
            if each.symbol in self.functions:
                found.add(each.symbol)
            elif is_call and each.symbol in (".text", None):
                origin = 0 if each.symbol else each.index
                found.add(self._names[".text", origin + each.immediate + 1])
            elif each.opcode == LOAD_64 and each.symbol == ".text":
                found.add(self._names[".text", each.immediate // 8])
        return found

    def costliest(self, name: str, cost: Callable[[Function], int]) -> tuple[int, list[str]]:
        """The chain of calls from a function with the highest sum of `cost`, and that sum."""
        below, chain = max((self.costliest(callee, cost) for callee in self.callees(name)),
                           default=(0, []))
        return below + cost(self.functions[name]), [name, *chain]

    def call_depth(self, program: str) -> tuple[int, list[str]]:
        return self.costliest(program, lambda function: 1)

    def stack_bytes(self, program: str) -> tuple[int, list[str]]:
        return self.costliest(program, frame_bytes)
