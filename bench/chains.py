"""Shows whether cost is linear: times each task on chains of two lengths, one ten times the other.

    python bench/chains.py [--nodes 20000] [--kinds tanh loops] [--tasks run doctor]

It prints the seconds in user mode for the longer chain, and their ratio to those of the shorter.
"""

import argparse
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage

import thaw

COMMAND = Path(thaw.__file__).parents[2] / "bin" / "thaw"


def varint(number: int) -> bytes:
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    payload = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(payload)) + payload


# Values of attributes.
FLOAT = field(6, 1)
FLOATS = field(1, field(6, 1))
SIZES = field(2, field(1, 1)) * 2
SHAPE = field(7, SIZES)
FUNCTION = field(10, field(1, "f"))


def node(name: str, op: str, *inputs: str, **attrs: bytes) -> bytes:
    entries = (field(5, field(1, key) + field(2, value)) for key, value in attrs.items())
    return b"".join([field(1, name), field(2, op), *(field(3, x) for x in inputs), *entries])


class Chain:
    """A binary GraphDef from `x`, a float32[1,1], to `y`. Each method adds a link after `last`."""

    def __init__(self) -> None:
        self.nodes = [node("x", "Placeholder", dtype=FLOAT, shape=SHAPE)]
        self.inlined = 0  # The nodes that the calls add.
        self.one = self.constant()
        self.zero = self.op("Sum", self.op("ZerosLike", "x"), self.constant(axes=True))
        self.false = self.op("Less", self.zero, self.zero)

    def add(self, op: str, *inputs: str, name: str = "", **attrs: bytes) -> str:
        name = name or f"n{len(self.nodes)}"
        self.nodes.append(node(name, op, *inputs, **attrs))
        return name

    def op(self, op: str, *inputs: str, name: str = "", **attrs: bytes) -> str:
        return self.add(op, *inputs, name=name, T=FLOAT, **attrs)

    def constant(self, axes: bool = False) -> str:
        dtype, sizes, content = (1, SIZES, struct.pack("f", 1))
        if axes:
            dtype, sizes, content = (3, field(2, field(1, 2)), struct.pack("2i", 0, 1))
        tensor = field(1, dtype) + field(2, sizes) + field(4, content)
        return self.add("Const", dtype=field(6, dtype), value=field(8, tensor))

    def tanh(self, last: str) -> str:
        return self.op("Tanh", last)

    def identity(self, last: str) -> str:
        return self.op("Identity", last)

    def shared(self, last: str) -> str:
        return self.op("AddV2", last, "x")

    def residual(self, last: str) -> str:
        return self.op("AddV2", last, self.op("Neg", last))

    def dense(self, last: str) -> str:
        product = self.op("MatMul", last, self.constant())
        return self.op("Relu", self.op("AddV2", product, self.constant()))

    def folded(self, last: str) -> str:
        self.one = self.op("Abs", self.one)
        return self.op("Mul", last, self.one)

    def controls(self, last: str) -> str:
        return self.op("Identity", last, "^" + self.add("NoOp", "^" + last, "^x"))

    def variables(self, last: str) -> str:
        name = self.add("VariableV2", dtype=FLOAT, shape=SHAPE)
        self.op("Assign", name, self.one, name=f"{name}/Assign")
        return self.op("Mul", last, self.op("Identity", name, name=f"{name}/read"))

    def calls(self, last: str) -> str:
        self.inlined += 8
        return self.add("PartitionedCall", last, Tin=FLOATS, Tout=FLOATS, f=FUNCTION)

    def ifs(self, last: str) -> str:
        self.inlined += 18
        return self.add(
            "If",
            self.false,
            last,
            then_branch=FUNCTION,
            else_branch=FUNCTION,
            Tcond=field(6, 10),
            Tin=FLOATS,
            Tout=FLOATS,
        )

    def conds(self, last: str) -> str:
        fork = self.op("Switch", last, self.op("Less", self.zero, self.zero))
        return self.op("Merge", self.tanh(fork), self.op("Neg", f"{fork}:1"), N=field(3, 2))

    def loops(self, last: str) -> str:
        frame = f"loop{len(self.nodes)}"
        enter = self.op("Enter", last, frame_name=field(2, frame))
        head = self.op("Merge", enter, f"{frame}/next", N=field(3, 2))
        test = self.add(
            "Enter", self.false, T=field(6, 10), frame_name=field(2, frame), is_constant=field(5, 1)
        )
        fork = self.op("Switch", head, self.add("LoopCond", test))
        self.op("NextIteration", self.tanh(f"{fork}:1"), name=f"{frame}/next")
        return self.op("Exit", fork)

    def encode(self, kind: str, nodes: int) -> bytes:
        last = "x"
        while len(self.nodes) + self.inlined < nodes:
            last = getattr(self, kind)(last)
        self.op("Identity", last, name="y")
        arguments = field(2, field(1, "a") + field(3, 1)) + field(3, field(1, "b") + field(3, 1))
        function = field(1, field(1, "f") + arguments) + field(3, node("t", "Tanh", "a", T=FLOAT))
        function += field(4, field(1, "b") + field(2, "t:y:0"))
        library = field(2, field(1, function))
        return b"".join(
            [*(field(1, each) for each in self.nodes), library, field(4, field(1, 2129))]
        )


