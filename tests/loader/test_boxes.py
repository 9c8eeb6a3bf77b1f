"""A box's outline goes through the whole chain and is boxed once; a doubtful frame of reference is named."""

import numpy as np
import pytest

import stoker
import stoker.imgaug.augmenters as iaa
from stoker.errors import DataWarning
from support import encode, noise, write_voc

BOX = (70, 90, 130, 110)


def moved(folder, steps, box=BOX, **options):
    annotations = stoker.detection.scan(write_voc(folder, [(encode(noise(200, 200, 3)), [box])]))
    (batch,) = stoker.DetectionLoader(annotations, batch_size=1, size=200, augment=iaa.Sequential(steps), **options)
    return batch["boxes"][0]


@pytest.mark.parametrize(
    "steps",
    [
        [iaa.Rotate(25), iaa.Rotate(-25)],
        [iaa.Rotate(25), iaa.GaussianBlur(1), iaa.Fliplr(1), iaa.Rotate(25)],
        [iaa.ShearX(30), iaa.ShearX(-30)],
        [iaa.Rotate(45)] * 4,
    ],
)
def test_turning_there_and_back_keeps_a_box(tmp_path, steps):
    np.testing.assert_allclose(moved(tmp_path, steps, min_visibility=0.99), [BOX], atol=1e-3)


def test_what_a_frame_cut_off_between_two_turns_stays_out(tmp_path):
    """The first frame cuts the corner along a diagonal, which leaves a triangle of the box."""
    (box,) = moved(tmp_path, [iaa.Rotate(45), iaa.Rotate(-45)], (0, 0, 40, 40))
    near = 200 - 100 * 2**0.5 - 40
    np.testing.assert_allclose(box, [near, near, 40, 40], atol=1e-3)


@pytest.mark.parametrize(
    ("shape", "orientation", "stated"), [((120, 200), None, (100, 60)), ((64, 64), 6, (64, 64))], ids=["size", "square"]
)
def test_an_ambiguous_frame_is_named_once(tmp_path, shape, orientation, stated):
    samples = [(encode(noise(*shape, 3), "JPEG", orientation), [(1, 2, 30, 40)], stated), (encode(noise(9, 9, 3)), [])]
    loader = stoker.DetectionLoader(stoker.detection.scan(write_voc(tmp_path, samples, ".jpg")), batch_size=2, size=32)
    with pytest.warns(DataWarning, match=r"0000\.jpg") as caught:
        batches = [*loader, *loader]
    (problem,) = loader.annotations.check_images()
    assert [str(warning.message) for warning in caught] == [str(problem)]
    assert all(batch["valid"].all() for batch in batches)
