"""Samples of the ops on variables, containers, tables and checkpoints."""

from tests.kernels.samples.sample import HANDLES, Sample, Var, calls, type_attrs
from tests.support.graphs import schemas

ROW = [6, 8, 9]
X = [[1, 2], [4, 5]]
ANY = type_attrs("Identity")["T"]
RANGE = [0], [1], [1]
UPDATES = ["Add", "Sub", "Max", "Min", "Update"]


def _both_kinds(prefix, suffixes):
    return " ".join(f"{kind}{prefix}{end}" for kind in ("", "Resource") for end in suffixes)


def _old_variable(g):
    return [g.op("Assign", g.op("Variable", dtype=g.types["T"], shape=[3]), g.numbers(ROW))]


def _temporary_variable(g):
    ref = g.op("TemporaryVariable", dtype=g.types["T"], shape=[3], var_name="t")
    return [g.op("DestroyTemporaryVariable", g.op("Assign", ref, g.numbers(ROW)), var_name="t")]


def _shape_of_variable(g):
    handle = g.op("VarHandleOp", dtype="float32", shape=[2])
    assigned = g.op("AssignVariableOp", handle, [1.0, 2.0])
    return [g.op("VariableShape", handle, control=[assigned], **g.types)]


def _assignment(assign, variable):
    (sample,) = calls(assign, Var(ROW), [1, 2, 3])
    sample.ops.append(variable)
    return sample


VARIABLES = [
    _assignment("Assign", "VariableV2"),
    _assignment("AssignVariableOp", "VarHandleOp"),
    Sample(["Variable"], {"T": ANY}, _old_variable),
    Sample(["TemporaryVariable", "DestroyTemporaryVariable"], {"T": ANY}, _temporary_variable),
    Sample(["VariableShape"], type_attrs("VariableShape"), _shape_of_variable),
    *calls("ReadVariableOp IsVariableInitialized RefIdentity", Var(ROW)),
    *calls("AssignAdd AssignSub AssignAddVariableOp AssignSubVariableOp", Var(ROW), [1, 2, 3]),
    *calls("CountUpTo ResourceCountUpTo", Var(1), limit=3),
    *calls("ResourceGather ResourceGatherNd", Var(ROW), [[2], [1]]),
    *calls(_both_kinds("Scatter", [*UPDATES, "Mul", "Div"]), Var(ROW), [2, 0], [3, 2]),
    *calls(_both_kinds("ScatterNd", UPDATES), Var(ROW), [[2], [0]], [2, 2]),
    *calls(_both_kinds("StridedSliceAssign", [""]), Var(ROW), *RANGE, [1]),
]

# Other inputs of an optimizer are 1.
SETTINGS = {"beta1_power": 0, "beta2_power": 0, "beta1": 0, "beta2": 0, "rho": 0, "lr_power": 0}


def _optimizer(op):
    def value(arg):
        if arg["is_ref"] or arg["dtype"] == "resource":
            return Var([20, 30] if arg["name"] == "var" else [1, 4])
        return {"grad": [3, 2], "delta": [3, 2], "indices": [1, 0], **SETTINGS}.get(arg["name"], 1)

    (sample,) = calls(op, *map(value, schemas()[op]["inputs"]))
    return sample


OPTIMIZERS = [_optimizer(op) for op in schemas() if "Apply" in op]


def _lists(g):
    dtype = {"element_dtype": g.types["T"]}
    x, item, shape = g.numbers(X), g.numbers([6, 7]), g.numbers([2], "shape_type")
    scattered = g.op("TensorListScatter", x, [1, 0], shape)
    reserved = g.op("TensorListReserve", shape, 2, **dtype)
    lists = [
        g.op("TensorListPushBack", g.op("EmptyTensorList", shape, -1, **dtype), item),
        g.op("TensorListSetItem", reserved, 1, item),
        g.op("TensorListScatterIntoExistingList", reserved, x, [2, 0]),
        g.op("TensorListFromTensor", x, shape),
        g.op("TensorListScatterV2", x, [1, 0], shape, 3),
        g.op("TensorListSplit", g.numbers([1, 2, 3, 4]), shape, [2, 2]),
    ]
    return [
        *(g.op("TensorListStack", each, [2], **dtype) for each in lists),
        *g.op("TensorListConcat", scattered, **dtype),
        *g.op("TensorListConcatV2", scattered, shape, [], **dtype),
        *g.op("TensorListPopBack", scattered, [2], **dtype),
        g.op("TensorListGather", scattered, [1], [2], **dtype),
        g.op("TensorListGetItem", scattered, 1, [2], **dtype),
        g.op("TensorListElementShape", scattered, shape_type=shape.dtype),
    ]


