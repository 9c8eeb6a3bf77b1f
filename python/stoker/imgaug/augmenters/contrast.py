"""Contrast curves."""

from typing import Any, ClassVar

from stoker.imgaug import parameters as iap
from stoker.imgaug.augmenters._base import DEPRECATED
from stoker.imgaug.augmenters._tone import Tone
from stoker.imgaug.parameters._base import Description

__all__ = ["GammaContrast", "LinearContrast"]


class _Contrast(Tone):
    _CURVE: ClassVar[str]

    def _set(self, value: Any, name: str, per_channel: Any) -> None:
        self.params1d = (iap.handle_continuous_param(value, name),)
        self.per_channel = iap.handle_probability_param(per_channel, "per_channel")

    def get_parameters(self) -> list[Any]:
        return list(self.params1d)

    def _lower(self) -> Description:
        return self._tone(self._CURVE, self.params1d[0])


class GammaContrast(_Contrast):
    """Maps `v` to `255 * (v / 255) ** gamma`."""

    _CURVE = "gamma"

    def __init__(
        self,
        gamma: Any = (0.7, 1.7),
        per_channel: Any = False,
        seed: Any = None,
        name: str | None = None,
        random_state: Any = DEPRECATED,
        deterministic: Any = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set(gamma, "gamma", per_channel)


class LinearContrast(_Contrast):
    """Maps `v` to `127 + alpha * (v - 127)`."""

    _CURVE = "linear_contrast"

    def __init__(
        self,
        alpha: Any = (0.6, 1.4),
        per_channel: Any = False,
        seed: Any = None,
        name: str | None = None,
        random_state: Any = DEPRECATED,
        deterministic: Any = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set(alpha, "alpha", per_channel)
