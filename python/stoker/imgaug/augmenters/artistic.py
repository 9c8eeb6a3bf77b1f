"""Augmenters that imitate a style of drawing."""

from typing import Any

from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.core.arguments import RowAttributes
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, run_operation
from stoker.imgaug.augmenters.core.colour_spaces import CSPACE_RGB, checked_space
from stoker.imgaug.basics.types import Array
from stoker.imgaug.parameters.base import IntegerArg, NumberArg
from stoker.imgaug.parameters.simple import lower_number
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation

__all__ = ["Cartoon", "stylize_cartoon"]


_SETTINGS = ("blur_ksize", "segmentation_size", "saturation", "edge_prevalence")


def _cartoon(settings: Any, only_lines: Any, space: Any) -> Description:
    lowered = {name: lower_number(value, name) for name, value in zip(_SETTINGS, settings, strict=True)}
    return operation("cartoon", **lowered, only_lines=bool(only_lines), space=checked_space(space))


def stylize_cartoon(
    image: Array,
    blur_ksize: int = 3,
    segmentation_size: float = 1.0,
    saturation: float = 2.0,
    edge_prevalence: float = 1.0,
    suppress_edges: bool = True,
    from_colorspace: str = CSPACE_RGB,
) -> Array:
    """`Cartoon` on one image. `suppress_edges` leaves out the edges that form blobs or specks."""
    node = _cartoon((blur_ksize, segmentation_size, saturation, edge_prevalence), suppress_edges, from_colorspace)
    return run_operation(node, image, "stylize_cartoon")


class Cartoon(Augmenter):
    """Flattens areas of like colour, draws their edges in black, and multiplies the saturation.

    `blur_ksize` is the side of a first median blur. A larger `segmentation_size` gives larger areas, and a larger
    `edge_prevalence` more edges.
    """

    def __init__(
        self,
        blur_ksize: IntegerArg = (1, 5),
        segmentation_size: NumberArg = (0.8, 1.2),
        saturation: NumberArg = (1.5, 2.5),
        edge_prevalence: NumberArg = (0.9, 1.1),
        from_colorspace: str = CSPACE_RGB,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.blur_ksize = iap.handle_continuous_param(blur_ksize, "blur_ksize", (0, None))
        self.segmentation_size = iap.handle_continuous_param(segmentation_size, "segmentation_size", (0, None))
        self.saturation = iap.handle_continuous_param(saturation, "saturation", (0, None))
        self.edge_prevalence = iap.handle_continuous_param(edge_prevalence, "edge_prevalence", (0, None))
        self.from_colorspace = checked_space(from_colorspace)

    def get_parameters(self) -> list[object]:
        return [*(getattr(self, name) for name in _SETTINGS), self.from_colorspace]

    def _lower(self) -> Description:
        return _cartoon([getattr(self, name) for name in _SETTINGS], True, self.from_colorspace)

    def _draw_samples(self, batch: WorkingBatch, random_state: RNG) -> tuple[Any, ...]:
        return tuple(getattr(self, name).draw_samples(batch.nb_rows, random_state) for name in _SETTINGS)

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        return [
            dict(zip(_SETTINGS, row, strict=True)) for row in zip(*self._draw_samples(batch, random_state), strict=True)
        ]
