"""Which tensor a variable gets, by the automatic rules and by the user's."""

import numpy as np
import pytest

import thaw
from tests.support.checkpoints import (
    assert_same_values,
    converted,
    graph_of,
    random,
    scoped,
    write_checkpoint,
)
from tests.support.fixtures import FORMATS
from tests.support.graphs import raises


@pytest.fixture
def convert(tmp_path):
    def run(stored, wanted, rules=(), initial=None):
        return converted(graph_of(wanted, initial), write_checkpoint(tmp_path / "c", stored), rules)

    return run


def dense(scope, inputs=3, seed=0):
    return scoped(scope, {"kernel": random(inputs, 2, seed=seed), "bias": random(2, seed=seed + 9)})


@pytest.mark.parametrize(
    "old, new",
    [
        ("fc/weights", "fc/kernel"),
        ("fc/biases", "fc/bias"),
        ("fc/kernel", "fc/W"),
        ("RNN/BasicRNNCell/Linear/Matrix", "rnn/basic_rnn_cell/kernel"),
        ("RNN/MultiRNNCell/Cell1/Linear/Bias", "rnn/multi_rnn_cell/cell_1/bias"),
        ("fc/kernel", "tower_0/model/fc/kernel"),
        ("a/rec/W", "a/rec/rnn/W"),
        ("model/v", "v"),
    ],
)
def test_a_spelling_or_an_added_scope_needs_no_rule(convert, old, new):
    values, warned = convert({old: random(3, 2)}, {new: random(3, 2)})
    assert_same_values(values, {new: random(3, 2)})
    assert warned == ""


def test_a_replaced_scope_is_matched_with_a_warning(convert):
    wanted = dense("new/a/fc") | dense("new/b/fc", seed=1)
    values, warned = convert(dense("old/a/fc") | dense("old/b/fc", seed=1), wanted)
    assert_same_values(values, wanted)
    assert warned == "assumed that the scope 'new' is the checkpoint's 'old'"


def test_a_bias_follows_the_kernel_that_its_shape_placed(convert):
    wanted = dense("x/fc", 5, seed=1) | dense("y/fc", 3)
    assert_same_values(convert(dense("p/fc", 3) | dense("q/fc", 5, seed=1), wanted)[0], wanted)


@pytest.mark.parametrize(
    "stored, wanted, message",
    [
        (dense("logits"), dense("output"), "shape alone is no match.*rename logits/bias output/b"),
        (dense("layer_1/fc"), dense("layer_2/fc"), "'layer_2/fc/kernel' .* is missing"),
        (dense("fw/fc"), dense("bw/fc"), "'bw/fc/kernel' .* is missing"),
        (dense("p/fc") | dense("q/fc"), dense("x/fc"), "ambiguous.*'p/fc/bias' or 'q/fc/bias'"),
        (dense("fc"), dense("x/fc") | dense("y/fc"), "ambiguous whether 'y/fc/kernel'"),
        (dense("fc", 4), dense("fc"), r"'fc/kernel' is float32\[3,2\] in the graph, but .*\[4,2\]"),
        (dense("fc", 4), dense("m/fc"), r"'fc/kernel' has a like name, but is float32\[4,2\]"),
        ({"w": random(2, dtype=np.float64)}, {"w": random(2)}, r"but float64\[2\]"),
        ({"w": random(2)}, {"w": random(2), "w/Adam": random(2)}, r"skip \*/Adam"),
    ],
)
def test_it_does_not_guess(convert, stored, wanted, message):
    with raises("INVALID_ARGUMENT", message):
        convert(stored, wanted)


def test_slots_follow_their_weight(convert):
    a, b, c = (random(2, seed=seed) for seed in range(3))
    wanted = {"m/fc/kernel": a, "train/m/fc/kernel/Adam": b, "train/m/fc/kernel/Adam_1": c}
    stored = {"fc/weights": a, "fc/weights/Adam": b, "fc/weights/Adam_1": c}
    assert_same_values(convert(stored, wanted)[0], wanted)


def test_a_keras_seed_that_the_checkpoint_lacks_starts_afresh(convert):
    seed = {"seed_generator_1/seed_generator_state": np.int64([7, 7])}
    assert_same_values(convert(dense("fc"), dense("fc") | seed, initial=7)[0], dense("fc") | seed)


def test_an_unused_weight_is_a_warning_and_the_state_of_training_is_not(convert):
    stored = {name: random(2) for name in ("w", "spare", "w/Adam", "beta1_power", "global_step")}
    assert convert(stored, {"w": random(2)})[1] == (
        "the graph has no use for the checkpoint's 'spare'"
    )


