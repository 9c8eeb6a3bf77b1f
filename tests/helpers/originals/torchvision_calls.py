"""torchvision's transforms, each on the kinds of input that it takes."""

import numpy as np
import torch
from PIL import Image
from torchvision import transforms as v1, tv_tensors
from torchvision.transforms import v2

from originals import COLOUR, EXACT, FILTER, JPEG, NEAREST, RESAMPLED, TABLE, Case


def pil(pixels):
    return (Image.fromarray(pixels),), {}


def grey(pixels):
    return (Image.fromarray(pixels[..., 1]),), {}


def array(pixels):
    return (pixels,), {}


def tensor(pixels):
    return (torch.from_numpy(pixels).permute(2, 0, 1).contiguous(),), {}


def large(pixels):
    """A warp of a tensor darkens a rim of one pixel, and ours does not. In a small image that is over 1% of it."""
    return tensor(np.tile(pixels, (4, 4, 1)))


def floats(pixels):
    return (tensor(pixels)[0][0] / 255,), {}


def labelled(pixels, box_format="XYXY", dtype=torch.float32):
    height, width = size = pixels.shape[:2]
    boxes = torch.tensor([[0.1, 0.2, 0.5, 0.6], [0.45, 0.4, 0.97, 0.9], [0.02, 0.03, 0.12, 0.1]]) * torch.tensor(
        [width, height] * 2
    )
    masks = torch.zeros((3, *size), dtype=torch.uint8)
    for mask, (x1, y1, x2, y2) in zip(masks, boxes.int(), strict=True):
        mask[y1:y2, x1:x2] = 1
    boxes = v2.functional.convert_bounding_box_format(boxes, "XYXY", box_format).to(dtype)
    target = {
        "boxes": tv_tensors.BoundingBoxes(boxes, format=box_format, canvas_size=size),
        "masks": tv_tensors.Mask(masks),
        "labels": torch.tensor([4, 5, 6]),
        "id": 7,
    }
    return (tv_tensors.Image(tensor(pixels)[0][0]), target), {}


def coco(pixels):
    return (Image.fromarray(pixels), labelled(pixels, "XYWH")[0][1]), {}


def voc(pixels):
    return labelled(pixels, dtype=torch.int64)


def posed(pixels):
    points = tv_tensors.KeyPoints([[[20.5, 14.0], [40.0, 30.25], [2.0, 45.0]]], canvas_size=pixels.shape[:2])
    return ({"image": tv_tensors.Image(tensor(pixels)[0][0]), "keypoints": points},), {}


