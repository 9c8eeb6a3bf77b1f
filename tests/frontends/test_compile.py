"""`stoker.compile` as a whole: steps in Python, what it says of itself, pickles and randomness."""

import pickle

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from torchvision import models, transforms as v1, tv_tensors
from torchvision.transforms import v2

import stoker
from originals import scene
from originals.torchvision_calls import labelled
from stoker.errors import ArgumentTypeError
from support import STORED, run_python

IMAGE = Image.fromarray(scene(60, 80))
NORMALIZE = v1.Normalize((0.5, 0.4, 0.3), (0.2, 0.3, 0.4))


class Subclass(v1.CenterCrop):
    def forward(self, image):
        return ImageOps.invert(super().forward(image))


def with_hook():
    step = v1.CenterCrop(9)
    step.register_forward_hook(lambda _, inputs, output: ImageOps.flip(output))
    return step


def with_attribute():
    step = v1.CenterCrop(9)
    step.anchor = "top"
    return step


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (ImageOps.mirror, "not torchvision's or timm's"),
        (v1.Lambda(lambda image: np.array(image)[::2].copy()), "no lowering"),
        (Subclass(20), "a subclass"),
        (v1.Resize(20, v1.InterpolationMode.LANCZOS), "interpolation lanczos"),
        (v1.RandomApply([v1.Pad(1), ImageOps.mirror], 1), "it holds mirror"),
        (v1.RandomApply([v1.Grayscale()], 0), "changes the type"),
        (with_hook(), "a hook"),
        (with_attribute(), "argument anchor"),
    ],
)
def test_a_step_without_a_lowering_runs_as_it_is_between_native_parts(step, reason):
    original = v1.Compose([v1.RandomVerticalFlip(1), v1.Compose([step, v1.ToTensor()]), NORMALIZE])
    compiled = stoker.compile(original)
    torch.testing.assert_close(compiled(IMAGE), original(IMAGE))
    _, first, middle, *last = compiled.explain().splitlines()
    assert not compiled.native
    assert first.endswith(" native")
    assert reason in middle.partition("in Python: ")[2]
    assert [line.split("  ")[-1].strip() for line in last] == ["native, and folded into the last pass"] * 2


def test_each_step_in_python_gets_the_type_that_it_would_have_got():
    def spying(seen):
        def spy(sample):
            seen.append((type(sample), getattr(sample, "dtype", None), np.shape(sample)))
            return sample

        steps = [v2.CenterCrop(20), v2.ToImage(), v2.ToDtype(torch.float32, True), v2.ToPureTensor()]
        return v2.Compose([part for step in steps for part in (step, spy)])

    spying(theirs := [])(IMAGE)
    stoker.compile(spying(ours := []))(IMAGE)
    assert ours == theirs


@pytest.mark.parametrize(
    ("sample", "reason"),
    [
        (IMAGE.convert("P"), "mode P"),
        (torch.rand(2, 3, 20, 20), "4 axes"),
        (torch.rand(3, 20, 20, dtype=torch.float64), "float64"),
        (torch.rand(3, 20, 20, requires_grad=True), "gradient"),
        (tv_tensors.Video(torch.rand(2, 3, 20, 20)), "Video"),
    ],
)
def test_input_that_is_not_understood_goes_to_the_original(sample, reason):
    compiled = stoker.compile(original := v2.CenterCrop(9))
    assert compiled.native
    ours, theirs = compiled(sample), original(sample)
    assert type(ours) is type(theirs)
    assert ours == theirs if isinstance(ours, Image.Image) else torch.equal(ours, theirs)
    assert not compiled.native
    assert reason in compiled.explain()


def test_several_arguments_pass_through_a_function_and_the_input_is_left_alone():
    def relabel(image, target):
        return image, target | {"labels": target["labels"] + 1}

    (image, target), _ = labelled(scene(60, 80))
    before = image.clone(), target["boxes"].clone()
    original = v2.Compose([v2.RandomHorizontalFlip(1), relabel, v2.CenterCrop(40), v2.SanitizeBoundingBoxes()])
    torch.testing.assert_close(stoker.compile(original)(image, target), original(image, target))
    torch.testing.assert_close((image, target["boxes"]), before)


def test_explain_names_the_passes():
    steps = [v1.RandomResizedCrop(32), v1.RandomHorizontalFlip(), v1.ToTensor(), NORMALIZE, v1.RandomErasing()]
    assert verdicts_of(stoker.compile(v1.Compose(steps))) == [
        "native, and folded into decoding in a loader",
        "native",
        *["native, and folded into the last pass"] * 3,
    ]


def verdicts_of(compiled):
    return [line.split("  ")[-1].strip() for line in compiled.explain().splitlines()[1:]]


@pytest.mark.parametrize(
    ("steps", "folded"),
    [
        ([v2.ToImage(), v2.Resize(30), v2.CenterCrop(20), v2.Resize(9)], [1, 2]),
        ([v1.Pad(4), v1.RandomCrop(20)], []),
        ([v1.ToTensor(), NORMALIZE, torch.neg], []),
    ],
)
def test_explain_calls_folded_only_what_is(steps, folded):
    verdicts = verdicts_of(stoker.compile(v2.Compose(steps)))
    assert [place for place, verdict in enumerate(verdicts) if "folded" in verdict] == folded