@pytest.mark.parametrize(
    "rules",
    [
        ["rename p1 x1", "rename p2/ x2/"],
        ["rename p* x*"],
        ["rename p*/kernel:0 x*/kernel:0\nrename p*/bias x*/bias  # Two lines."],
        ["rename p* other/x*"],  # The automatic rules then drop the scope.
    ],
)
def test_rename(convert, rules):
    wanted = dense("x1") | dense("x2", seed=1)
    assert_same_values(convert(dense("p1") | dense("p2", seed=1), wanted, rules)[0], wanted)


def test_rules_win_over_equal_names(convert):
    values, _ = convert(
        dense("a") | dense("b", seed=1), dense("a") | dense("b"), ["rename a b", "rename b a"]
    )
    assert_same_values(values, dense("b") | dense("a", seed=1))


def test_shared_tensors_become_separate_variables(tmp_path):
    table = random(4, 2)
    g = graph_of({"table": table, "decoder_1/table": table, "decoder_2/table": table})
    step = g.op("AssignAdd", g.variables["table"], table).node
    with g.session() as session:
        checkpoint = write_checkpoint(tmp_path / "c", {"table": table})
        session.restore(checkpoint, rules=["share table decoder_*/table"])
        session.run(step)
        values = session.run(g.variables)
    assert_same_values(values, dict.fromkeys(values, table) | {"table": 2 * table})


def test_a_skipped_variable_gets_its_initial_value(convert):
    stored = dense("body") | dense("head", 7) | dense("spare")
    values, warned = convert(stored, dense("body") | dense("head"), ["skip head spare"], initial=5)
    fresh = {name: np.full_like(value, 5) for name, value in dense("head").items()}
    assert_same_values(values, dense("body") | fresh)
    assert warned == ""


@pytest.mark.parametrize(
    "rule, code, message",
    [
        ("renam a b", "INVALID_ARGUMENT", "starts with one of rename, .* not 'renam'"),
        ("\nrename a", "INVALID_ARGUMENT", "line 2: write 'rename OLD NEW'"),
        ("rename a b*", "INVALID_ARGUMENT", "more stars"),
        ("share a* b", "INVALID_ARGUMENT", "cannot have a star"),
        ("forget_bias source 1,5", "INVALID_ARGUMENT", "not a number"),
        ("cudnn fc/bias lstm inputs=2 units=0", "INVALID_ARGUMENT", "must be positive"),
        ("cudnn fc/bias gru inputs=1 units=1", "INVALID_ARGUMENT", r"12 elements.*float32\[2\]"),
        ("rename fc/kernal x", "NOT_FOUND", "Did you mean 'fc/kernel'"),
        ("rename f x", "NOT_FOUND", "no such name or scope in the checkpoint"),
        ("share fc x", "NOT_FOUND", "no such name or scope in the graph"),
        ("skip x", "NOT_FOUND", "the graph or the checkpoint"),
        ("rename fc/* fc/bias", "INVALID_ARGUMENT", "both .* would become 'fc/bias'"),
        ("skip fc", "FAILED_PRECONDITION", "no value and no initialiser"),
    ],
)
def test_faulty_rules(convert, rule, code, message):
    with raises(code, message):
        convert(dense("fc"), dense("fc"), [rule])


@pytest.mark.parametrize("mark, newline", [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_a_file_of_rules(convert, tmp_path, mark, newline):
    lines = ["rename a/kernel b/kernel", "", "# Größe", "\trename  a/bias\tb/bias ", ""]
    (tmp_path / "rules").write_bytes((mark + newline.join(lines)).encode())
    assert_same_values(convert(dense("a"), dense("b"), tmp_path / "rules")[0], dense("b"))


def test_rules_that_are_neither_a_list_nor_a_text_file(convert, tmp_path):
    (tmp_path / "rules").write_bytes(b"PK\3\4")
    with raises("INVALID_ARGUMENT", "must be text; it is a zip archive"):
        convert(dense("a"), dense("b"), tmp_path / "rules")
    with raises("NOT_FOUND", "a list of them or a file's path"):
        convert(dense("a"), dense("b"), "rename a b")


def test_a_plain_restore_converts_nothing_and_names_the_command(tmp_path):
    with raises("NOT_FOUND", "thaw checkpoint convert"):
        graph_of(dense("m/fc")).session().restore(write_checkpoint(tmp_path / "c", dense("fc")))


@pytest.mark.parametrize("name", ["tf1", "tf2", "keras3_export", "keras3_save"])
def test_a_saved_model_takes_its_own_checkpoint(name, tmp_path):
    session = thaw.Session(thaw.load(FORMATS / name))
    session.save(tmp_path / "before")
    session.restore(FORMATS / name, rules=[])
    session.save(tmp_path / "after")
    before, after = (tmp_path / f"{each}.data-00000-of-00001" for each in ("before", "after"))
    assert before.read_bytes() == after.read_bytes()
