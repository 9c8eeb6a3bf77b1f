"""Flips, crops, padding and resizes."""

from collections.abc import Sequence

from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step, need
from stoker.frontends.torchvision.arguments import TORCHVISION, is_v2, outside, pair, resize, settled
from stoker.program import Program, actions
from stoker.program.actions import Action, Outside
from stoker.program.expressions import (
    BOXES,
    HEIGHT,
    WIDTH,
    Expression,
    Value,
    choice,
    clip,
    integer,
    log_uniform,
    maximum,
    minimum,
    most,
    of,
    retry,
    single,
    sqrt,
    trunc,
    uniform,
    where,
)

_SHORT, _LONG = minimum(HEIGHT, WIDTH), maximum(HEIGHT, WIDTH)
#: `RandomIoUCrop` would choose another overlap for ever; after so many, the image stays whole.
_MOST_OVERLAPS = 100


@TORCHVISION.of("RandomHorizontalFlip")
def _horizontal_flip(step: Step, form: Form) -> Program:
    return step.at_its_rate(
        step.doing(actions.FLIP_LEFT_RIGHT, *[actions.shift_labels(points=(-1, 0))] * form.has_points)
    )


@TORCHVISION.of("RandomVerticalFlip")
def _vertical_flip(step: Step, form: Form) -> Program:
    return step.at_its_rate(step.doing(actions.FLIP_UP_DOWN, *[actions.shift_labels(points=(0, -1))] * form.has_points))


def _resized(step: Step, size: Value, form: Form) -> list[Action]:
    return [resize(size, step.interpolation, step.antialias, form), *settled(form, clamps=False)]


def by_short_side(side: "Value | None", longest: int | None) -> Expression:
    short, long = (_LONG, of(1e9)) if side is None else (of(side), trunc(_LONG * side / _SHORT))
    if longest is not None:
        ratio = (_SHORT, _LONG) if side is None else (short, long)
        short, long = where(long > longest, trunc(longest * ratio[0] / ratio[1]), short), minimum(long, longest)
    return where(WIDTH <= HEIGHT, [long, short], [short, long])


@TORCHVISION.of("Resize")
def _resize(step: Step, form: Form) -> Program:
    size, longest = [step.size] if isinstance(step.size, int | None) else step.size, step.max_size
    is_valid = longest is None or (len(size) == 1 and (size[0] is None or size[0] < longest))
    need(is_valid, "its max_size does not go with its size")
    return step.doing(*_resized(step, step.size if len(size) == 2 else by_short_side(size[0], longest), form))


@TORCHVISION.of("RandomResize")
def _random_resize(step: Step, form: Form) -> Program:
    return step.doing(*_resized(step, by_short_side(integer(step.min_size, step.max_size - 1), None), form))


@TORCHVISION.of("RandomShortestSize")
def _random_shortest_size(step: Step, form: Form) -> Program:
    ratio = minimum(choice(step.min_size) / _SHORT, (step.max_size or float("inf")) / _LONG)
    return step.doing(*_resized(step, trunc(ratio * [HEIGHT, WIDTH]), form))


@TORCHVISION.of("ScaleJitter")
def _scale_jitter(step: Step, form: Form) -> Program:
    fit = single(minimum(step.target_size[1] / HEIGHT, step.target_size[0] / WIDTH))
    ratio = single(fit * single(uniform(*step.scale_range)))
    return step.doing(*_resized(step, trunc(single(ratio * [HEIGHT, WIDTH])), form))


