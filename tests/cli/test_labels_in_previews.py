"""The name of a class can be read, whatever its colour and whatever lies behind it."""

import numpy as np
import pytest

from stoker._support.drawing import with_boxes
from support import noise

NAMES = ["HIM ellipse"] * 40


def luminance(pixels):
    """As WCAG defines it."""
    levels = pixels / 255
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4) @ (0.2126, 0.7152, 0.0722)


def drawn(pixels, boxes, label=0):
    return np.asarray(with_boxes(pixels, np.array(boxes, np.float32), np.full(len(boxes), label), NAMES))


@pytest.mark.parametrize("label", range(0, 40, 3))
def test_a_name_contrasts_with_a_patch_that_hides_the_image(label):
    tags = [drawn(pixels, [(10, 30, 90, 60)], label)[14:30, 10:70] for pixels in noise(2, 64, 100, 3)]
    assert np.array_equal(*tags)
    levels, patch = luminance(tags[0]) + 0.05, luminance(tags[0][0, 0]) + 0.05
    assert (np.maximum(levels / patch, patch / levels) > 3).sum() > 40


@pytest.mark.parametrize("box", [(0, 0, 20, 20), (90, 0, 99, 9), (95, 60, 99, 63)])
def test_a_name_at_an_edge_is_whole(box):
    def ink(box):
        """The letters' soft edges, since the box has a black line too."""
        reds = drawn(np.full((64, 100, 3), 255, np.uint8), [box])[..., 0]
        return ((reds > 0) & (reds < 255)).sum()

    assert ink(box) == ink((10, 30, 90, 60)) > 0


def test_no_box_strikes_a_name_through():
    pixels = noise(64, 100, 3)
    alone, crossed = drawn(pixels, [(10, 30, 90, 60)]), drawn(pixels, [(10, 30, 90, 60), (0, 0, 40, 22)])
    assert np.array_equal(alone[16:30, 10:70], crossed[16:30, 10:70])


def test_a_name_makes_way_for_that_of_another_class():
    pixels, boxes = noise(64, 100, 3), np.array([(10, 30, 90, 60), (14, 32, 80, 62)], np.float32)
    both = np.asarray(with_boxes(pixels, boxes, np.array([0, 1]), NAMES))
    assert np.array_equal(both[14:30, 10:70], drawn(pixels, boxes[:1])[14:30, 10:70])
    assert np.array_equal(both[32:48, 14:74], drawn(pixels, [(14, 48, 80, 62)], 1)[32:48, 14:74])
