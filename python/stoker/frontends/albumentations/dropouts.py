"""Erasing rectangles, pixels and channels."""

from collections.abc import Sequence

from stoker.frontends.albumentations.arguments import ALBUMENTATIONS
from stoker.frontends.albumentations.colours import by_channel, tabulated
from stoker.frontends.albumentations.noises import elementwise
from stoker.frontends.albumentations.sizes import SIZE
from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step, need
from stoker.program import Program, actions
from stoker.program.actions import Action
from stoker.program.expressions import (
    HEIGHT,
    WIDTH,
    Expression,
    Value,
    arange,
    clip,
    count,
    integer,
    least,
    maximum,
    minimum,
    of,
    permutation,
    running_total,
    sqrt,
    trunc,
    uniform,
    where,
)


def _areas(holes: Expression, tops: Value, lefts: Value, heights: Value, widths: Value) -> Expression:
    """The four numbers of each hole in turn. Each argument has a value for each hole, or one for all."""
    zeros, places = arange(holes) * 0, arange(4 * holes)
    return of([zeros + part for part in (tops, lefts, heights, widths)])[places % 4 * holes + places // 4]


def _erased(step: Step, form: Form, areas: Expression, *checks: Action) -> Program:
    fill, mask_fill, is_bytes = step.fill, step.fill_mask, form.dtype == "uint8"
    if fill == "random":
        erase = actions.erase_at_random(areas, None)
    elif fill == "random_uniform":
        draws = count(areas) / 4 * form.channels
        erase = actions.erase_at_random(areas, integer(0, 255, draws) if is_bytes else uniform(size=draws))
    else:
        need(not isinstance(fill, str), f"it fills by {fill}")
        need(not isinstance(fill, Sequence) or len(fill) == form.channels, "its fill is for other channels")
        erase = actions.erase(areas, trunc(fill) if is_bytes else fill)
    need(mask_fill is None or float(mask_fill).is_integer(), "it fills masks with a fraction")
    boxes = step.processors["bboxes"].params if form.boxes != "none" else None
    hides_points = form.has_points and bool(step.processors["keypoints"].params.remove_invisible)
    if boxes is None and mask_fill is None and not hides_points:
        return step.doing(*checks, erase)
    area, visibility = (0, 0) if boxes is None else (boxes.min_area, boxes.min_visibility)
    return step.doing(*checks, erase, actions.holes(areas, mask_fill, area, visibility, hides_points))


@ALBUMENTATIONS.of("CoarseDropout")
def _coarse_dropout(step: Step, form: Form) -> Program:
    holes, in_pixels = integer(*step.num_holes_range), step.hole_height_range[1] >= 1
    heights, widths = (
        integer(int(low), minimum(int(high), side), holes) if in_pixels else trunc(side * uniform(low, high, holes))
        for (low, high), side in ((step.hole_height_range, HEIGHT), (step.hole_width_range, WIDTH))
    )
    tops, lefts = integer(0, HEIGHT - heights, holes), integer(0, WIDTH - widths, holes)
    return _erased(step, form, _areas(holes, tops, lefts, heights, widths))


@ALBUMENTATIONS.of("Erasing")
def _erasing(step: Step, form: Form) -> Program:
    (narrowest, widest), (smallest, largest) = step.ratio, (HEIGHT * WIDTH * share for share in step.scale)
    largest = least([largest, HEIGHT * HEIGHT * narrowest, WIDTH * WIDTH / widest])
    area = uniform(smallest, largest)
    aspect = uniform(maximum(area / (HEIGHT * HEIGHT), narrowest), minimum(WIDTH * WIDTH / area, widest))
    size = round(sqrt([area / aspect, area * aspect]))
    return _erased(step, form, where(smallest <= largest, [integer(0, SIZE - size, 2), size], []))


@ALBUMENTATIONS.of("GridDropout")
def _grid_dropout(step: Step, form: Form) -> Program:
    units, shifts, checks = step.unit_size_range, step.shift_xy[::-1], list[Action]()
    if step.holes_number_xy:
        # The library takes the first number for the rows.
        grid = of(step.holes_number_xy)
    elif units is None:
        grid = SIZE // maximum(SIZE // 10, 2)
    else:
        grid = SIZE // integer(units[0], units[1] - 1)
        checks.append(actions.require(least(SIZE) >= units[1], "its cells do not fit an image of {} x {}", SIZE))
    holes = grid[0] * grid[1]
    starts, lengths = [], []
    for axis, cell in enumerate((arange(holes) // grid[1], arange(holes) % grid[1])):
        side, cells = SIZE[axis], grid[axis]
        spans = side // cells + (permutation(cells) < side % cells)
        length = maximum(trunc(clip(spans * step.ratio, 1, spans - 1)), 0)[cell]
        offset = integer(0, spans[cell] - length, holes) if step.random_offset else shifts[axis]
        starts.append(clip((running_total(spans) - spans)[cell] + offset, 0, side - length))
        lengths.append(length)
    return _erased(step, form, _areas(holes, *starts, *lengths), *checks)


@ALBUMENTATIONS.of("XYMasking")
def _xy_masking(step: Step, form: Form) -> Program:
    columns, rows = integer(*step.num_masks_x), integer(*step.num_masks_y)
    (narrowest, widest), (lowest, tallest) = step.mask_x_length, step.mask_y_length
    widths, heights = integer(narrowest, widest, columns), integer(lowest, tallest, rows)
    upright = _areas(columns, 0, integer(0, WIDTH - widths, columns), HEIGHT, widths)
    level = _areas(rows, integer(0, HEIGHT - heights, rows), 0, heights, WIDTH)
    fits = actions.require(least([tallest, widest] <= SIZE), "its stripes do not fit an image of {} x {}", SIZE)
    return _erased(step, form, of([upright, level]), fits)


@ALBUMENTATIONS.of("ChannelDropout")
def _channel_dropout(step: Step, form: Form) -> Program:
    need(step.channel_drop_range[1] < form.channels, "it would drop all channels")
    levels, is_dropped = by_channel(permutation(form.channels) < integer(*step.channel_drop_range), form.channels)
    return tabulated(step, form, where(is_dropped, step.fill, levels))


@ALBUMENTATIONS.of("PixelDropout")
def _pixel_dropout(step: Step, form: Form) -> Program:
    need(step.mask_drop_value is None, "it drops pixels of masks")
    need(step.per_channel or form.boxes == "none", "it filters boxes by their dropped pixels")
    need(isinstance(step.drop_value, int | float), "it fills with a colour")
    if step.drop_value == 0:
        return elementwise(
            step, form, "multiply", step.per_channel, value={"binomial": {"float": 1 - step.dropout_prob}}
        )
    is_dropped, level = {"binomial": {"float": step.dropout_prob}}, {"int": int(step.drop_value)}
    return elementwise(step, form, "replace", step.per_channel, mask=is_dropped, replacement=level)
