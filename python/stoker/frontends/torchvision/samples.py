"""torchvision's samples as arrays, and back: a PIL image, a tensor, or any nest of them with `tv_tensors` as labels."""

import sys
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stoker import _native
from stoker.errors import ArgumentError
from stoker.frontends.library import Arrays, Form, InPython, Pixels, Taken
from stoker.frontends.lowerings import need
from stoker.frontends.torchvision.conversions import PURE, MaskDtype, box_format

if TYPE_CHECKING:
    from torch import Tensor

_PIL_CHANNELS = {"RGB": 3, "L": 1}
#: From each format of boxes to x1, y1, x2 and y2.
_TO_EDGES = {
    "XYXY": np.eye(4),
    "XYWH": np.array([[1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1]]),
    "CXCYWH": np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]]),
}


def take(sample: object) -> Taken:
    if isinstance(sample, tuple | list | dict):
        return _Nest(sample).taken()
    return Taken(
        _form_of(sample), lambda: Arrays([_pixels(sample)], []), lambda arrays, form: in_form(arrays[0][0], form)
    )


def _role(leaf: object) -> str:
    """The name of its class if that is torchvision's or torch's own, or else "pil", "array" or ""."""
    if isinstance(leaf, Image.Image):
        return "pil"
    if (torch := sys.modules.get("torch")) is not None and isinstance(leaf, torch.Tensor):
        kind = type(leaf)
        return kind.__name__ if kind is torch.Tensor or kind.__module__.startswith("torchvision.") else "a subclass"
    return "array" if type(leaf) is np.ndarray else ""


def _check_plain(tensor: "Tensor") -> None:
    need(tensor.is_cpu and not tensor.requires_grad, "a tensor is not on the CPU, or needs its gradient")
    need("bfloat" not in str(tensor.dtype), "a tensor holds bfloat16")


def _form_of(image: object) -> Form:
    match _role(image):
        case "pil":
            mode = cast(Image.Image, image).mode
            need(mode in _PIL_CHANNELS, f"the image has the mode {mode}")
            form = Form("pil", "uint8", _PIL_CHANNELS[mode])
        case "array":
            array = cast(Pixels, image)
            need(array.ndim == 3, f"the array has {array.ndim} axes")
            form = Form("array", array.dtype.name, array.shape[2])
        case "Tensor" | "Image" as role:
            _check_plain(tensor := cast("Tensor", image))
            need(tensor.ndim == 3, f"the tensor has {tensor.ndim} axes")
            form = Form("tensor" if role == "Tensor" else "image", str(tensor.dtype)[len("torch.") :], tensor.shape[0])
        case _:
            raise InPython(f"it gets a {type(image).__name__}")
    need(form.dtype in ("uint8", "float32"), f"the image holds {form.dtype}")
    need(0 < form.channels <= 64, f"the image has {form.channels} channels")
    return form


def _numpy(tensor: "Tensor") -> Pixels:
    return cast(Pixels, tensor.as_subclass(sys.modules["torch"].Tensor).numpy())


def _pixels(image: object) -> Pixels:
    if isinstance(image, Image.Image) and image.mode == "RGB":
        # Pillow copies its four bytes a pixel three times as fast as it packs them.
        padded = np.frombuffer(image.tobytes("raw", "RGBX"), np.uint8)
        return _native.repacked(padded.reshape(image.height, image.width, 4))
    if isinstance(image, Image.Image | np.ndarray):
        return np.asarray(image)
    return _numpy(cast("Tensor", image)).transpose(1, 2, 0)


def size_of(image: object) -> tuple[int, ...]:
    """The height and the width."""
    if isinstance(image, Image.Image):
        return image.height, image.width
    shape = tuple(getattr(image, "shape", ()))
    return shape[:2] if isinstance(image, np.ndarray) else shape[-2:]


def in_form(pixels: Pixels, form: Form) -> object:
    """`pixels` has three axes, in the form's order."""
    if form.kind == "pil" and form.channels == 3:
        return Image.frombytes("RGB", (pixels.shape[1], pixels.shape[0]), _native.repacked(pixels).data, "raw", "RGBX")
    if form.kind == "pil":
        return Image.fromarray(pixels[..., 0])
    if form.kind == "array":
        return pixels
    tensor = sys.modules["torch"].from_numpy(pixels)
    return tensor if form.kind == "tensor" else tensor.as_subclass(sys.modules["torchvision.tv_tensors"].Image)


