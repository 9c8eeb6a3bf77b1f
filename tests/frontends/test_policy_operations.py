"""Each operation of the AutoAugment family alone: a whole policy's distribution would hide one that is wrong."""

import random

import numpy as np
import pytest
import torch
from PIL import Image
from timm.data.auto_augment import NAME_TO_OP, AugmentOp
from torchvision import transforms as v1
from torchvision.transforms import v2

import stoker
from originals import scene

IMAGE = Image.fromarray(scene(61, 93))


def assert_same_results(original):
    """There are two at most, one for each sign."""
    torch.manual_seed(0)
    random.seed(0)
    compiled = stoker.compile(original)
    theirs, ours = (np.array([transform(IMAGE) for _ in range(16)], np.int16) for transform in (original, compiled))
    apart = np.abs(theirs[:, None] - ours).mean(axis=(2, 3, 4))
    assert compiled.native
    assert max(apart.min(axis=0).max(), apart.min(axis=1).max()) <= 0.7


@pytest.mark.parametrize("name", v2.RandAugment._AUGMENTATION_SPACE)
@pytest.mark.parametrize("module", [v1, v2], ids=["v1", "v2"])
def test_torchvisions(module, name):
    policy = module.RandAugment(1, 20, interpolation=v1.InterpolationMode.BILINEAR, fill=[124, 116, 104])
    if module is v2:
        policy._AUGMENTATION_SPACE = {name: policy._AUGMENTATION_SPACE[name]}
    else:
        whole = policy._augmentation_space
        policy._augmentation_space = lambda *arguments: {name: whole(*arguments)[name]}
    assert_same_results(policy)


@pytest.mark.parametrize("name", [name for name in NAME_TO_OP if name != "GaussianBlurRand"])
def test_timms(name):
    settings = {"translate_const": 20, "interpolation": Image.BICUBIC, "img_mean": (124, 116, 104)}
    assert_same_results(AugmentOp(name, 1, 7, settings))
