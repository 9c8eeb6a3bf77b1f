"""Process-wide settings: the SIMD level and the size limits."""

from stoker import _native
from stoker._support import checks


def simd_level() -> str:
    """Returns the instruction set that the kernels use, such as "avx2"."""
    return _native.simd_level()


def simd_levels() -> list[str]:
    """Returns the instruction sets that this CPU can run, best first."""
    return _native.simd_levels()


def set_simd_level(name: str) -> None:
    """Forces the kernels to use one instruction set, for tests and benchmarks. Results are the same with each.

    Args:
        name: One of `simd_levels()`.
    """
    _native.set_simd_level(str(name))


def get_limits() -> dict[str, int]:
    """Returns the current limits on the sizes of images, clips and files, by name."""
    return _native.get_limits()


def set_limits(**limits: int) -> None:
    """Changes the limits that guard against oversized input, as in `set_limits(max_pixels=10**9)`.

    Args:
        **limits: New values for any of the names that `get_limits()` returns.
    """
    for name, value in limits.items():
        _native.set_limit(name, checks.whole_number(value, name, 1))
