"""Blurs, sharpening, and the loss of detail."""

from collections.abc import Sequence

from stoker.frontends.albumentations.arguments import ALBUMENTATIONS, NEAREST, between, resampler
from stoker.frontends.albumentations.colours import ANY_CHANNELS
from stoker.frontends.albumentations.sizes import SIZE
from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step, need, need_bytes
from stoker.program import Program, actions, operation
from stoker.program.actions import Interpolation, Outside, in_turn
from stoker.program.expressions import (
    Expression,
    arange,
    ceil,
    chance,
    clip,
    cos,
    exp,
    integer,
    maximum,
    minimum,
    parameter,
    radians,
    sin,
    total,
    trunc,
    uniform,
    where,
)
from stoker.program.matrices import Matrix


def _odd(ends: Sequence[int]) -> Expression:
    low, high = (max(end | 1, 3) // 2 for end in ends)
    return 2 * integer(low, max(low, high)) + 1


def _offsets(side: Expression) -> tuple[Expression, Expression]:
    """The x and the y of each weight of a square, from its middle."""
    places = arange(side * side)
    return places % side - side // 2, places // side - side // 2


@ALBUMENTATIONS.of("Blur")
def _blur(step: Step, form: Form) -> Program:
    return Program("Blur", operation("average_blur", size=[parameter(_odd(step.blur_limit)), None]))


@ALBUMENTATIONS.of("MedianBlur")
def _median_blur(step: Step, form: Form) -> Program:
    need_bytes(form, ANY_CHANNELS)
    return Program("MedianBlur", operation("median_blur", size=parameter(_odd(step.blur_limit))))


@ALBUMENTATIONS.of("GaussianBlur")
def _gaussian_blur(step: Step, form: Form) -> Program:
    need_bytes(form, ANY_CHANNELS)
    need(step.sigma_limit[1] > 0, "its sigma is 0")
    sigma, side = uniform(*step.sigma_limit), integer(*step.blur_limit)
    return step.doing(actions.gaussian_blur(sigma, where(side, side // 2, trunc(3.5 * sigma)), "reflect"))


@ALBUMENTATIONS.of("MotionBlur")
def _motion_blur(step: Step, form: Form) -> Program:
    need_bytes(form, ANY_CHANNELS)
    side, angle = _odd(step.blur_limit), radians(uniform(*step.angle_range))
    reach, direction, taps = side // 2, clip(uniform(*step.direction_range), -1, 1), arange(side)
    start, end = reach * (maximum(direction, 0) - 1), reach * (minimum(direction, 0) + 1)
    along = start + taps * ((end - start) / (side - 1))
    x, y = (
        clip(round(reach + slope * along + uniform(-0.5, 0.5) * reach * bool(step.allow_shifted)), 0, side - 1)
        for slope in (cos(angle), sin(angle))
    )
    places = y * side + x
    # The taps that fall on one pixel are neighbours, and count once.
    distinct = 1 + total(abs(places - places[maximum(taps - 1, 0)]) > 0)
    return step.doing(actions.convolve(side, 1 / distinct, places))


@ALBUMENTATIONS.of("AdvancedBlur")
def _advanced_blur(step: Step, form: Form) -> Program:
    need_bytes(form, ANY_CHANNELS)
    need(step.sigma_x_limit[1] > 0 and step.sigma_y_limit[1] > 0, "a sigma is 0")
    side, angle = _odd(step.blur_limit), radians(uniform(*step.rotate_limit))
    x, y = _offsets(side)
    along = (x * cos(angle) + y * sin(angle)) / uniform(*step.sigma_x_limit)
    athwart = (y * cos(angle) - x * sin(angle)) / uniform(*step.sigma_y_limit)
    power = uniform(1, where(chance(0.5), *step.beta_limit))
    weights = exp(-0.5 * (along * along + athwart * athwart) ** power) * between(step.noise_limit, side * side)
    return step.doing(actions.convolve(side, weights / total(weights)))


@ALBUMENTATIONS.of("Sharpen")
def _sharpen(step: Step, form: Form) -> Program:
    need_bytes(form, ANY_CHANNELS)
    need(step.method == "kernel", f"its method is {step.method}")
    step.ignore("kernel_size", "sigma")
    alpha, lightness = (parameter(uniform(*ends)) for ends in (step.alpha, step.lightness))
    return Program("Sharpen", operation("sharpen", alpha=alpha, lightness=lightness))


@ALBUMENTATIONS.of("Emboss")
def _emboss(step: Step, form: Form) -> Program:
    need_bytes(form, ANY_CHANNELS)
    alpha, strength = (parameter(uniform(*ends)) for ends in (step.alpha, step.strength))
    return Program("Emboss", operation("emboss", alpha=alpha, strength=strength))


@ALBUMENTATIONS.of("ImageCompression")
def _compression(step: Step, form: Form) -> Program:
    need_bytes(form)
    need(step.compression_type == "jpeg", f"it compresses as {step.compression_type}")
    # The operation takes imgaug's measure, a whole number from which it works out the quality again.
    compression = ceil(101 * (1 - (integer(*step.quality_range) - 0.5) / 99))
    jpeg = Program("ImageCompression", operation("jpeg", compression=parameter(compression)))
    # OpenCV's encoder takes the first channel for blue.
    swaps = [step.doing(actions.channels([2, 1, 0]))] * (form.channels == 3)
    return in_turn("ImageCompression", [*swaps, jpeg, *swaps])


@ALBUMENTATIONS.of("Downscale")
def _downscale(step: Step, form: Form) -> Program:
    need_bytes(form, (1, 2, 3, 4))
    down, up = (step.interpolation_pair[way] for way in ("downscale", "upscale"))
    samplings: dict[int, Interpolation] = {0: "nearest", 1: "linear", 2: "cubic"}
    need(down in samplings, f"it shrinks with OpenCV's interpolation {down}")
    # OpenCV shrinks by the scale itself, and not by the rounded size. Its nearest pixel is the one under a corner.
    scale = uniform(*step.scale_range)
    shift = 0.5 - scale / 256 if down == NEAREST else 0
    shrink = actions.warp(
        Matrix(scale, 0, shift, 0, scale, shift), samplings[down], Outside("edge"), round(SIZE * scale)
    )
    return step.doing(actions.images_only(shrink, actions.resize(SIZE, resampler(up), resampler(up))))
