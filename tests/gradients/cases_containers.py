"""Lists, TensorArrays, optionals and variables, and the internal ops on their gradients."""

import numpy as np

from tests.gradients.case import Case, as_variable, normal
from tests.support.control_flow import functional_while, while_loop

F64 = np.float64
ITEM = {"element_dtype": F64}
LENGTHS = np.int64([1, 0, 3])


def as_list(g, x):
    return g.op("TensorListFromTensor", x, -1)


def stack(g, items, shape=-1):
    return g.op("TensorListStack", items, shape, **ITEM)


def get_and_overwrite(g, x, y):
    items = as_list(g, x)
    old = g.op("TensorListGetItem", items, 1, -1, **ITEM)
    return old, stack(g, g.op("TensorListSetItem", items, 1, y))


def pop_then_push(g, x, y):
    rest, top = g.op("TensorListPopBack", as_list(g, x), -1, **ITEM)
    return top, stack(g, g.op("TensorListPushBack", rest, y))


def pop_then_grow(g, x):
    rest, top = g.op("TensorListPopBack", as_list(g, x), -1, **ITEM)
    return top, stack(g, g.op("TensorListResize", rest, 4))


def shrink_then_grow(g, x):
    return stack(g, g.op("TensorListResize", g.op("TensorListResize", as_list(g, x), 1), 4))


def scatter_and_gather(op, *size):
    def build(g, x, y):
        items = g.op(op, x, [3, 0, 1], -1, *size)
        items = g.op("TensorListScatterIntoExistingList", items, y, [1, 4])
        return g.op("TensorListGather", items, [1, 3, 3, 2, 4], -1, **ITEM)

    return build


def split_and_concat(op, *more):
    def build(g, x, y):
        items = g.op("TensorListSetItem", g.op("TensorListSplit", x, -1, LENGTHS), 0, y)
        return g.op(op, items, *more, **ITEM)[0]

    return build


def list_of_lists(g, x, y):
    outer = g.op("EmptyTensorList", -1, -1, element_dtype="variant")
    for rows in (x, y):
        outer = g.op("TensorListPushBack", outer, as_list(g, rows))
    outer, last = g.op("TensorListPopBack", outer, -1, element_dtype="variant")
    first = g.op("TensorListGetItem", outer, 0, -1, element_dtype="variant")
    return stack(g, g.op("AddN", [first, last, g.op("ZerosLike", last)]))


def scan_over_list(g, x, w):
    def body(f, i, inputs, outputs, state):
        state = f.op("Sin", f.op("Mul", state, f.op("TensorListGetItem", inputs, i, -1, **ITEM)))
        return [inputs, f.op("TensorListPushBack", outputs, state), state]

    initial = [g.const(0), g.const(3), as_list(g, x), g.op("EmptyTensorList", -1, -1, **ITEM), w]
    return stack(g, functional_while(g, g, "scan", initial, body)[3])


def optional(g, x, y):
    held = g.op("OptionalFromValue", [x, g.const(1), y])
    return g.op(
        "OptionalGetValue", held, output_types=[F64, np.int32, F64], output_shapes=[None] * 3
    )


def new_array(g, version, size):
    made = g.op(f"TensorArray{version}", size, dtype=F64, clear_after_read=False)
    return made if version == "V3" else (made, g.const(0.0))


def array_cases(version):
    def names(*ops):
        return [f"TensorArray{op}{version}" for op in ops]

    write, scatter, read, gather = names("Write", "Scatter", "Read", "Gather")
    split, concat = names("Split", "Concat")

    def by_index(g, x, y):
        array, flow = new_array(g, version, 4)
        flow = g.op(write, array, 1, y, g.op(scatter, array, [3, 0, 2], x, flow))
        return g.op(read, array, 3, flow, dtype=F64), g.op(
            gather, array, [1, 3, 1], flow, dtype=F64
        )

    def in_pieces(g, x):
        array, flow = new_array(g, version, 3)
        flow = g.op(split, array, x, LENGTHS, flow)
        return g.op(concat, array, flow, dtype=F64)[0], g.op(read, array, 2, flow, dtype=F64)

    yield Case.of_graph([write, scatter, read, gather], by_index, normal(3, 2), normal(2))
    yield Case.of_graph([split, concat], in_pieces, normal(4, 2))


