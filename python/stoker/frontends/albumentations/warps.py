"""Rotation, affine maps and perspective."""

from stoker.frontends.albumentations.arguments import (
    ALBUMENTATIONS,
    by_indices,
    need_no_mirrored_labels,
    outside,
    warp_interpolation,
)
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
    ceil,
    chance,
    cos,
    floor,
    integer,
    least,
    maximum,
    minimum,
    most,
    normal,
    of,
    radians,
    sin,
    sqrt,
    tan,
    trunc,
    uniform,
    where,
)
from stoker.program.matrices import Matrix, rotation, scaling, translation

_CENTRE = (WIDTH / 2, HEIGHT / 2)
#: The image's corners, clockwise from the top left, as shares of its sides and in pixels.
_ACROSS, _DOWN = of([0, 1, 1, 0]), of([0, 0, 1, 1])
_CORNERS = (_ACROSS * WIDTH, _DOWN * HEIGHT)


def _warp(step: Step, form: Form, matrix: Matrix, size: Value = SIZE, box_shift: "Value | None" = None) -> list[Action]:
    need_no_mirrored_labels(step, form)
    need(step.rotate_method == "largest_box" or form.boxes == "none", "it turns boxes as ellipses")
    warp = by_indices(form, actions.warp(matrix, warp_interpolation(step), outside(step, form), size))
    if form.boxes == "none":
        return warp
    return [*warp, *([] if box_shift is None else [actions.correct_labels(box_shift=box_shift)]), actions.drop_boxes()]


def _scale(ends: tuple[float, float], is_balanced: bool) -> Value:
    if not is_balanced:
        return uniform(*ends)
    below, above = uniform(min(ends[0], 1), 1), uniform(1, max(ends[1], 1))
    return where(chance(0.5), below, above) if ends[0] < 1 < ends[1] else below if ends[0] < 1 else above


@ALBUMENTATIONS.of("Affine", "ShiftScaleRotate")
def _affine(step: Step, form: Form) -> Program:
    # `ShiftScaleRotate` has copied these to the arguments of `Affine`.
    step.ignore("shift_limit_x", "shift_limit_y", "scale_limit", "rotate_limit")
    pixels, shares = step.translate_px, step.translate_percent
    across, down = (
        integer(*map(int, pixels[axis])) if pixels else trunc(uniform(*shares[axis]) * side) if shares else 0
        for axis, side in (("x", WIDTH), ("y", HEIGHT))
    )
    wider, taller = (_scale(step.scale[axis], step.balanced_scale) for axis in "xy")
    shear_x, shear_y = (-tan(radians(uniform(*step.shear[axis]))) for axis in "xy")
    matrix = (
        scaling(wider, wider if step.keep_ratio else taller)
        .then(rotation(-radians(uniform(*step.rotate))))
        .then(Matrix(b=shear_x, c=across, d=shear_y, f=down))
        .about(*_CENTRE)
    )
    if not step.fit_output:
        return step.doing(*_warp(step, form, matrix))
    # The image is fitted by the corners as pixel indices, and the boxes by the corners as coordinates.
    xs, ys = (axis - 0.5 for axis in matrix.apply(_CORNERS[0] + 0.5, _CORNERS[1] + 0.5))
    left, top = floor(least(xs)), floor(least(ys))
    box_shift = [start - floor(least(axis)) for start, axis in zip((left, top), matrix.apply(*_CORNERS), strict=True)]
    fitted = matrix.then(translation(-left, -top))
    is_still = most(abs(of(fitted) - Matrix())) < 1e-8
    size = where(is_still, SIZE, [ceil(most(ys)) - top + 1, ceil(most(xs)) - left + 1])
    return step.doing(*_warp(step, form, fitted, size, box_shift))


def _largest_upright(angle: Expression) -> Expression:
    """The height and the width of the largest upright rectangle within the turned image."""
    sine, cosine, short = abs(sin(angle)), abs(cos(angle)), least(SIZE)
    is_narrow = (short <= 2 * sine * cosine * most(SIZE)) | (abs(sine - cosine) < 1e-10)
    at_two_sides = short / 2 / where(WIDTH >= HEIGHT, [cosine, sine], [sine, cosine])
    return where(is_narrow, at_two_sides, (SIZE * cosine - SIZE[[1, 0]] * sine) / (cosine * cosine - sine * sine))


