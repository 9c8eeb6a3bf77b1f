"""Colour, blur, compression and erasing."""

from collections.abc import Sequence

from stoker.frontends import pillow
from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step, need, need_bytes
from stoker.frontends.torchvision.arguments import TORCHVISION, is_v2
from stoker.program import Program, actions, operation, some_of
from stoker.program.actions import in_turn, one_of, sometimes
from stoker.program.expressions import (
    HEIGHT,
    WIDTH,
    Expression,
    Value,
    ceil,
    integer,
    log_uniform,
    parameter,
    permutation,
    retry,
    sqrt,
    trunc,
    uniform,
)

_ENHANCERS = {"brightness": "Brightness", "contrast": "Contrast", "saturation": "Color"}


def _jitters(step: Step, form: Form) -> dict[str, Program]:
    need_bytes(form)
    limits = {name: getattr(step, name) for name in _ENHANCERS}
    jitters = {name: pillow.enhance(_ENHANCERS[name], uniform(*ends), form) for name, ends in limits.items() if ends}
    if step.hue and form.channels == 3:
        turn = uniform(*step.hue)
        # Pillow keeps the hue in 255 steps, and rounds it down.
        jitters["hue"] = step.doing(actions.turn_hue((trunc(turn * 255) - 0.5) / 255 if form.kind == "pil" else turn))
    return jitters


@TORCHVISION.of("ColorJitter")
def _color_jitter(step: Step, form: Form) -> Program:
    return Program("ColorJitter", some_of(random_order=True), list(_jitters(step, form).values()))


@TORCHVISION.of("RandomChannelPermutation")
def _channel_permutation(step: Step, form: Form) -> Program:
    return step.doing(actions.channels(permutation(form.channels)))


@TORCHVISION.of("RandomPhotometricDistort")
def _photometric_distort(step: Step, form: Form) -> Program:
    jitters = _jitters(step, form) | {"channels": step.doing(actions.channels(permutation(form.channels)))}
    orders = (
        ("brightness", "contrast", "saturation", "hue", "channels"),
        ("brightness", "saturation", "hue", "contrast", "channels"),
    )
    name = step.step_name
    return one_of(
        name,
        [in_turn(name, [sometimes(step.p, jitters[each]) for each in order if each in jitters]) for order in orders],
    )


def _grey(step: Step, form: Form, channels: int) -> Program:
    return in_turn(
        step.step_name,
        [
            pillow.enhance("Color", 0, form),
            *[step.doing(actions.channels([0] * channels))] * (channels != form.channels),
        ],
    )


@TORCHVISION.of("Grayscale")
def _grayscale(step: Step, form: Form) -> tuple[Program, Form]:
    need(step.num_output_channels in (1, 3), "it has another number of channels than 1 or 3")
    need(form.channels == 3 or step.num_output_channels == 1, "it makes three channels of one")
    return _grey(step, form, step.num_output_channels), form._replace(channels=step.num_output_channels)


@TORCHVISION.of("RandomGrayscale")
def _random_grayscale(step: Step, form: Form) -> Program:
    return step.at_its_rate(_grey(step, form, form.channels))


@TORCHVISION.of("RGB")
def _rgb(step: Step, form: Form) -> tuple[Program, Form]:
    need(form.channels in (1, 3), f"it is not native on {form.channels} channels")
    return step.doing(*[actions.channels([0] * 3)] * (form.channels == 1)), form._replace(channels=3)


@TORCHVISION.of("RandomInvert")
def _random_invert(step: Step, form: Form) -> Program:
    return step.at_its_rate(pillow.invert(form))


@TORCHVISION.of("RandomPosterize")
def _random_posterize(step: Step, form: Form) -> Program:
    return step.at_its_rate(pillow.posterize(step.bits, form))


@TORCHVISION.of("RandomSolarize")
def _random_solarize(step: Step, form: Form) -> Program:
    return step.at_its_rate(pillow.solarize(step.threshold, form))


@TORCHVISION.of("RandomAutocontrast")
def _random_autocontrast(step: Step, form: Form) -> Program:
    return step.at_its_rate(pillow.autocontrast(form))


@TORCHVISION.of("RandomEqualize")
def _random_equalize(step: Step, form: Form) -> Program:
    return step.at_its_rate(pillow.equalize(form))


@TORCHVISION.of("RandomAdjustSharpness")
def _random_adjust_sharpness(step: Step, form: Form) -> Program:
    return step.at_its_rate(pillow.enhance("Sharpness", step.sharpness_factor, form))


@TORCHVISION.of("GaussianBlur")
def _gaussian_blur(step: Step, form: Form) -> Program:
    across, down = step.kernel_size
    need(across == down, "its kernel is not square")
    return step.doing(actions.gaussian_blur(uniform(*step.sigma), across // 2, "reflect"))


@TORCHVISION.of("JPEG")
def _jpeg(step: Step, form: Form) -> Program:
    need_bytes(form)
    # The operation takes imgaug's measure, a whole number from which it works out the quality again.
    compression = ceil(101 * (1 - (integer(*step.quality) - 0.5) / 99))
    return Program("JPEG", operation("jpeg", compression=parameter(compression)))


def erased_area(scale: Sequence[Value], ratio: Sequence[float]) -> Expression:
    """Ten tries at a share of the area and at a height over a width; after those it is empty."""

    def attempt() -> tuple[Value, Value]:
        area, aspect = HEIGHT * WIDTH * uniform(*scale), log_uniform(*ratio)
        height, width = round(sqrt(area * aspect)), round(sqrt(area / aspect))
        return (height < HEIGHT) & (width < WIDTH), [
            integer(0, HEIGHT - height),
            integer(0, WIDTH - width),
            height,
            width,
        ]

    return retry(10, attempt, [0] * 4)


@TORCHVISION.of("RandomErasing")
def _random_erasing(step: Step, form: Form) -> Program:
    need(form.is_planar or is_v2(step.transform_object), "it takes a tensor")
    step.ignore("inplace")
    colour = None if isinstance(step.value, str) else step.value
    need(colour is not None or form.dtype == "float32", "it erases uint8 with noise")
    colour = trunc(colour) if colour is not None and form.dtype == "uint8" else colour
    return step.at_its_rate(step.doing(actions.erase(erased_area(step.scale, step.ratio), colour)))
