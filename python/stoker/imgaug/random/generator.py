"""An `RNG` in the form of a NumPy generator. It is apart from `RNG`, since `numpy.random` is slow to import."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from stoker.imgaug.random.streams import RNG


class _Bits(np.random.Philox):
    """Its `state` is that of an RNG. Its own bits reach only code that takes it out of its generator."""

    rng: "RNG"

    @property  # type: ignore[override]
    def state(self) -> dict[str, int]:
        return self.rng.state

    @state.setter
    def state(self, value: dict[str, int]) -> None:
        self.rng.set_state_(value)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.rng.copy().generator, "bit_generator")


class LinkedGenerator(np.random.Generator):
    """Draws from `rng` and shares its state, so that saving and restoring either does so for both."""

    def __init__(self, rng: "RNG") -> None:
        self._bits = _Bits(0)
        super().__init__(self._bits)
        self.rng = self._bits.rng = rng
        self._keyed_at: tuple[int, int] | None = None

    def follow(self) -> None:
        """Makes the bit generator's own bits depend on where the RNG now is."""
        if (place := self.rng._take(0)) != self._keyed_at:
            self._keyed_at = place
            np.random.Philox.__init__(self._bits, np.random.SeedSequence(place))

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.rng.copy(), "generator")


def _from_rng(name: str) -> Callable[..., Any]:
    def draw(self: LinkedGenerator, *args: Any, **kwargs: Any) -> Any:
        return getattr(self.rng._numpy(), name)(*args, **kwargs)

    draw.__name__, draw.__doc__ = name, f"As `numpy.random.Generator.{name}`."
    return draw


for _name in dir(np.random.Generator):
    if not _name.startswith("_") and _name not in ("bit_generator", "spawn"):
        setattr(LinkedGenerator, _name, _from_rng(_name))
