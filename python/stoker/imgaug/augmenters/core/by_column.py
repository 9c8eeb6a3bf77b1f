"""The methods that users override to write an augmenter in Python, one for each kind of data."""

from collections.abc import Callable
from typing import Any

from stoker.imgaug.augmentables import utils
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmentables.bbs import BoundingBoxesOnImage
from stoker.imgaug.augmentables.heatmaps import HeatmapsOnImage
from stoker.imgaug.augmentables.kps import KeypointsOnImage
from stoker.imgaug.augmentables.lines import LineStringsOnImage
from stoker.imgaug.augmentables.polys import PolygonsOnImage, recover_psois_
from stoker.imgaug.augmentables.segmaps import SegmentationMapsOnImage
from stoker.imgaug.basics.types import MutableImages
from stoker.imgaug.hooks import Hooks, Parents
from stoker.imgaug.random.streams import RNG


class ByColumn:
    """Each method gets a column that it may change, and returns the result. All get the same draws."""

    def _augment_columns_(self, batch: WorkingBatch, random_state: RNG, parents: Parents, hooks: Hooks) -> WorkingBatch:
        seed, start = random_state._take(0)
        end = start
        for name, value, _ in batch.columns:
            random_state._move(seed, start)
            result = getattr(self, f"_augment_{name}")(value, random_state=random_state, parents=parents, hooks=hooks)
            setattr(batch, name, self._checked_result(name, result))
            end = max(end, random_state._take(0)[1])
        random_state._move(seed, end)
        return batch

    def _checked_result(self, name: str, result: Any) -> Any:
        raise NotImplementedError

    def _augment_images(self, images: MutableImages, random_state: RNG, parents: Parents, hooks: Hooks) -> Any:
        return images

    def _augment_heatmaps(
        self, heatmaps: list[HeatmapsOnImage], random_state: RNG, parents: Parents, hooks: Hooks
    ) -> list[HeatmapsOnImage]:
        return heatmaps

    def _augment_segmentation_maps(
        self, segmaps: list[SegmentationMapsOnImage], random_state: RNG, parents: Parents, hooks: Hooks
    ) -> list[SegmentationMapsOnImage]:
        return segmaps

    def _augment_keypoints(
        self, keypoints_on_images: list[KeypointsOnImage], random_state: RNG, parents: Parents, hooks: Hooks
    ) -> list[KeypointsOnImage]:
        return keypoints_on_images

    def _augment_bounding_boxes(
        self, bounding_boxes_on_images: list[BoundingBoxesOnImage], random_state: RNG, parents: Parents, hooks: Hooks
    ) -> list[BoundingBoxesOnImage]:
        return bounding_boxes_on_images

    def _augment_polygons(
        self, polygons_on_images: list[PolygonsOnImage], random_state: RNG, parents: Parents, hooks: Hooks
    ) -> list[PolygonsOnImage]:
        return polygons_on_images

    def _augment_line_strings(
        self, line_strings_on_images: list[LineStringsOnImage], random_state: RNG, parents: Parents, hooks: Hooks
    ) -> list[LineStringsOnImage]:
        return line_strings_on_images

    def _augment_bounding_boxes_as_keypoints(
        self, bounding_boxes_on_images: Any, random_state: RNG, parents: Parents, hooks: Hooks
    ) -> Any:
        return self._augment_cbaois_as_keypoints(bounding_boxes_on_images, random_state, parents, hooks)

    def _augment_line_strings_as_keypoints(
        self, line_strings_on_images: Any, random_state: RNG, parents: Parents, hooks: Hooks
    ) -> Any:
        return self._augment_cbaois_as_keypoints(line_strings_on_images, random_state, parents, hooks)

    def _augment_polygons_as_keypoints(
        self, polygons_on_images: Any, random_state: RNG, parents: Parents, hooks: Hooks, recoverer: Any = None
    ) -> Any:
        move = self._moving_keypoints(random_state, parents, hooks)
        return self._apply_to_polygons_as_keypoints(polygons_on_images, move, recoverer, random_state)

    def _augment_cbaois_as_keypoints(self, cbaois: Any, random_state: RNG, parents: Parents, hooks: Hooks) -> Any:
        return self._apply_to_cbaois_as_keypoints(cbaois, self._moving_keypoints(random_state, parents, hooks))

    def _moving_keypoints(self, random_state: RNG, parents: Parents, hooks: Hooks) -> Callable[[Any], Any]:
        return lambda corners: self._augment_keypoints(corners, random_state=random_state, parents=parents, hooks=hooks)

    @classmethod
    def _apply_to_polygons_as_keypoints(
        cls, polygons_on_images: Any, func: Callable[[Any], Any], recoverer: Any = None, random_state: RNG | None = None
    ) -> Any:
        before = None if recoverer is None else utils.deepcopy_fast(polygons_on_images)
        moved = cls._apply_to_cbaois_as_keypoints(polygons_on_images, func)
        return moved if recoverer is None else recover_psois_(moved, before, recoverer, RNG(random_state).copy())

    @classmethod
    def _apply_to_cbaois_as_keypoints(cls, cbaois: Any, func: Callable[[Any], Any]) -> Any:
        return utils.invert_convert_cbaois_to_kpsois_(cbaois, func(utils.convert_cbaois_to_kpsois(cbaois)))
