"""Loops and conditionals, as TF1's tf.while_loop and tf.cond built them, and TF2's While."""

import itertools

_frames = itertools.count()


class Frame:
    """Inside a loop, `frame(x)` brings in a tensor or a constant from outside."""

    def __init__(self, g, outer):
        self.g = g
        self.outer = outer
        self.name = f"loop_{next(_frames)}"

    def __call__(self, value):
        if not isinstance(value, str):
            value = (self.outer or self.g.const)(value)
        return self.g.op("Enter", value, frame_name=self.name, is_constant=True)


def while_loop(g, condition, body, initial, outer=None):
    """`condition` and `body` take the Frame, and then the loop's variables."""
    frame = Frame(g, outer)
    heads = []
    for i, value in enumerate(initial):
        enter = g.op("Enter", value, frame_name=frame.name)
        heads.append(g.op("Merge", [enter, f"{frame.name}/next_{i}"], T=enter.dtype)[0])
    go = g.op("LoopCond", condition(frame, *heads))
    forks = [g.op("Switch", head, go) for head in heads]
    taken = [g.op("Identity", fork[1]) for fork in forks]
    for i, value in enumerate(body(frame, *taken)):
        g.op("NextIteration", value, name=f"{frame.name}/next_{i}", control=[taken[0]])
    return [g.op("Exit", fork[0]) for fork in forks]


def cond(g, predicate, if_true, if_false, x):
    """Each branch is a function of `x`."""
    pivots = [g.op("Identity", side) for side in g.op("Switch", predicate, predicate)]
    sides = g.op("Switch", x, g.op("Identity", predicate))
    other, taken = (g.op("Identity", side, control=[p]) for side, p in zip(sides, pivots))
    return g.op("Merge", [if_false(other), if_true(taken)])[0]


def functional_while(g, owner, name, inputs, body):
    """A While whose first two variables are a counter and its limit."""
    types = [x.dtype for x in inputs]
    with g.function(name + "_cond", types) as test:
        test.returns(test.op("Less", *test.inputs[:2]))
    with g.function(name + "_body", types) as f:
        f.returns(f.op("AddV2", f.inputs[0], 1), f.inputs[1], *body(f, f.inputs[0], *f.inputs[2:]))
    return owner.op("While", inputs, cond=test, body=f, name=name)