def _tensor_arrays(version):
    writes = {"Write": lambda g: (0, g.numbers(X)), "Scatter": lambda g: ([0], g.numbers([X]))}
    writes["Split"] = lambda g: (g.numbers(X), [2])
    reads = {"Read": [0], "Gather": [[0]], "Concat": []}
    if not version:
        writes["Unpack"], reads["Pack"] = (lambda g: [g.numbers([X])]), []

    def build(g):
        dtype = {"dtype": g.types["T"]}
        for (write, inputs), (read, places) in zip(writes.items(), reads.items()):
            made = g.op("TensorArray" + version, 1, **dtype)
            handle, flow = made if version == "V3" else (made, 0.0)
            flow = g.op(f"TensorArray{write}{version}", handle, *inputs(g), flow)
            result = g.op(f"TensorArray{read}{version}", handle, *places, flow, **dtype)
            yield result[0] if read == "Concat" else result

    ops = [f"TensorArray{name}{version}" for name in ["", *writes, *reads]]
    return Sample(ops, {"T": ANY}, lambda g: list(build(g)))


def _stacks(version):
    ops = [f"Stack{name}{version}" for name in ("", "Push", "Pop")]

    def build(g):
        dtype = {"elem_type": g.types["T"]}
        handle = g.op(ops[0], *[-1] * bool(version), **dtype)
        return [g.op(ops[2], handle, control=[g.op(ops[1], handle, g.numbers(X))], **dtype)]

    return Sample(ops, {"T": ANY}, build)


def _optional(g):
    optional = g.op("OptionalFromValue", [g.numbers(X)])
    return g.op("OptionalGetValue", optional, output_types=[g.types["T"]], output_shapes=[[2, 2]])


LIST_OPS = [op for op in schemas() if "TensorList" in op and type_attrs(op)]
CONTAINERS = [
    Sample(LIST_OPS, {"T": ANY, "shape_type": ["int32", "int64"]}, _lists),
    Sample(["OptionalFromValue", "OptionalGetValue"], {"T": ANY}, _optional),
    *map(_tensor_arrays, ["", "V2", "V3"]),
    *map(_stacks, ["", "V2"]),
]


def _table(version, maker, write):
    """One entry is written, and then looked up."""
    names = [maker, write, "LookupTableFind", "LookupTableExport"]
    maker, write, find, export = (name + version for name in names)
    removals = ["LookupTableRemoveV2"] if version and "Mutable" in maker else []

    def build(g):
        table = g.op(maker, **g.types)
        values = g.numbers([5], "value_dtype")
        after = {"control": [g.op(write, table, g.numbers([1], "key_dtype"), values)]}
        keys = g.numbers([1, 2], "key_dtype")
        reads = [
            g.op(find, table, keys, g.numbers(4, "value_dtype"), **after),
            *g.op(export, table, Tkeys=keys.dtype, Tvalues=values.dtype, **after),
        ]
        return reads + [g.op(remove, table, keys, control=reads) for remove in removals]

    return Sample([maker, write, find, export, *removals], type_attrs(maker), build)


TABLES = [
    _table(version, maker, write)
    for version in ("", "V2")
    for maker, write in [
        ("HashTable", "InitializeTable"),
        ("MutableHashTable", "LookupTableImport"),
        ("MutableHashTableOfTensors", "LookupTableInsert"),
    ]
]


def _checkpoint(save, restore):
    def build(g):
        dtype = g.types["T"]
        path = bytes(g.folder / f"{save}_{dtype}")
        saved = g.op(save, path, [b"x"], *[[b""]] * (save != "Save"), [g.numbers(X)])
        if restore == "RestoreV2":
            return g.op(restore, path, [b"x"], [b""], dtypes=[dtype], control=[saved])
        return [g.op(restore, path, b"x", *[b""] * (save != "Save"), dt=dtype, control=[saved])]

    return Sample([save, restore], {"T": [dtype for dtype in ANY if dtype not in HANDLES]}, build)


CHECKPOINTS = [
    _checkpoint("Save", "Restore"),
    _checkpoint("SaveSlices", "RestoreSlice"),
    _checkpoint("SaveV2", "RestoreV2"),
]

SAMPLES = VARIABLES + OPTIMIZERS + CONTAINERS + TABLES + CHECKPOINTS
