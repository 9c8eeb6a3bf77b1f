"""Programs that no library made, on plain arrays."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st

import stoker
import stoker.imgaug.augmenters as iaa
import strategies as make
from stoker import reference
from stoker.program import Program, Sample, around, operation, run, some_of
from stoker.program.nodes import centre_crop, random_resized_crop
from support import noise, run_python, small_voc

IMAGE = noise(10, 20, 3)
SAMPLE = Sample(IMAGE, None, np.int32(IMAGE[..., 0]), np.float32([[3, 4]]), np.float32([[1, 2, 5, 8]]))
FLIP = Program("flip", operation("flip_left_right", p={"int": 1}))


def test_labels_follow_their_pixels():
    (flipped,) = run(pickle.loads(pickle.dumps(FLIP)), [SAMPLE], seed=0)
    expected = IMAGE[:, ::-1], None, IMAGE[:, ::-1, 0], [[17, 4]], [[15, 2, 19, 8]]
    np.testing.assert_equal(tuple(flipped), expected)
    assert run(FLIP, [], seed=0) == []


@pytest.mark.parametrize(
    ("conventions", "mode", "expected"),
    [
        ({}, "constant", 0),
        ({"map_fill": 255}, "constant", 255),
        ({}, "edge", 7),
        ({"map_border": "constant", "map_fill": 3}, "edge", 3),
    ],
)
def test_conventions_say_how_maps_are_filled(conventions, mode, expected):
    fields = {"in_pixels": True, "pad_mode": {"text": mode}, "pad_cval": {"int": 99}, "keep_size": False}
    pad = Program("pad", operation("crop_and_pad", sides={"same": {"int": 1}}, **fields), conventions=conventions)
    (padded,) = run(pad, [Sample(IMAGE, segmentation_map=np.full((10, 20), 7, np.int32))], seed=0)
    assert padded.segmentation_map[0, 0] == expected


def add_noise(sample, generator):
    sample.image[...] += generator.integers(0, 9, dtype=np.uint8)
    return sample


def test_a_python_step_draws_by_its_position_however_the_samples_are_batched():
    noisy = Program("in green", around("channels", channels=[1]), [Program("noise", add_noise)])
    tree = Program("one of", some_of({"int": 1}), [noisy, FLIP])
    together = run(tree, [SAMPLE] * 12, seed=3)
    np.testing.assert_equal(together, [run(tree, [SAMPLE], seed=3, position=row)[0] for row in range(12)])
    changes = {tuple((one.image - IMAGE)[0, 0]) for one in together if one.keypoints[0, 0] == 3}
    assert len(changes) > 1
    assert {(red, blue) for red, _, blue in changes} == {(0, 0)}
    np.testing.assert_array_equal(IMAGE, noise(10, 20, 3))


sizes = st.tuples(st.integers(1, 40), st.integers(1, 40))
crops = st.builds(random_resized_crop, sizes, st.just((0.1, 1)), st.just((0.5, 2)), st.just(0.5)) | st.builds(
    centre_crop, sizes, st.floats(0.5, 1)
)


@given(crops, make.images([1, 3, 4]), make.seeds)
def test_resized_crops_equal_the_reference(simd, node, image, seed):
    crop = Program("crop", node)
    plan = json.loads(crop.native.plan([(0, seed, 0)], image.shape, image.dtype))
    (result,) = run(crop, [SAMPLE._replace(image=image, segmentation_map=np.int32(image))], seed)
    np.testing.assert_allclose(result.image, reference.run_plan(plan, image), atol=1)
    np.testing.assert_allclose(result.keypoints, reference.move_points(plan, SAMPLE.keypoints), atol=1e-3)
    plan["steps"][0]["filter"] = "nearest"
    np.testing.assert_array_equal(result.segmentation_map, reference.run_plan(plan, image))


@pytest.mark.parametrize(
    ("transform", "samples", "kind", "words"),
    [
        (len, [SAMPLE], TypeError, "or have a method to_program"),
        (FLIP, [SAMPLE, Sample(IMAGE)], ValueError, "1 of 2 samples have their segmentation_map"),
        (FLIP, [Sample(IMAGE, boxes=np.zeros((2, 2)))], ValueError, r"boxes must have the shape \(n, 4\)"),
        (
            Program("mine", lambda sample, _: sample.image),
            [SAMPLE],
            TypeError,
            "mine: its function must return a Sample",
        ),
        (iaa.Lambda(), [SAMPLE], TypeError, "Lambda: works on its library's objects"),
        (Program("crop", centre_crop((4, 4), 2)), [SAMPLE], ValueError, "crop: cannot crop by"),
        (Program("crop", centre_crop((4, 4), 1)), [Sample(IMAGE[:0])], ValueError, "has no pixels"),
    ],
)
def test_bad_input_is_named(transform, samples, kind, words):
    with pytest.raises(kind, match=words) as raised:
        run(transform, samples, seed=0)
    assert isinstance(raised.value, stoker.StokerError)


def test_a_loader_takes_any_lowerable_and_never_imports_imgaug(tmp_path):
    code = """
        import sys, stoker, stoker.stages
        from stoker.program import Program, operation

        class Mirror:
            def to_program(self):
                return Program("Mirror", operation("flip_left_right", p={"int": 1}))

        data = stoker.detection.scan(sys.argv[1])
        (batch,) = stoker.DetectionLoader(data, batch_size=1, size=(12, 16), augment=Mirror())
        print(batch["boxes"][0][0, 2] > 13, "stoker.imgaug" in sys.modules)
    """
    assert run_python(code, small_voc(tmp_path, 1)) == "True False"


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (operation("flipp"), r'mine: there is no operation "flipp"; there are .*flip_up_down, .*gaussian_blur'),
        (operation("flip_up_down"), r'mine: the operation "flip_up_down": missing field `p`$'),
        (operation("flip_up_down", p=0.5), r'mine: .*`0.5`, expected .* the parameter \{"float": 0.5\}'),
        (operation("flip_up_down", p={"int": 1}, q=3), r"mine: .*unknown field `q`"),
        (operation("quarter_turns", k={"int": 1}), r"mine: .*missing field `keep_size`"),
        (operation("quarter_turns", k={"int": 1}, keep_size=True, q=3), r"mine: .*unknown field `q`"),
        ({"sometimes": {"p": {"int": 1}, "q": 3}}, r"mine: unknown field `q`"),
    ],
)
def test_a_wrong_description_names_its_node(node, message):
    with pytest.raises(stoker.errors.ArgumentError, match=message):
        run(Program("outer", some_of(), [Program("mine", node)]), [SAMPLE], seed=0)


def test_arguments_of_the_wrong_kind_are_named():
    with pytest.raises(stoker.errors.ArgumentTypeError, match="sample 0 must be a Sample"):
        run(FLIP, [IMAGE], seed=0)
    with pytest.raises(stoker.errors.ArgumentTypeError, match="must be a list"):
        run(FLIP, SAMPLE, seed=0)
    with pytest.raises(stoker.errors.ArgumentTypeError, match=r"to_program\(\), not of type Fliplr"):
        Program("outer", some_of(), [iaa.Fliplr()])
    assert random_resized_crop(8, (0.1, 1), (1, 1), 0) == random_resized_crop((8, 8), (0.1, 1), (1, 1), 0)
    assert centre_crop(8, 1) == centre_crop((8, 8), 1)


def test_a_masked_blend_refuses_a_branch_that_drops_a_box():
    def drop(boxes, *_):
        return [stoker.imgaug.BoundingBoxesOnImage([], one.shape) for one in boxes]

    blend = iaa.BlendAlphaElementwise(0.9, iaa.Lambda(func_bounding_boxes=drop))
    with pytest.raises(AssertionError, match="must keep the number of labels"):
        blend(image=IMAGE, bounding_boxes=[stoker.imgaug.BoundingBox(1, 2, 5, 8)])