def test_explain_speaks_of_what_a_step_in_python_has_given():
    compiled = stoker.compile(v1.Compose([lambda image: image.convert("RGBA"), v1.Resize(9), v1.ToTensor()]))
    compiled(IMAGE)
    assert verdicts_of(compiled)[1:] == ["in Python: the image has the mode RGBA"] * 2


def test_torchvisions_preset_for_ssd_is_native_before_and_after_a_call():
    steps = [v2.ToImage(), v2.RandomPhotometricDistort(), v2.RandomZoomOut(), v2.RandomIoUCrop()]
    steps += [v2.ToDtype(torch.float32, True), v2.ConvertBoundingBoxFormat(tv_tensors.BoundingBoxFormat.XYXY)]
    compiled = stoker.compile(v2.Compose([*steps, v2.SanitizeBoundingBoxes(), v2.ToPureTensor()]))
    assert compiled.native
    compiled(*labelled(scene(60, 80), "XYWH")[0])
    assert compiled.native


@pytest.mark.parametrize(
    "sample", [IMAGE, v1.PILToTensor()(IMAGE), v1.ToTensor()(IMAGE)], ids=["pil", "bytes", "floats"]
)
@pytest.mark.parametrize(
    "preset",
    [
        models.ResNet50_Weights.DEFAULT.transforms(resize_size=41, crop_size=32),
        models.EfficientNet_B0_Weights.DEFAULT.transforms(resize_size=30, crop_size=35),
        models.segmentation.FCN_ResNet50_Weights.DEFAULT.transforms(resize_size=41),
        models.segmentation.FCN_ResNet50_Weights.DEFAULT.transforms(resize_size=None),
        models.detection.SSD300_VGG16_Weights.DEFAULT.transforms(),
    ],
    ids=lambda preset: type(preset).__name__,
)
def test_the_transforms_of_pretrained_weights_are_native(preset, sample):
    compiled = stoker.compile(preset)
    torch.testing.assert_close(compiled(sample), preset(sample), atol=0.04, rtol=0)
    assert compiled.native


def test_of_two_images_that_became_plain_tensors_only_the_first_goes_on():
    original = v2.Compose([v2.RandomVerticalFlip(1), v2.PILToTensor(), v2.Pad(3)])
    torch.testing.assert_close(stoker.compile(original)(IMAGE, IMAGE), original(IMAGE, IMAGE))


def test_a_crop_that_does_nothing_clamps_no_box():
    boxes = tv_tensors.BoundingBoxes([[-5.0, 3, 90, 20]], format="XYXY", canvas_size=(60, 80))
    crop = v2.RandomCrop((60, 80))
    torch.testing.assert_close(stoker.compile(crop)(IMAGE, boxes)[1], crop(IMAGE, boxes)[1])


def jittered(image, rng):
    return image.rotate(rng.uniform(0, 90))


RANDOM = v1.Compose([v1.RandomResizedCrop(16), jittered, v1.ColorJitter(0.5), v1.PILToTensor()])


def test_torchs_seed_decides_the_draws_also_of_a_function_that_takes_rng():
    compiled, results = stoker.compile(RANDOM), []
    for transform in (compiled, pickle.loads(pickle.dumps(compiled))):
        torch.manual_seed(1)
        results += [transform(IMAGE), transform(IMAGE)]
    assert torch.equal(results[0], results[2])
    assert torch.equal(results[1], results[3])
    assert not torch.equal(results[0], results[1])


def test_each_dataloader_worker_and_epoch_draws_anew():
    compiled = stoker.compile(v1.Compose([v1.RandomResizedCrop(16), v1.ColorJitter(0.5), v1.PILToTensor()]))
    loader = torch.utils.data.DataLoader([IMAGE] * 4, None, num_workers=2, collate_fn=compiled)
    assert len({image.numpy().tobytes() for _ in range(2) for image in loader}) == 8


def test_a_stored_one_opens():
    compiled = pickle.loads((STORED / "compiled-v1.pickle").read_bytes())
    assert compiled(IMAGE) == ImageOps.mirror(IMAGE)


def test_it_has_the_attributes_of_the_original_and_compiles_again():
    compiled = stoker.compile(stoker.compile(RANDOM))
    assert (compiled.transform, compiled.transforms) == (RANDOM, RANDOM.transforms)
    assert stoker.compile(v1.Compose([stoker.compile(v1.Pad(1)), v1.ToTensor()])).native


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (None, "not of type NoneType"),
        ([v1.ToTensor()], "put the steps in a Compose"),
        (v1.ToTensor, r"the class ToTensor; make one of it, as ToTensor\("),
        (v1.Compose([v1.Pad(1), "flip"]), "step 2 of the transform .* not of type str"),
    ],
)
def test_what_is_no_transform_is_refused_by_name(transform, message):
    with pytest.raises(ArgumentTypeError, match=message):
        stoker.compile(transform)


def test_what_the_original_refuses_is_refused():
    with pytest.raises(ValueError, match="RandomCrop: the crop of 70 x 70 pixels is larger than the image of 60 x 80"):
        stoker.compile(v1.RandomCrop(70))(IMAGE)
    with pytest.raises(TypeError, match="should be Tensor"):
        stoker.compile(NORMALIZE)(IMAGE)


def test_compiling_a_function_imports_no_library():
    code = "import sys, stoker; print(stoker.compile(abs)(-2), {'torch', 'timm', 'albumentations'} & set(sys.modules))"
    assert run_python(code) == "2 set()"