def class_map(pixels):
    classes = np.add.outer(np.arange(pixels.shape[0]) // 40, np.arange(pixels.shape[1]) // 50).astype(np.uint8)
    return (Image.fromarray(pixels), tv_tensors.Mask(torch.from_numpy(classes))), {}


BYTES, ANY = (pil, tensor), (pil, tensor, floats)
LABELS = (labelled, coco, voc, posed, class_map)
MEAN_AND_STD = "(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)"
#: Each is the call, what it is tried on, and its tolerance. v1 is not given labels.
BOTH = [
    ("RandomHorizontalFlip(1)", (*ANY, grey, *LABELS), EXACT),
    ("RandomVerticalFlip(1)", (*ANY, *LABELS), EXACT),
    ("Resize(64)", (*ANY, grey, *LABELS), RESAMPLED),
    ("Resize((200, 33), M.BICUBIC)", (*ANY, labelled), RESAMPLED),
    ("Resize(80, max_size=90)", BYTES, RESAMPLED),
    ("Resize((70, 170), antialias=False)", (tensor, floats), RESAMPLED),
    ("Resize((70, 170), M.BICUBIC, antialias=False)", (tensor,), RESAMPLED),
    ("Resize((70, 170), M.NEAREST)", (*BYTES, class_map), NEAREST),
    ("Resize((71, 170), M.NEAREST_EXACT)", (*BYTES, class_map), NEAREST),
    ("CenterCrop(51)", (*ANY, *LABELS), EXACT),
    ("CenterCrop((120, 101))", (*BYTES, *LABELS), EXACT),
    ("Pad((1, 2, 3, 4), fill=9)", (*BYTES, *LABELS), EXACT),
    ("Pad(5, fill=(10, 20, 30))", (pil,), EXACT),
    ("Pad((3, 7), padding_mode='reflect')", (*ANY, class_map), EXACT),
    ("Pad(4, padding_mode='symmetric')", BYTES, EXACT),
    ("Pad(4, padding_mode='edge')", BYTES, EXACT),
    ("RandomResizedCrop((40, 50), (4, 4), (1, 1), M.BICUBIC)", (*BYTES, *LABELS), RESAMPLED),
    ("RandomRotation((23, 23))", (*BYTES, *LABELS), NEAREST),
    ("RandomRotation((-40, -40), M.BILINEAR, fill=99)", (pil, large), RESAMPLED),
    ("RandomRotation((70, 70), M.BICUBIC, center=(30, 40))", (pil, grey), RESAMPLED),
    ("RandomRotation((33, 33), M.BILINEAR, expand=True)", (pil, large, class_map), RESAMPLED),
    ("RandomRotation((90, 90), expand=True)", (pil,), NEAREST),
    (
        "RandomAffine((10, 10), scale=(1.2, 1.2), shear=(8, 8, -5, -5), interpolation=M.BILINEAR)",
        (*ANY, *LABELS),
        RESAMPLED,
    ),
    ("RandomAffine((-15, -15), center=(20, 30), fill=50)", (*BYTES, labelled), NEAREST),
    ("RandomPerspective(0, 1)", (*BYTES, labelled), RESAMPLED),
    ("ColorJitter(brightness=(1.3, 1.3))", (*BYTES, grey), TABLE),
    ("ColorJitter(contrast=(0.6, 0.6))", (*BYTES, grey), TABLE),
    ("ColorJitter(saturation=(1.5, 1.5))", (*BYTES, grey), FILTER),
    ("ColorJitter(hue=(0.13, 0.13))", (*BYTES, grey), COLOUR),
    ("ColorJitter(hue=(-0.4, -0.4))", BYTES, COLOUR),
    ("Grayscale()", (*BYTES, grey), FILTER),
    ("Grayscale(3)", BYTES, FILTER),
    ("RandomGrayscale(1)", BYTES, FILTER),
    ("RandomInvert(1)", BYTES, EXACT),
    ("RandomPosterize(3, 1)", BYTES, EXACT),
    ("RandomSolarize(128, 1)", BYTES, EXACT),
    ("RandomAutocontrast(1)", (*BYTES, grey), TABLE),
    ("RandomEqualize(1)", (*BYTES, grey), TABLE),
    ("RandomAdjustSharpness(1.8, 1)", BYTES, FILTER),
    ("GaussianBlur(23, (1.6, 1.6))", ANY, FILTER),
    ("GaussianBlur(3, (2, 2))", BYTES, FILTER),
    ("ToTensor()", (pil, grey, array), EXACT),
    ("PILToTensor()", (pil, grey), EXACT),
    ("ToPILImage()", (tensor, array), EXACT),
    ("ConvertImageDtype(torch.float32)", (tensor,), EXACT),
    (f"Normalize({MEAN_AND_STD})", (floats,), EXACT),
    (f"Compose([T.Resize(72), T.CenterCrop(64), T.ToTensor(), T.Normalize({MEAN_AND_STD})])", (pil,), RESAMPLED),
    ("RandomHorizontalFlip(0.3)", (pil, labelled), None),
    ("RandomResizedCrop(32)", (pil, labelled), None),
    ("RandomResizedCrop(32, (0.7, 1), (0.2, 0.8))", (pil,), None),
    ("RandomCrop(32, padding=(1, 9, 5, 0))", (pil, labelled), None),
    ("RandomCrop((60, 40), pad_if_needed=True, fill=200)", (pil, class_map), None),
    ("RandomRotation(30)", (pil,), None),
    ("RandomAffine(10, (0.3, 0.1), (0.7, 1.3), 10)", (pil, labelled), None),
    ("RandomPerspective()", (pil, labelled, posed), None),
    ("ColorJitter(0.4, 0.4, 0.4, 0.1)", (pil,), None),
    ("RandomGrayscale(0.2)", (pil,), None),
    ("GaussianBlur(9)", (pil,), None),
    ("RandomErasing(0.7)", (tensor,), None),
    ("RandomErasing(value='random')", (floats,), None),
    ("RandomErasing(1, (0.2, 0.9), value=(0.1, 0.5, 0.9))", (floats,), None),
    ("RandomApply([T.RandomInvert(1), T.CenterCrop(9)], 0.3)", (pil,), None),
    ("RandomChoice([T.RandomInvert(1), T.CenterCrop(9), T.Pad(2)], [5, 1, 2])", (pil,), None),
    ("RandomOrder([T.RandomInvert(1), T.Pad(9)])", (pil,), None),
    ("AutoAugment()", (pil,), None),
    ("AutoAugment(T.AutoAugmentPolicy.CIFAR10, M.BILINEAR, 128)", (pil,), None),
    ("RandAugment()", BYTES, None),
    ("RandAugment(1, 20, interpolation=M.BILINEAR)", (pil,), None),
    ("TrivialAugmentWide(interpolation=M.BILINEAR)", (pil,), None),
    ("AugMix()", (pil,), None),
    ("AugMix(9, 2, 1, 0.5, all_ops=False)", (pil,), None),
]
V2 = [
    ("Resize(None, max_size=77)", (pil,), RESAMPLED),
    ("Pad(6, fill={tv_tensors.Mask: 255, 'others': 0})", (class_map,), EXACT),
    ("ScaleJitter((100, 80), (0.9, 0.9))", (pil, labelled), RESAMPLED),
    ("RandomShortestSize(80, 110)", (pil, labelled), RESAMPLED),
    ("RandomResize(60, 61)", (pil, labelled), RESAMPLED),
    ("JPEG(40)", BYTES, JPEG),
    ("JPEG(93)", (pil,), JPEG),
    ("RGB()", (grey, pil), EXACT),
    ("Identity()", (pil,), EXACT),
    ("ToImage()", (pil, array, tensor, coco), EXACT),
    ("ToPureTensor()", (labelled,), EXACT),
    ("ToDtype(torch.float32, scale=True)", (tensor, labelled), EXACT),
    (
        "ToDtype({tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, 'others': None}, True)",
        (labelled,),
        EXACT,
    ),
    ("ConvertBoundingBoxFormat('XYXY')", (coco, voc), EXACT),
    ("Compose([T.ConvertBoundingBoxFormat('CXCYWH'), T.CenterCrop(60), T.ToPureTensor()])", (labelled, coco), EXACT),
    ("ClampBoundingBoxes()", (labelled,), EXACT),
    ("SanitizeBoundingBoxes(16)", (labelled, coco), EXACT),
    ("Compose([T.CenterCrop(60), T.SanitizeBoundingBoxes(), T.ToImage(), T.ToPureTensor()])", (coco, voc), EXACT),
    ("RandomIoUCrop()", (labelled,), None),
    ("Compose([T.RandomZoomOut(99), T.RandomIoUCrop(), T.SanitizeBoundingBoxes()])", (coco,), None),
    ("RandomZoomOut()", (pil, labelled), None),
    ("ScaleJitter((64, 64))", (labelled,), None),
    ("RandomShortestSize([30, 40, 70], 80)", (pil,), None),
    ("RandomResize(20, 60)", (pil,), None),
    ("RandomPhotometricDistort()", (pil,), None),
    ("RandomChannelPermutation()", (pil,), None),
    ("JPEG((5, 60))", (pil,), None),
]


def _cases(module, calls, skipped=()):
    scope = {"T": module, "M": v1.InterpolationMode, "torch": torch, "tv_tensors": tv_tensors} | vars(module)
    return [
        Case(call, scope, given, tolerance)
        for call, inputs, tolerance in calls
        for given in inputs
        if given not in skipped
    ]


CASES = {"v1": _cases(v1, BOTH, LABELS), "v2": _cases(v2, BOTH + V2)}
