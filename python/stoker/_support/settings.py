"""Process-wide settings: the SIMD level and the size limits."""

from stoker import _native
from stoker._support import checks


def simd_level() -> str:
    """The instruction set that the kernels use, such as "avx2"."""
    return _native.simd_level()


def simd_levels() -> list[str]:
    """The levels that this CPU can run, best first."""
    return _native.simd_levels()


def set_simd_level(name: str) -> None:
    """Forces one of `simd_levels()`, for tests and benchmarks. Results are the same at every level."""
    _native.set_simd_level(str(name))


def get_limits() -> dict[str, int]:
    """The current size limits, by name."""
    return _native.get_limits()


def set_limits(**limits: int) -> None:
    """Changes size limits, as in `set_limits(max_pixels=10**9)`."""
    for name, value in limits.items():
        _native.set_limit(name, checks.whole_number(value, name, 1))
