"""Blurs."""

from typing import Any

from stoker.imgaug import parameters as iap
from stoker.imgaug.augmenters._base import DEPRECATED, Augmenter, operation
from stoker.imgaug.parameters._base import Description
from stoker.imgaug.parameters._simple import lower_number

__all__ = ["GaussianBlur"]


class GaussianBlur(Augmenter):
    """Blurs with a Gaussian whose standard deviation is `sigma` pixels."""

    def __init__(
        self,
        sigma: Any = (0.0, 3.0),
        seed: Any = None,
        name: str | None = None,
        random_state: Any = DEPRECATED,
        deterministic: Any = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.sigma = iap.handle_continuous_param(sigma, "sigma", (0, None))

    def get_parameters(self) -> list[Any]:
        return [self.sigma]

    def _lower(self) -> Description:
        return operation("gaussian_blur", sigma=lower_number(self.sigma, "sigma", (0, None)))
