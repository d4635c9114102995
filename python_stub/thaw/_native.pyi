import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, final, overload

from numpy.typing import ArrayLike

from thaw._types import Signature

_Path: TypeAlias = str | os.PathLike[str]
_Feeds: TypeAlias = Mapping[str, ArrayLike]

__version__: str

@final
class Graph:
    @property
    def signatures(self) -> dict[str, Signature]: ...
    def gradients(self, ys: str | Sequence[str], xs: str | Sequence[str]) -> list[str | None]: ...

def load(path: _Path | bytes, tags: str | Sequence[str] | None = None) -> Graph: ...
def load_plugin(path: _Path) -> None: ...
def run_command(arguments: list[str]) -> int: ...

class Session:
    def __init__(
        self,
        graph: Graph,
        threads: int | None = None,
        gpus: str = "auto",
        strict_placement: bool = False,
        optimize: bool = True,
        *,
        timeout: float | None = None,
        allowed_paths: Sequence[_Path] = (),
        check_numerics: bool = False,
        compare_devices: bool = False,
    ) -> None: ...
    @overload
    def run(
        self, fetches: str, feed_dict: _Feeds | None = None, *, timeout: float | None = None
    ) -> Any: ...
    @overload
    def run(
        self, fetches: list[Any], feed_dict: _Feeds | None = None, *, timeout: float | None = None
    ) -> list[Any]: ...
    @overload
    def run(
        self,
        fetches: tuple[Any, ...],
        feed_dict: _Feeds | None = None,
        *,
        timeout: float | None = None,
    ) -> tuple[Any, ...]: ...
    @overload
    def run(
        self,
        fetches: dict[Any, Any],
        feed_dict: _Feeds | None = None,
        *,
        timeout: float | None = None,
    ) -> dict[Any, Any]: ...
    def run_signature(
        self, key: str, inputs: _Feeds | None = None, *, timeout: float | None = None
    ) -> dict[str, Any]: ...
    def cancel(self) -> None: ...
    def restore(
        self,
        checkpoint: _Path | list[bytes] | tuple[bytes, ...],
        *,
        rules: list[str] | tuple[str, ...] | _Path | None = None,
    ) -> None: ...
    def save(self, prefix: _Path) -> None: ...
    def initialize(self) -> None: ...
    def placement(self) -> dict[str, str]: ...
    def placement_reasons(self) -> dict[str, str]: ...
    def save_replay(self, folder: _Path) -> str: ...
    def _numerics(self) -> str | None: ...
    def _comparison(self) -> str | None: ...
    def _profile(
        self, fetches: Any, feed_dict: _Feeds | None, runs: int | None, trace: _Path | None, /
    ) -> tuple[str, str]: ...
    def _replays(self) -> int: ...
    def close(self) -> None: ...
    def __enter__(self) -> Session: ...
    def __exit__(self, *exception: object) -> None: ...

# Behind thaw.train.
def run_training(
    graph: Graph,
    options: dict[str, Any],
    note: Callable[[str], None] | None,
    draw: Callable[[str], None] | None,
) -> tuple[Session, int, list[float], dict[int, float], bytes]: ...

# Behind thaw.doctor.
def diagnose(
    graph: Graph | None,
    fetches: str | Sequence[str],
    targets: str | Sequence[str],
    feeds: str | Sequence[str],
    kernels: _Path | bytes | None,
    log: _Path | bytes | None,
    fix: _Path | None,
    gpus: str,
    strict_placement: bool,
    /,
) -> tuple[str, list[str]]: ...

# Behind thaw.draw.
def draw_graph(
    graph: Graph,
    path: _Path | None,
    fetches: str | Sequence[str],
    targets: str | Sequence[str],
    kernels: _Path | bytes | None,
    gpus: str,
    strict_placement: bool,
    /,
) -> str: ...

# Behind thaw.memory.
def forecast_memory(graph: Graph, options: dict[str, Any], /) -> tuple[str, list[str]]: ...

# Behind thaw.export.
def export_graph(
    graph: Graph,
    path: _Path,
    fetches: str | Sequence[str],
    signature: str | None,
    feeds: str | Sequence[str],
    checkpoint: _Path | None,
    allowed_paths: Sequence[_Path],
    /,
) -> tuple[dict[str, str], dict[str, str], str, list[str]]: ...

# Behind thaw.python_op, thaw.python_kernel and thaw.bind_py_func.
def define_op(
    dispatch: Callable[..., Any],
    source: str,
    signature: str,
    attrs: str,
    is_stateful: bool,
    has_shape: bool,
    has_gradient: bool,
    /,
) -> None: ...
def define_kernel(
    dispatch: Callable[..., Any], source: str, op: str, types: str, priority: int, /
) -> None: ...
def undefine(source: str, /) -> None: ...
def outdate_plans() -> None: ...
def bind_py_func_nodes(
    graph: Graph, key: str | None, binding: str, has_gradient: bool, /
) -> None: ...

# Behind thaw.compat.
def extend_graph(graph: Graph, graph_def: bytes, /) -> None: ...
def gpu_memory_sizes(gpus: str, /) -> list[int]: ...

# For the project's own tests and tools; it may change.
def op_schemas(with_plugins: bool = False) -> dict[str, dict[str, Any]]: ...
