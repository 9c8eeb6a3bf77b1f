"""The base of augmenters that, in imgaug, call the function in their attribute `func` on each image."""

from collections.abc import Callable

from stoker.imgaug.augmenters.core.augmenter import Augmenter
from stoker.imgaug.basics.types import Array, MutableImages
from stoker.imgaug.hooks import Hooks, Parents
from stoker.imgaug.random.streams import RNG


class ByFunction(Augmenter):
    """Runs natively while `func` is the class's own, and calls any other that a user puts there."""

    func: Callable[..., Array]

    def _needs_python(self) -> bool:
        return "func" in vars(self) or self._overrides("func")

    def _augment_images(
        self, images: MutableImages, random_state: RNG, parents: Parents, hooks: Hooks
    ) -> MutableImages:
        for index, image in enumerate(images):
            images[index] = self._call_func(image, random_state)
        return images

    def _call_func(self, image: Array, random_state: RNG) -> Array:
        return self.func(image)