def unpack_and_pack(g, x):
    array, flow = new_array(g, "", 3)
    return g.op("TensorArrayPack", array, g.op("TensorArrayUnpack", array, x, flow), dtype=F64)


def array_read_in_the_loop_that_fills_it(g, x):
    array, flow = new_array(g, "V3", 4)

    def step(frame, i, flow):
        following = g.op("Add", i, frame(1))
        value = g.op("Sin", g.op("TensorArrayReadV3", frame(array), i, flow, dtype=F64))
        return [following, g.op("TensorArrayWriteV3", frame(array), following, value, flow)]

    initial = [g.const(0), g.op("TensorArrayWriteV3", array, 0, x, flow)]
    _, flow = while_loop(g, lambda frame, i, _: g.op("Less", i, frame(3)), step, initial)
    return g.op("TensorArrayGatherV3", array, [0, 2, 3], flow, dtype=F64)


def nonlinear(ops, build, *inputs):
    """Has a second derivative, which runs through the internal ops among `ops`."""

    def squares(g, *arguments):
        outputs = build(g, *arguments)
        return [g.op("Square", y) for y in ([outputs] if isinstance(outputs, str) else outputs)]

    return Case.of_graph(ops, squares, *inputs, twice=True)


def from_variable(op, indices, **attrs):
    return lambda g, x: g.op(op, as_variable(g, x), indices, dtype=F64, **attrs)


CASES = [
    nonlinear(
        ["TensorListGetItem", "TensorListSetItem", "_Item", "_TakeItem"],
        get_and_overwrite,
        normal(3, 2),
        normal(2),
    ),
    nonlinear(["TensorListPopBack", "TensorListPushBack"], pop_then_push, normal(3, 2), normal(2)),
    nonlinear(["TensorListFromTensor", "TensorListStack"], pop_then_grow, normal(3, 2)),
    nonlinear(["TensorListResize", "_TruncateItems"], shrink_then_grow, normal(3, 2)),
    *(
        nonlinear(
            [op, "TensorListScatterIntoExistingList", "TensorListGather", "_Items", "_TakeItems"],
            scatter_and_gather(op, *size),
            normal(3, 2),
            normal(2, 2),
        )
        for op, *size in [("TensorListScatter",), ("TensorListScatterV2", 6)]
    ),
    *(
        nonlinear(
            [op, "TensorListSplit", "_Pieces", "_TakePieces"],
            split_and_concat(op, *more),
            normal(4, 2),
            normal(2, 2),
        )
        for op, *more in [("TensorListConcat",), ("TensorListConcatV2", -1, [])]
    ),
    Case.of_graph(["TensorListPushBack"], list_of_lists, normal(3, 2), normal(3, 2)),
    Case.of_graph(["TensorListPushBack"], scan_over_list, normal(3, 2), normal(2)),
    Case.of_graph(["OptionalFromValue", "OptionalGetValue"], optional, normal(2), normal(3)),
    *(case for version in ("", "V2", "V3") for case in array_cases(version)),
    Case.of_graph(["TensorArrayUnpack", "TensorArrayPack"], unpack_and_pack, normal(3, 2)),
    Case.of_graph(["TensorArrayWriteV3"], array_read_in_the_loop_that_fills_it, normal(2)),
    nonlinear(
        ["ResourceGather", "_Rows", "_DenseRows"],
        from_variable("ResourceGather", [[3, 0], [3, 1]]),
        normal(5, 2),
    ),
    Case.of_graph(
        ["ResourceGather"],
        from_variable("ResourceGather", np.int64([[[2, 2], [0, 1]]] * 3), batch_dims=2),
        normal(3, 2, 4, 2),
    ),
    Case.of_graph(
        ["ResourceGatherNd"],
        from_variable("ResourceGatherNd", np.int64([[1, 0], [2, 1], [1, 0]])),
        normal(3, 2, 2),
    ),
    Case("_SumTo", normal(2, 3, 4), [3, 1]),
]