def random_area(scale: Sequence[float], ratio: Sequence[float]) -> Expression:
    """The crop of Inception's recipe: ten tries at a share of the area and an aspect, and then the middle."""

    def attempt() -> tuple[Value, Value]:
        area, aspect = HEIGHT * WIDTH * uniform(*scale), log_uniform(*ratio)
        height, width = round(sqrt(area / aspect)), round(sqrt(area * aspect))
        fits = (height > 0) & (height <= HEIGHT) & (width > 0) & (width <= WIDTH)
        return fits, [integer(0, HEIGHT - height), integer(0, WIDTH - width), height, width]

    aspect = clip(WIDTH / HEIGHT, min(ratio), max(ratio))
    height, width = minimum(round(WIDTH / aspect), HEIGHT), minimum(round(HEIGHT * aspect), WIDTH)
    return retry(10, attempt, [(HEIGHT - height) // 2, (WIDTH - width) // 2, height, width])


@TORCHVISION.of("RandomResizedCrop")
def _random_resized_crop(step: Step, form: Form) -> Program:
    crop = actions.crop(random_area(step.scale, step.ratio))
    return step.doing(crop, *settled(form), *_resized(step, step.size, form))


def centre_crop(size: Sequence[int], beyond: Outside) -> list[Action]:
    """An image that is too small is padded."""
    (top, bottom, down), (left, right, across) = (
        (maximum(wanted - side, 0) // 2, (maximum(wanted - side, 0) + 1) // 2, round(maximum(side - wanted, 0) / 2))
        for wanted, side in zip(size, (HEIGHT, WIDTH), strict=True)
    )
    return [actions.pad(top, right, bottom, left, beyond), actions.crop([down, across, *size])]


@TORCHVISION.of("CenterCrop")
def _center_crop(step: Step, form: Form) -> Program:
    return step.doing(*centre_crop(step.size, Outside()), *settled(form))


def _sides(padding: int | Sequence[int]) -> list[int]:
    """The top, the right, the bottom and the left, from torchvision's orders."""
    left, top, right, bottom = padding if isinstance(padding, Sequence) and len(padding) == 4 else pair(padding) * 2
    need(min(left, top, right, bottom) >= 0, "its padding is negative")
    return [top, right, bottom, left]


@TORCHVISION.of("Pad")
def _pad(step: Step, form: Form) -> Program:
    top, right, bottom, left = _sides(step.padding)
    return step.doing(actions.pad(top, right, bottom, left, outside(step, form, step.padding_mode)), *settled(form))


@TORCHVISION.of("RandomCrop")
def _random_crop(step: Step, form: Form) -> Program:
    (height, width), padding = step.size, step.padding
    if padding and is_v2(step.transform_object):
        padding = [padding[side] for side in (0, 2, 1, 3)]
    top, right, bottom, left = _sides(padding or 0)
    rows, columns = HEIGHT + top + bottom, WIDTH + left + right
    down, across = (maximum(lack, 0) * step.pad_if_needed for lack in (height - rows, width - columns))
    rows, columns = rows + 2 * down, columns + 2 * across
    message = "the crop of {} x {} pixels is larger than the image of {} x {}"
    is_moved = (rows > HEIGHT) | (columns > WIDTH) | (rows > height) | (columns > width)
    return step.doing(
        actions.require((rows >= height) & (columns >= width), message, height, width, rows, columns),
        actions.pad(down + top, across + right, down + bottom, across + left, outside(step, form, step.padding_mode)),
        actions.crop([integer(0, rows - height), integer(0, columns - width), height, width]),
        *(actions.when(is_moved, rule) for rule in settled(form)),
    )


@TORCHVISION.of("RandomZoomOut")
def _random_zoom_out(step: Step, form: Form) -> Program:
    zoom = uniform(*step.side_range)
    down, across = trunc(HEIGHT * zoom) - HEIGHT, trunc(WIDTH * zoom) - WIDTH
    top, left = trunc(down * uniform()), trunc(across * uniform())
    padding = actions.pad(top, across - left, down - top, left, outside(step, form))
    return step.at_its_rate(step.doing(padding, *settled(form)))


@TORCHVISION.of("RandomIoUCrop")
def _random_iou_crop(step: Step, form: Form) -> Program:
    need(form.boxes != "none", "the sample has no boxes")
    x1, y1, x2, y2 = BOXES

    def with_overlap(overlap: Expression) -> tuple[Value, Value]:
        height, width = (trunc(side * uniform(step.min_scale, step.max_scale)) for side in (HEIGHT, WIDTH))
        top, left = trunc((HEIGHT - height) * uniform()), trunc((WIDTH - width) * uniform())
        aspect, bottom, right = width / height, top + height, left + width
        is_inside = (x1 + x2 > 2 * left) * (x1 + x2 < 2 * right) * (y1 + y2 > 2 * top) * (y1 + y2 < 2 * bottom)
        shared = (minimum(x2, right) - maximum(x1, left)) * (minimum(y2, bottom) - maximum(y1, top))
        best = most(where(is_inside, shared / ((x2 - x1) * (y2 - y1) + height * width - shared), -1))
        is_shapely = (aspect >= step.min_aspect_ratio) & (aspect <= step.max_aspect_ratio)
        return is_shapely & (best >= overlap), [top, left, height, width]

    def attempt() -> tuple[Value, Value]:
        overlap = choice(step.options)
        area = where(overlap >= 1, [0] * 4, retry(step.trials, lambda: with_overlap(overlap), [-1] * 4))
        return area[0] >= 0, area

    area = retry(_MOST_OVERLAPS, attempt, [0] * 4)
    off_centre = actions.label_rule("zero_boxes_off_centre")
    return step.doing(actions.when(area[2] > 0, actions.crop(area), off_centre, *settled(form)))
