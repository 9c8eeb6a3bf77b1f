"""What makes a compiled transform quick changes none of its bits."""

import io

import numpy as np
import pytest
import torch
from PIL import Image
from timm.data import create_transform
from torchvision import transforms as v1
from torchvision.transforms import v2

import stoker
from originals import scene
from support import encode, noise

NORMALIZE = v2.Normalize((0.5, 0.4, 0.3), (0.2, 0.3, 0.4))
FLOATS = v2.ToDtype(torch.float32, scale=True)


def drawn(compiled, image, seed):
    torch.manual_seed(seed)
    return compiled(image)


@pytest.mark.parametrize(
    "original",
    [
        create_transform(131, is_training=True, auto_augment="rand-m9-n4", interpolation="random", re_prob=0.5),
        v2.Compose([v2.ColorJitter(0.9, 0.9, 0.9, 0.2), v2.GaussianBlur(11, (1, 3)), v2.ToImage(), FLOATS, NORMALIZE]),
    ],
    ids=["DeiT", "colours"],
)
def test_every_simd_level_gives_the_same_on_rows_of_several_vectors(simd, original):
    compiled, image = stoker.compile(original), Image.fromarray(noise(97, 283, 3))
    found = [drawn(compiled, image, seed) for seed in range(24)]
    stoker.set_simd_level(stoker.simd_levels()[-1])
    assert compiled.native
    assert all(torch.equal(result, drawn(compiled, image, seed)) for seed, result in enumerate(found))


@pytest.mark.parametrize(
    "steps",
    [
        [v2.RandomHorizontalFlip(), v2.RandomCrop(31, 5, padding_mode="reflect"), v2.RandomVerticalFlip()],
        [v2.RandomInvert(), v2.RandomPosterize(3), v2.Pad(2, 7), v2.RandomErasing(1, value=(1, 2, 3))],
        [v2.RandomHorizontalFlip(), FLOATS, NORMALIZE, v2.RandomErasing(value="random")],
        [FLOATS, v2.CenterCrop(20), v2.RandomErasing(value=(1, 2, 3)), v2.RandomVerticalFlip()],
        [v2.Pad(2, (1, 2, 3)), v2.RandomGrayscale(0.5)],
    ],
    ids=["moves", "tables", "last pass", "floats", "across channels"],
)
@pytest.mark.parametrize("as_floats", [False, True])
def test_a_tensors_layout_does_not_matter(simd, steps, as_floats):
    pixels = torch.from_numpy(noise(37, 75, 3)).permute(2, 0, 1)
    pixels, compiled = pixels / 255 if as_floats else pixels, stoker.compile(v2.Compose(steps))
    assert not pixels.is_contiguous()
    for seed in range(6):
        assert torch.equal(drawn(compiled, pixels.contiguous(), seed), drawn(compiled, pixels, seed))


def test_the_crop_of_a_jpeg_is_what_the_whole_has_there(simd, tmp_path):
    files = [
        encode(pixels, "JPEG", quality=quality, subsampling=subsampling, **options)
        for pixels in (scene(120, 170), noise(120, 170, 3))
        for quality, subsampling in [(10, 2), (75, 1), (95, 2), (100, 0)]
        for options in ({}, {"optimize": True}, {"restart_marker_blocks": 3})
    ]
    (tmp_path / "class").mkdir()
    for number, content in enumerate(files):
        (tmp_path / f"class/{number:02}.jpg").write_bytes(content)
    crop = v1.Compose([v1.CenterCrop((30, 70)), v1.PILToTensor()])
    (batch,) = stoker.ClassificationLoader(tmp_path, batch_size=len(files), transform=crop)
    np.testing.assert_array_equal(batch["images"], np.stack([crop(Image.open(io.BytesIO(file))) for file in files]))
