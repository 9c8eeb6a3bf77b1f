"""The axes of maps, the order of a box's corners, and what a refusal raises, beside imgaug's."""

import numpy as np
import pytest

from peer import LIBRARIES
from support import noise


def evaluated(source, library):
    return eval(source, {"ia": library, "iaa": library.augmenters, "iap": library.parameters, "np": np, "noise": noise})


@pytest.mark.parametrize("size", [(24, 32), (12, 16)])
@pytest.mark.parametrize("with_hooks", [False, True])
@pytest.mark.parametrize(
    "source",
    [
        *(f"iaa.{name}(px=2, keep_size={keeps})" for name in ("Crop", "Pad", "CropAndPad") for keeps in (True, False)),
        *(f"iaa.{call}keep_size={keeps})" for call in ("Rot90(1, ", "Rot90(0, ", "MaxPooling(2, ") for keeps in (1, 0)),
        *(f"iaa.PerspectiveTransform(0.01, keep_size={keeps})" for keeps in (True, False)),
        "iaa.Resize(0.5)",
        "iaa.Resize(1.0)",
        "iaa.Fliplr(1)",
        "iaa.Affine(rotate=9)",
        "iaa.PadToFixedSize(40, 40)",
        "iaa.ElasticTransformation(3, 2)",
        "iaa.PiecewiseAffine(0.01)",
        "iaa.Jigsaw(2, 2)",
        "iaa.KeepSizeByResize(iaa.Identity())",
        "iaa.KeepSizeByResize(iaa.Identity(), interpolation_heatmaps='NO_RESIZE')",
        "iaa.Sometimes(0, iaa.Resize(0.5))",
        "iaa.Sequential([iaa.Resize(0.5), iaa.ElasticTransformation(3, 2)])",
        "iaa.BlendAlpha(1, iaa.Crop(px=2))",
        "iaa.WithPolarWarping(iaa.Crop(px=2))",
    ],
)
def test_maps_have_imgaugs_axes(source, size, with_hooks):
    def axes(library):
        image = noise(24, 32, 3)
        _, heat, ids = evaluated(source, library)(
            image=image,
            heatmaps=library.HeatmapsOnImage(np.zeros(size, np.float32), image.shape),
            segmentation_maps=library.SegmentationMapsOnImage(np.zeros(size, np.int32), image.shape),
            hooks=library.HooksImages() if with_hooks else None,
        )
        return heat.get_arr().ndim, ids.get_arr().ndim

    ours, theirs = map(axes, LIBRARIES)
    assert ours == theirs


def test_a_lambda_that_mirrors_a_box_leaves_its_corners_in_order():
    def mirror(column, *_):
        for box in column[0].bounding_boxes:
            box.x1, box.x2, box.y1, box.y2 = 20 - box.x1, 20 - box.x2, 10 - box.y1, 10 - box.y2
        return column

    for library in LIBRARIES:
        boxes = library.BoundingBoxesOnImage([library.BoundingBox(1, 2, 5, 6)], (10, 20, 3))
        mirrored = library.augmenters.Lambda(func_bounding_boxes=mirror)(bounding_boxes=boxes)
        assert mirrored.to_xyxy_array().tolist() == [[15, 4, 19, 8]]


@pytest.mark.parametrize(
    "source",
    [
        "iaa.Fliplr(2)",
        "iaa.Add((1, 2, 3))",
        "iaa.Sequential([1])",
        "iaa.Affine(order=9)",
        "iaa.GaussianBlur(-1)",
        "iaa.Identity()()",
        "iaa.Identity()(image=noise(2, 2), images=noise(1, 2, 2))",
        "iaa.Identity().augment_image(noise(1, 2, 2, 3))",
        "iaa.AddToHue(9)(image=noise(4, 4, 2))",
        "iaa.AssertShape((1, 9, 9, 3))(image=noise(2, 2, 3))",
        "iap.Choice([1, 2], p=[1])",
        "ia.BoundingBoxesOnImage.from_xyxy_array(np.zeros((2, 3)), (2, 2))",
        "ia.imresize_single_image(noise(2, 2), (3, 3), 'fine')",
    ],
)
def test_what_imgaug_asserts_raises_an_assertion_error(source):
    for library in LIBRARIES:
        with pytest.raises(AssertionError):
            evaluated(source, library)
