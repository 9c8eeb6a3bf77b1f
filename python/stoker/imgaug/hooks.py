"""Callbacks that steer one call of an augmenter."""

from collections.abc import Callable
from typing import Any

from stoker.imgaug.basics.types import Images

#: The augmenters above one, from the root down. Their class is not named here, since it takes hooks.
Parents = list[Any]
Hook = Callable[..., Any] | None


class HooksImages:
    """Each callback gets the data, the augmenter and its parents.

    `activator` says whether the augmenter runs and `propagator` whether its children do; both also get the default
    answer. `preprocessor` and `postprocessor` return the data, before and after the augmenter.
    """

    def __init__(
        self, activator: Hook = None, propagator: Hook = None, preprocessor: Hook = None, postprocessor: Hook = None
    ) -> None:
        self.activator, self.propagator = activator, propagator
        self.preprocessor, self.postprocessor = preprocessor, postprocessor

    def is_activated(self, images: Images, augmenter: Any, parents: Parents, default: Any) -> Any:
        return default if self.activator is None else self.activator(images, augmenter, parents, default)

    def is_propagating(self, images: Images, augmenter: Any, parents: Parents, default: Any) -> Any:
        return default if self.propagator is None else self.propagator(images, augmenter, parents, default)

    def preprocess(self, images: Images, augmenter: Any, parents: Parents) -> Any:
        return images if self.preprocessor is None else self.preprocessor(images, augmenter, parents)

    def postprocess(self, images: Images, augmenter: Any, parents: Parents) -> Any:
        return images if self.postprocessor is None else self.postprocessor(images, augmenter, parents)


class HooksHeatmaps(HooksImages):
    """The same hooks, for heatmaps."""


class HooksKeypoints(HooksImages):
    """The same hooks, for keypoints."""


Hooks = HooksImages | None