class _Nest:
    """Leaves are known by their places among all leaves."""

    def __init__(self, sample: object) -> None:
        need("torchvision.tv_tensors" in sys.modules, f"it gets a {type(sample).__name__}")
        self._sample, self._tree = sample, sys.modules["torch.utils._pytree"]
        self._leaves, self._structure = self._tree.tree_flatten(sample)
        places: dict[str, list[int]] = {}
        for place, leaf in enumerate(self._leaves):
            places.setdefault(_role(leaf), []).append(place)
        tensors = places.pop("Tensor", [])
        # A plain tensor is an image only if there is no other, and then only the first is.
        self._images = sorted(places.pop("pil", []) + places.pop("Image", [])) or tensors[:1]
        self._masks, self._boxes, self._points = (
            places.pop(role, []) for role in ("Mask", "BoundingBoxes", "KeyPoints")
        )
        places.pop("", None)
        need(not places, f"the sample holds {' and '.join(places)}")
        need(self._images and min(tensors + self._images) == self._images[0], "the sample does not start with an image")
        need(len(self._boxes) < 2 and len(self._points) < 2, "the sample has several sets of boxes or keypoints")

    def taken(self) -> Taken:
        leaves = self._leaves
        form, *others = (_form_of(leaves[place]) for place in self._images)
        need(all(other == form for other in others), "the sample's images are of several kinds")
        size = size_of(leaves[self._images[0]])
        for place in self._masks + self._boxes + self._points:
            _check_plain(label := leaves[place])
            need(tuple(getattr(label, "canvas_size", label.shape[-2:])) == size, "a label is for another size of image")
        for boxes in (leaves[place] for place in self._boxes):
            name, is_float = boxes.format.name, boxes.is_floating_point()
            need(name == "XYXY" or (name in _TO_EDGES and is_float), f"the boxes are {name} of {boxes.dtype}")
            need(boxes.ndim == 2 and getattr(boxes, "clamping_mode", True), "the boxes are stacked, or not clamped")
            form = form._replace(boxes="float" if is_float else "whole")
        need(all(leaves[place].is_floating_point() for place in self._points), "the keypoints are whole numbers")
        form = form._replace(has_points=bool(self._points), is_bare=False, has_several_images=bool(others))
        return Taken(form, self._arrays, self._rebuilt)

    def _arrays(self) -> Arrays:
        leaves, masks = self._leaves, list[Pixels]()
        for mask in (_numpy(leaves[place]) for place in self._masks):
            masks.extend(mask.reshape(-1, *mask.shape[-2:]))
        boxes = [_numpy(leaves[place]) @ _TO_EDGES[leaves[place].format.name] for place in self._boxes]
        points = [_numpy(leaves[place]).astype(np.float64) for place in self._points]
        images = [_pixels(leaves[place]) for place in self._images]
        return Arrays(images, masks, next(iter(boxes), None), next(iter(points), None))

    def _rebuilt(self, arrays: Arrays, form: Form) -> object:
        torch, tv_tensors = sys.modules["torch"], sys.modules["torchvision.tv_tensors"]
        leaves, masks = list(self._leaves), iter(arrays.masks)
        size = arrays.images[0].shape[1:] if form.is_planar else arrays.images[0].shape[:2]
        kept = np.ones(0, bool) if arrays.boxes is None else ~np.isnan(arrays.boxes[:, 0])
        getters = [getter for getter in form.pending if callable(getter)]
        found = [labels for getter in getters if (labels := getter(self._sample)) is not None]
        named = [label for labels in found for label in (labels if isinstance(labels, tuple | list) else [labels])]
        if odd := [len(label) for label in named if len(label) != len(kept)]:
            raise ArgumentError(f"there are {len(kept)} boxes, but {odd[0]} labels")

        def put(place: int, values: NDArray[np.generic], dtype: object = None, **fields: object) -> None:
            like = self._leaves[place]
            tensor = torch.from_numpy(values).to(dtype or like.dtype)
            leaves[place] = tensor if PURE in form.pending else tv_tensors.wrap(tensor, like=like, **fields)

        for place, pixels in zip(self._images, arrays.images, strict=True):
            leaves[place] = in_form(pixels, form)
        for place in self._masks:
            like = _numpy(self._leaves[place])
            planes = [next(masks) for _ in range(int(np.prod(like.shape[:-2])))]
            stack = np.array(planes, like.dtype).reshape(*like.shape[:-2], *size)
            dtypes = [cast_to.dtype for cast_to in form.pending if isinstance(cast_to, MaskDtype)]
            put(place, stack[kept] if getters and len(stack) == len(kept) else stack, *dtypes[-1:])
        for place in self._boxes:
            name = box_format(form, leaves[place].format.name)
            boxes = cast(NDArray[np.float64], arrays.boxes)[kept] @ np.linalg.inv(_TO_EDGES[name])
            put(place, boxes, canvas_size=size, format=tv_tensors.BoundingBoxFormat[name])
        for place in self._points:
            points = cast(NDArray[np.float64], arrays.points).reshape(leaves[place].shape)
            put(place, points[kept] if any(label is leaves[place] for label in named) else points, canvas_size=size)
        for place, leaf in enumerate(self._leaves):
            if leaves[place] is leaf and any(label is leaf for label in named):
                leaves[place] = leaf[torch.from_numpy(kept)]
        return self._tree.tree_unflatten(leaves, self._structure)
