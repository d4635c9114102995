"""Data, validation, checkpoints and resuming, through thaw.train."""

import signal
import struct

import numpy as np
import pytest

import thaw
from tests.support.graphs import GraphBuilder, raises
from tests.support.training import (
    START,
    add_variable,
    regression,
    regression_data,
    regression_loss,
    same_bits,
    weights_of,
)

DATA = regression_data()


def train(data=DATA, g=None, **options):
    return thaw.train((g or regression()).graph(), data, **{"loss": "loss", **options})


def loss_on(rows, scale=1):
    return pytest.approx(scale * regression_loss(START, DATA["x"][rows], DATA["y"][rows])[0])


def saved_steps(folder):
    return sorted(int(file.stem.split("-")[1]) for file in folder.glob("step-*.index"))


def restored(g, path):
    session = g.session()
    session.restore(path)
    return weights_of(session)


def test_one_file_is_cut_and_repeats(tmp_path):
    np.savez(tmp_path / "data.npz", **{"x:0": DATA["x"].astype(float), "y": DATA["y"], "scale": 2})
    result = train(tmp_path / "data.npz", batch_size=4, steps=4, learning_rate=0)
    assert result.losses == [loss_on(slice(first, first + 4), 2) for first in (0, 4, 8, 0)]
    assert train(batch_size=4).steps == 3
    assert train().losses == [loss_on(slice(None))]


def test_a_fixed_batch_size_leaves_out_the_last_rows():
    result = train(g=regression(rows=4), batch_size=4, steps=3, learning_rate=0)
    assert result.losses == [loss_on(slice(first, first + 4)) for first in (0, 4, 0)]


def test_a_folder_is_taken_in_name_order(tmp_path):
    parts = {"a": slice(0, 5), "b": slice(5, 6), "c": slice(6, 10)}
    for name in "cab":
        np.savez(tmp_path / name, **{key: array[parts[name]] for key, array in DATA.items()})
    (tmp_path / "notes.txt").write_text("not a batch")
    assert train(tmp_path, steps=7, learning_rate=0).losses == [
        loss_on(parts[n]) for n in "abcabca"
    ]


def test_strings_are_cut_too():
    g = GraphBuilder()
    numbers = g.op("StringToNumber", g.placeholder("text", "string"))
    g.op("Mul", numbers, add_variable(g, "w", np.float32(1))[1], name="loss")
    assert train({"text": ["1", "2", "4"]}, g, batch_size=2, learning_rate=0).losses == [3, 4]


def test_validation_is_a_mean_over_rows():
    other = regression_data(rows=7, seed=1)
    result = train(batch_size=4, steps=7, validation_data=other)
    assert list(result.validation_losses) == [3, 6, 7]
    expected = regression_loss(weights_of(result.session), **other)[0]
    assert result.validation_losses[7] == pytest.approx(expected)
    assert list(train(steps=4, validation_data=other, validate_every=2).validation_losses) == [2, 4]


@pytest.mark.parametrize("kind", ["reference", "resource", "constant"])
@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "adam", "nadam"])
def test_resuming_is_exact(optimizer, kind, tmp_path):
    g = regression(kind, noisy=True)
    options = {"g": g, "optimizer": optimizer, "batch_size": 4, "unfreeze": True}
    # Unseeded noise differs between runs, but not between those that resume one checkpoint.
    train(steps=1, checkpoint_dir=tmp_path / "whole", **options)
    (tmp_path / "parts").mkdir()
    for file in (tmp_path / "whole").glob("step-1.*"):
        (tmp_path / "parts" / file.name).write_bytes(file.read_bytes())

    whole = train(steps=9, checkpoint_dir=tmp_path / "whole", **options)
    parts = [
        train(steps=steps, checkpoint_dir=tmp_path / "parts", validation_data=DATA, **options)
        for steps in (2, 7, 7, 9)
    ]
    assert [loss for part in parts for loss in part.losses] == whole.losses
    assert same_bits(weights_of(parts[-1].session), weights_of(whole.session))


def test_a_variable_without_a_value_does_not_stop_resuming(tmp_path):
    g = regression()
    g.op("VariableV2", dtype=np.float32, shape=(), name="unset")
    train(g=g, checkpoint_dir=tmp_path)
    assert len(train(g=g, steps=3, checkpoint_dir=tmp_path).losses) == 2


def test_the_last_checkpoints_are_kept(tmp_path):
    result = train(steps=11, save_every=2, checkpoint_dir=tmp_path)
    assert saved_steps(tmp_path) == [8, 10, 11]
    assert result.checkpoint == tmp_path / "step-11"
    assert same_bits(restored(regression(), tmp_path), weights_of(result.session))
    train(steps=12, keep=1, checkpoint_dir=tmp_path)
    assert {file.stem for file in tmp_path.glob("step-*")} == {"step-12"}


