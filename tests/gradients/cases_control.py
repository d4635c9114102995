"""Ops that pass tensors on, and control flow in both of its forms."""

import numpy as np

from tests.gradients.case import Case, normal
from tests.support.control_flow import cond, functional_while, while_loop

F64, I32 = np.float64, np.int32


def repeat(g, times, step, x, outer=None):
    """Applies `step(frame, i, x)` in a TF1 loop."""
    return while_loop(
        g,
        lambda frame, i, _: g.op("Less", i, frame(times)),
        lambda frame, i, x: [g.op("Add", i, frame(1)), step(frame, i, x)],
        [(outer or g.const)(0), x],
        outer,
    )[1]


def recurrence(times):
    """`w` is used in every iteration, and also after the loop."""

    def build(g, x, w):
        y = repeat(g, times, lambda frame, _, x: g.op("Tanh", g.op("Mul", x, frame(w))), x)
        return g.op("Mul", y, w)

    return build


def conditional(taken):
    def build(g, x, w):
        return cond(
            g, g.const(taken), lambda x: g.op("Mul", g.op("Sin", x), w), lambda x: g.op("Cos", x), x
        )

    return build


def loop_in_branch_in_loop(g, x, w):
    def step(frame, i, x):
        def inner(x):
            return repeat(g, i, lambda f, _, x: g.op("Sin", g.op("Mul", x, f(frame(w)))), x, frame)

        is_odd = g.op("Equal", g.op("FloorMod", i, frame(2)), frame(1))
        return cond(g, is_odd, inner, lambda x: g.op("Cos", x), x)

    return repeat(g, 5, step, x)


def loop_that_grows(g, x):
    return repeat(g, 3, lambda frame, _, x: g.op("ConcatV2", [x, g.op("Sin", x)], frame(0)), x)


def unrelated_arms(g, x):
    """Both arms have a value. The one that is not used needs zeros of its own shape."""
    arms = [g.op("Reshape", g.op(op, g.op("Switch", x, True)[1]), [-1]) for op in ("Sin", "Cos")]
    return g.op("Merge", arms)[0]


def if_in_nested_whiles(g, x, w):
    with g.function("scale", [F64, F64]) as scale:
        scale.returns(scale.op("Tanh", scale.op("Mul", *scale.inputs)))
    with g.function("wave", [F64, F64]) as wave:
        wave.returns(wave.op("Sin", wave.inputs[0]))

    def inner(f, j, x, w):
        return [*f.op("If", j, [x, w], then_branch=scale, else_branch=wave), w]

    def outer(f, i, x, w):
        return functional_while(g, f, "inner", [f.const(0), i, x, w], inner)[2:]

    return functional_while(g, g, "outer", [g.const(0), g.const(4), x, w], outer)[2]


def swapping_while(g, a, b):
    def body(f, _, a, b):
        return [f.op("Sin", b), a]

    return functional_while(g, g, "loop", [g.const(0), g.const(3), a, b], body)[2]


CASES = [
    *(Case(op, normal(3)) for op in ("Identity", "Snapshot", "GuaranteeConst", "RefIdentity")),
    Case("IdentityN", [normal(3), normal(2)]),
    Case("PlaceholderWithDefault", normal(3), shape=[3]),
    *(Case.of_graph(["Enter"], recurrence(n), normal(3), normal(3)) for n in (0, 1, 4)),
    *(
        Case.of_graph(["Switch"], conditional(p), normal(3), normal(3), twice=True)
        for p in (True, False)
    ),
    Case.of_graph(["Enter", "Switch"], loop_in_branch_in_loop, normal(3), normal(3)),
    Case.of_graph(["Enter"], loop_that_grows, normal(2)),
    Case.of_graph(["Merge"], unrelated_arms, normal(2)),
    Case.of_graph(["While", "If"], if_in_nested_whiles, normal(3), normal(3)),
    Case.of_graph(["While"], swapping_while, normal(3), normal(3)),
]