KINDS = "tanh identity shared residual dense folded controls variables calls ifs conds loops"
FEED = "--feed=x=[[0.5]]"
COMMANDS = {
    "run": ["run", FEED, "--fetch=y"],
    "plain": ["run", FEED, "--fetch=y", "--no-optimize"],
    "gpu": ["run", FEED, "--fetch=y", "--gpus=sim:1"],
    "inspect": ["inspect"],
    "doctor": ["doctor"],
    "memory": ["memory", "--fetch=y"],
    "draw": ["draw", "--out=graph.html"],
    "export": ["export", "--fetch=y", "--out=frozen.pb"],
}


def differentiate(path: Path) -> None:
    graph = thaw.load(path)
    (gradient,) = graph.gradients("y:0", "x:0")
    session = thaw.Session(graph, threads=1, gpus="none")
    session.initialize()
    session.run(str(gradient), {"x": [[0.5]]})


CALLS: dict[str, Callable[[Path], object]] = {"load": thaw.load, "gradient": differentiate}


def seconds_of(task: str, path: Path) -> float:
    def spent() -> float:
        return getrusage(RUSAGE_SELF).ru_utime + getrusage(RUSAGE_CHILDREN).ru_utime

    before = spent()
    if task in CALLS:
        CALLS[task](path)
    else:
        name, *flags = COMMANDS[task]
        done = subprocess.run([COMMAND, name, path, *flags], cwd=path.parent, capture_output=True)
        if done.returncode != 0:
            sys.exit(f"{task} failed: {done.stderr.decode()[-1000:]}")
    return spent() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=20_000, help="of the shorter chain")
    parser.add_argument("--kinds", nargs="+", default=KINDS.split(), choices=KINDS.split())
    parser.add_argument("--tasks", nargs="+", default=[*CALLS, *COMMANDS])
    arguments = parser.parse_args()
    print(f"{'':10}", *(f"{task:>12}" for task in arguments.tasks))
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.pb"), Path(folder, "long.pb")
        for kind in arguments.kinds:
            short.write_bytes(Chain().encode(kind, arguments.nodes))
            long.write_bytes(Chain().encode(kind, 10 * arguments.nodes))
            print(f"{kind:10}", end="")
            for task in arguments.tasks:
                base, seconds = seconds_of(task, short), seconds_of(task, long)
                print(f" {seconds:6.2f} {seconds / base:4.0f}x", end="", flush=True)
            print()


if __name__ == "__main__":
    main()