def test_a_starting_checkpoint_gives_only_weights(tmp_path):
    first = train(steps=3, checkpoint_dir=tmp_path / "first")
    second = train(optimizer="momentum", steps=1, checkpoint=tmp_path / "first")
    assert second.losses == [pytest.approx(regression_loss(weights_of(first.session), **DATA)[0])]
    with raises("FAILED_PRECONDITION", "cannot resume.*did not train 'w' with this optimiser"):
        train(optimizer="momentum", steps=5, checkpoint_dir=tmp_path / "first")


def test_a_nan_loss_saves_nothing(tmp_path):
    batches = [DATA, DATA, DATA, {**DATA, "scale": np.nan}]
    with raises(
        "INVALID_ARGUMENT", r"step 4 \(batch 3\): the loss is NaN.*last checkpoint.*step-2"
    ):
        train(batches, save_every=2, checkpoint_dir=tmp_path)
    assert saved_steps(tmp_path) == [2]


def test_spoilt_weights_are_not_saved_while_the_loss_is_finite(tmp_path):
    g = GraphBuilder()
    add_variable(g, "mask", np.float32(-np.inf))
    product = g.op("Mul", add_variable(g, "w", np.float32(1))[1], g.placeholder("x", np.float32))
    g.op("Sqrt", product, name="loss")
    with raises("INVALID_ARGUMENT", "by step 2, 'w' holds NaN"):
        train([{"x": 1}, {"x": 0}], g, save_every=1, checkpoint_dir=tmp_path)
    assert saved_steps(tmp_path) == [1]


def test_a_damaged_batch_is_named_and_the_work_so_far_is_saved(tmp_path):
    np.savez(tmp_path / "a", **DATA)
    (tmp_path / "b.npz").write_bytes((tmp_path / "a.npz").read_bytes()[:100])
    with raises("DATA_LOSS", "b.npz"):
        train(tmp_path, checkpoint_dir=tmp_path / "run")
    assert saved_steps(tmp_path / "run") == [1]


def test_an_interrupt_saves_first(tmp_path):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    with pytest.raises(KeyboardInterrupt):
        train(steps=10**12, checkpoint_dir=tmp_path, progress=False)
    signal.signal(signal.SIGALRM, previous)
    (steps,) = saved_steps(tmp_path)
    assert same_bits(restored(regression(), tmp_path), weights_of(train(steps=steps).session))


def test_the_log_has_each_loss(tmp_path):
    result = train(steps=3, validation_data=DATA, validate_every=3, checkpoint_dir=tmp_path)
    (log,) = tmp_path.glob("events.out.tfevents.*")
    rest, records = log.read_bytes(), []
    while rest:
        (size,) = struct.unpack_from("<Q", rest)
        records.append(rest[12 : 12 + size])
        rest = rest[16 + size :]
    assert records[0].endswith(b"brain.Event:2")
    scalars = [(b"loss", loss) for loss in result.losses]
    scalars.append((b"validation_loss", result.validation_losses[3]))
    for record, (tag, value) in zip(records[2:], scalars, strict=True):
        assert record.endswith(tag + b"\x15" + struct.pack("<f", value))


def test_progress_goes_to_standard_error(capsys):
    train(steps=2)
    assert "step 2/2  loss" in capsys.readouterr().err
    train(steps=2, progress=False)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": None}, "name a loss"),
        ({"train_op": "loss", "learning_rate": 1}, "its own optimiser"),
        ({"optimizer": "adamw"}, "choose from adam, nadam, momentum, sgd"),
        ({"learning_rate": np.nan}, "learning rate cannot be"),
        ({"batch_size": 0}, "must be positive"),
        ({"steps": "many"}, "steps must be an int"),
        ({"save_every": 2}, "needs a folder"),
        ({"data": None}, "number of steps"),
        ({"data": []}, "no batch"),
        ({"data": iter([DATA])}, "not this list_iterator"),
        ({"data": {"x": DATA["x"], "y": DATA["y"][:3]}, "batch_size": 2}, "10 rows, but 'y' has 3"),
        ({"data": {"x": DATA["x"][:0]}, "batch_size": 2}, "no rows"),
        ({"data": {"x": DATA["x"]}}, "step 1.*missing feed 'y:0'"),
        ({"data": {**DATA, "x": DATA["y"]}}, r"step 1.*cannot feed float32\[10,2\] to 'x:0'"),
        ({"validation_data": {"x": DATA["x"]}}, "validation data: missing feed 'y:0'"),
    ],
)
def test_refusals(options, message):
    with raises("INVALID_ARGUMENT", message):
        train(**options)
