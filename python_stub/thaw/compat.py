"""Stands in for tf.compat.v1.Session, in a program that builds its graph with TensorFlow.

    with thaw.compat.Session() as session:
        session.run(tf.global_variables_initializer())

The classes derive from TensorFlow's, whose Python code still takes fetches and feeds apart and
puts results together. They replace all that would reach TensorFlow's runtime.
"""

import contextlib
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

try:
    import tensorflow as tf
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "thaw.compat runs graphs that TensorFlow builds, and so needs TensorFlow. "
        "To run a graph's file without it, use thaw.load and thaw.Session.",
        name=error.name,
    ) from error
from tensorflow.python.client import session as tf_session
from tensorflow.python.training import session_manager

from thaw import _native
from thaw._tensorflow_bridge import from_thaw, mirror_of, to_op_error, to_thaw
from thaw._types import Error

__all__ = ["InteractiveSession", "Session", "installed"]

_HOST_MEMORY_LIMIT = 256 << 20  # What TensorFlow reports for any CPU.


def _unimplemented(message: str) -> Any:
    return tf.errors.UnimplementedError(None, None, f"thaw.compat: {message}")


def _seconds(milliseconds: int) -> float | None:
    return milliseconds / 1000 if milliseconds > 0 else None


def _check_arguments(target: Any, graph: Any, config: Any) -> None:
    for name, value, kind, wanted in (
        ("target", target, str | bytes, "a string"),
        ("graph", graph, tf.Graph, "a tf.Graph"),
        ("config", config, tf.compat.v1.ConfigProto, "a ConfigProto"),
    ):
        if value is not None and not isinstance(value, kind):
            raise TypeError(f"`{name}` must be {wanted}, not {type(value).__name__}")
    if target:
        raise _unimplemented(f"a session runs in this process, and cannot connect to {target!r}")


class Session(tf_session.Session):  # type: ignore[misc]
    """A tf.compat.v1.Session that thaw runs. `gpus` and `optimize` are as for thaw.Session."""

    _session = None  # TensorFlow's own, which is never opened.
    _closed = True

    def __init__(
        self,
        target: str | bytes | None = "",
        graph: Any = None,
        config: Any = None,
        *,
        gpus: str | None = None,
        optimize: bool = True,
    ) -> None:
        _check_arguments(target, graph, config)
        self._target = b""
        self._graph = tf.compat.v1.get_default_graph() if graph is None else graph
        self._config = tf.compat.v1.ConfigProto() if config is None else config
        self._add_shapes = self._config.graph_options.infer_shapes
        self._default_graph_context_manager = self._default_session_context_manager = None
        self._gpus = gpus or ("none" if self._config.device_count.get("GPU") == 0 else "auto")
        self._mirror = mirror_of(self._graph)
        threads = self._config.intra_op_parallelism_threads
        # The graph is the program's own, so it may touch any file that the program may.
        self._native = self._call(
            lambda: _native.Session(
                self._mirror.graph,
                max(threads, 0),
                self._gpus,
                False,
                optimize,
                timeout=_seconds(self._config.operation_timeout_in_ms),
                allowed_paths=["/"],
            )
        )
        self._closed = False

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._native.cancel()
            self._native.close()

    def list_devices(self) -> list[Any]:
        devices = [("CPU", 0, _HOST_MEMORY_LIMIT)]
        devices += [("GPU", *each) for each in enumerate(_native.gpu_memory_sizes(self._gpus))]
        return [
            tf_session._DeviceAttributes(
                f"/job:localhost/replica:0/task:0/device:{kind}:{number}", kind, size, 0
            )
            for kind, number, size in devices
        ]

    def make_callable(
        self, fetches: Any, feed_list: Sequence[Any] | None = None, accept_options: bool = False
    ) -> Callable[..., Any]:
        if feed_list is not None:
            return super().make_callable(fetches, feed_list, accept_options)  # type: ignore[no-any-return]
        handler = tf_session._FetchHandler(self._graph, fetches, {})

        def run(options: Any = None, run_metadata: Any = None) -> Any:
            values = self._compute(handler.fetches(), handler.targets(), {}, options)
            return handler.build_results(self, values)

        return run

    def partial_run_setup(self, fetches: Any, feeds: Any = None) -> Any:
        raise _unimplemented("there are no partial runs; feed what an earlier run fetched")

    def partial_run(self, handle: Any, fetches: Any, feed_dict: Any = None) -> Any:
        return self.partial_run_setup(fetches)

    @staticmethod
    def reset(target: Any, containers: Any = None, config: Any = None) -> None:
        raise _unimplemented("sessions share no containers; close one to free its variables")

    def _do_run(
        self,
        handle: Any,
        target_list: list[Any],
        fetch_list: list[Any],
        feed_dict: dict[Any, Any],
        options: Any,
        run_metadata: Any,
    ) -> list[Any]:
        feeds = {key.deref().name: to_thaw(value) for key, value in feed_dict.items()}
        if options is not None:  # By now it has been serialised.
            options = tf.compat.v1.RunOptions.FromString(
                tf_session.tf_session.TF_GetBuffer(options)
            )
        return self._compute(fetch_list, target_list, feeds, options)

    def _make_callable_from_options(self, callable_options: Any) -> Callable[..., list[Any]]:
        """Keras's functions run through this in graph mode."""
        if callable_options.tensor_connection:
            raise _unimplemented("a tensor cannot be fed to another; feed its value")
        names = list(callable_options.feed)
        fetches = [self._graph.as_graph_element(name) for name in callable_options.fetch]
        targets = [self._graph.as_graph_element(name) for name in callable_options.target]

        def run(*values: Any, run_metadata: Any = None) -> list[Any]:
            feeds = {name: to_thaw(np.asarray(value)) for name, value in zip(names, values)}
            return self._compute(fetches, targets, feeds, callable_options.run_options)

        return run

    def _extend_graph(self) -> None:
        self._call(self._mirror.update)

    def _compute(
        self, tensors: list[Any], ops: list[Any], feeds: dict[str, Any], options: Any
    ) -> list[Any]:
        if self._closed:
            raise RuntimeError("Attempted to use a closed Session.")
        self._extend_graph()
        names = [each.name for each in tensors + ops]
        timeout = _seconds(options.timeout_in_ms) if options else None
        values = self._call(lambda: self._native.run(names, feeds, timeout=timeout))
        return [from_thaw(value, tensor.dtype) for value, tensor in zip(values, tensors)]

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Error as error:
            raise to_op_error(error, self._graph) from error.__cause__


class InteractiveSession(Session):
    """A Session that is the default one until it is closed, and makes `graph` the default too."""

    def __init__(
        self, target: str | bytes | None = "", graph: Any = None, config: Any = None, **options: Any
    ) -> None:
        self._defaults = contextlib.ExitStack()
        super().__init__(target, graph, config, **options)
        for default in [self.as_default(), *([] if graph is None else [graph.as_default()])]:
            default.enforce_nesting = False
            self._defaults.enter_context(default)

    def close(self) -> None:
        super().close()
        self._defaults.close()


@contextlib.contextmanager
def installed() -> Iterator[None]:
    """Makes code that opens its own sessions, such as MonitoredTrainingSession, open thaw's."""
    replacements = [
        (tf.compat.v1, "Session", Session),
        (tf.compat.v1, "InteractiveSession", InteractiveSession),
        (session_manager, "session", types.SimpleNamespace(Session=Session)),
    ]
    with contextlib.ExitStack() as undo:
        for module, name, replacement in replacements:
            undo.callback(setattr, module, name, getattr(module, name))
            setattr(module, name, replacement)
        yield
