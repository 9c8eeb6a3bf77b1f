"""`stoker.compile` as a whole: steps in Python, what it says of itself, pickles and randomness."""

import pickle

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from torchvision import transforms as v1, tv_tensors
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
    verdicts = [line.split("  ")[-1].strip() for line in stoker.compile(v1.Compose(steps)).explain().splitlines()[1:]]
    assert verdicts == [
        "native, and folded into decoding in a loader",
        "native",
        *["native, and folded into the last pass"] * 3,
    ]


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
