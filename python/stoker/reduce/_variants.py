"""Ways to work out mean(a * b), for `compare`. Each is made by a function that raises if it cannot run here."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stoker.reduce._backends import choose
from stoker.reduce._sums import mean_product


class Way(NamedTuple):
    run: Callable[[Any, Any], Any]
    #: Whether it takes its arrays on a GPU.
    on_device: bool = False
    compiles: bool = False
    #: Whether its threads keep the cores busy for a while after it, as those of BLAS do.
    spins: bool = False


def _loop(a: Any, b: Any) -> Any:
    total = 0.0
    for place in range(len(a)):
        total += a[place] * b[place]
    return total / len(a)


def _whole(a: Any, b: Any) -> Any:
    return np.mean(a * b)


def _compiled(function: Any) -> Way:
    choose("numba", None, None)
    import numba

    return Way(numba.njit(fastmath=True, nogil=True)(function), compiles=True)


def _on_one_thread() -> Way:
    backend: Any = choose("numba-cuda", None, None)
    from stoker.reduce._numba_kernels import mean_product_on_one_thread

    def run(a: Any, b: Any) -> Any:
        backend.launch(mean_product_on_one_thread, 1, 1, a, b, result := a[:1].copy())
        return result[0]

    return Way(run, on_device=True, compiles=True)


def _ours(backend: str, threads: int | None) -> Way:
    choose(backend, threads, None)
    run = partial(mean_product, backend=backend, threads=threads)
    return Way(run, on_device=backend in ("cupy", "numba-cuda"), compiles=backend not in ("rust", "reference"))


def ways(threads: int | None) -> dict[str, Callable[[], Way]]:
    return {
        "Python loop": partial(Way, _loop),
        "NumPy": partial(Way, _whole),
        "Numba": partial(_compiled, _whole),
        "Numba loop": partial(_compiled, _loop),
        "CUDA, one thread": _on_one_thread,
        "np.dot": partial(Way, lambda a, b: np.dot(a, b) / len(a), spins=True),
        **{
            f"stoker {name}": partial(_ours, name, threads)
            for name in ("rust", "numba", "cupy", "numba-cuda", "reference")
        },
    }
