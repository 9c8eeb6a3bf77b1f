"""Ways to work out mean(a * b), for `compare`. Each is made by a function that raises if it cannot run here."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, SupportsFloat

import numpy as np

from stoker.reduce._backends import Array, choose
from stoker.reduce._sums import mean_product


class Method(NamedTuple):
    run: Callable[[Array, Array], SupportsFloat]
    #: Whether it takes its arrays on a GPU.
    on_device: bool = False
    compiles: bool = False
    #: Whether its threads keep the cores busy for a while after it, as those of BLAS do.
    spins: bool = False


def _loop(a: Array, b: Array) -> float:
    total = 0.0
    for place in range(len(a)):
        total += a[place] * b[place]
    return total / len(a)


def _whole(a: Array, b: Array) -> float:
    return float(np.mean(a * b))


def _compiled(function: Callable[[Array, Array], SupportsFloat]) -> Method:
    choose("numba", None, None)
    import numba

    return Method(numba.njit(fastmath=True, nogil=True)(function), compiles=True)


def _on_one_thread() -> Method:
    backend: Any = choose("numba-cuda", None, None)
    from stoker.reduce._numba_kernels import mean_product_on_one_thread

    def run(a: Array, b: Array) -> Any:
        backend.launch(mean_product_on_one_thread, 1, 1, a, b, result := a[:1].copy())
        return result[0]

    return Method(run, on_device=True, compiles=True)


def _ours(backend: str, threads: int | None) -> Method:
    choose(backend, threads, None)
    run = partial(mean_product, backend=backend, threads=threads)
    return Method(run, on_device=backend in ("cupy", "numba-cuda"), compiles=backend not in ("rust", "reference"))


def methods(threads: int | None) -> dict[str, Callable[[], Method]]:
    return {
        "Python loop": partial(Method, _loop),
        "NumPy": partial(Method, _whole),
        "Numba": partial(_compiled, _whole),
        "Numba loop": partial(_compiled, _loop),
        "CUDA, one thread": _on_one_thread,
        "np.dot": partial(Method, lambda a, b: np.dot(a, b) / len(a), spins=True),
        **{
            f"stoker {name}": partial(_ours, name, threads)
            for name in ("rust", "numba", "cupy", "numba-cuda", "reference")
        },
    }