@ALBUMENTATIONS.of("Rotate")
def _rotate(step: Step, form: Form) -> Program:
    angle = radians(uniform(*step.limit))
    warp = _warp(step, form, rotation(-angle).about(*_CENTRE))
    if not step.crop_border:
        return step.doing(*warp)
    size = _largest_upright(angle)
    start, end = maximum(trunc(SIZE / 2 - size / 2), 0), minimum(trunc(SIZE / 2 + size / 2), SIZE)
    return step.doing(*warp, actions.crop([start, end - start]))


@ALBUMENTATIONS.of("SafeRotate")
def _safe_rotate(step: Step, form: Form) -> Program:
    step.ignore("scale", "translate_percent", "translate_px", "rotate", "fit_output", "shear")
    step.ignore("keep_ratio", "balanced_scale")
    angle = radians(uniform(*step.limit))
    shrink = SIZE / trunc(SIZE * abs(cos(angle)) + SIZE[[1, 0]] * abs(sin(angle)))
    # The image ends up half a pixel off its centre, and its boxes do not.
    matrix = rotation(-angle).then(scaling(shrink[1], shrink[0])).about(*_CENTRE).then(translation(0.5, 0.5))
    return step.doing(*_warp(step, form, matrix, box_shift=[-0.5, -0.5]))


def _unprojected(xs: Expression, ys: Expression, x: Value, y: Value) -> tuple[Expression, Expression]:
    """Where a point goes when the quadrilateral of these corners becomes the unit square (Heckbert, 1989)."""
    (x0, x1, x2, x3), (y0, y1, y2, y3) = ([axis[corner] for corner in range(4)] for axis in (xs, ys))
    bend_x, bend_y = x0 - x1 + x2 - x3, y0 - y1 + y2 - y3
    area = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2)
    g, h = (bend_x * (y3 - y2) - bend_y * (x3 - x2)) / area, (bend_y * (x1 - x2) - bend_x * (y1 - y2)) / area
    a, b = x1 - x0 + g * (x1 - x), x3 - x0 + h * (x3 - x)
    d, e = y1 - y0 + g * (y1 - y), y3 - y0 + h * (y3 - y)
    return ((x - x0) * e - (y - y0) * b) / (a * e - b * d), ((y - y0) * a - (x - x0) * d) / (a * e - b * d)


@ALBUMENTATIONS.of("Perspective")
def _perspective(step: Step, form: Form) -> Program:
    spread = uniform(*step.scale)
    xs, ys = (abs(at - abs(normal(0, spread, 4)) % 0.32) * side for at, side in ((_ACROSS, WIDTH), (_DOWN, HEIGHT)))
    if step.fit_output:
        moved = zip(_unprojected(xs, ys, *_CORNERS), (WIDTH, HEIGHT), strict=True)
        (xs, ys), (to_xs, to_ys) = _CORNERS, (round((axis - least(axis)) * side) for axis, side in moved)
        height, width = most(to_ys), most(to_xs)
    else:
        to_xs, to_ys = _CORNERS
        lengths = maximum(sqrt((xs - xs[[1, 2, 3, 0]]) ** 2 + (ys - ys[[1, 2, 3, 0]]) ** 2), 2)
        height, width = trunc(most(lengths[[1, 3]])), trunc(most(lengths[[0, 2]]))
    if step.keep_size:
        to_xs, to_ys, height, width = to_xs * WIDTH / width, to_ys * HEIGHT / height, HEIGHT, WIDTH
    start, end = (of(corners)[[0, 4, 1, 5, 2, 6, 3, 7]] + 0.5 for corners in ([xs, ys], [to_xs, to_ys]))
    beyond = outside(step, form, spreads=False)
    warp = actions.perspective(start, end, warp_interpolation(step), beyond, [height, width])
    return step.doing(*by_indices(form, warp, boxes=0.5))
