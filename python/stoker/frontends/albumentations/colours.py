"""Levels and colours."""

from stoker.frontends import pillow
from stoker.frontends.albumentations.arguments import ALBUMENTATIONS
from stoker.frontends.albumentations.conversions import TWO_AXES
from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step, need, need_bytes
from stoker.program import Program, actions, operation, some_of
from stoker.program.expressions import (
    LEVELS,
    Expression,
    Value,
    clip,
    floor,
    integer,
    maximum,
    minimum,
    normal,
    of,
    parameter,
    permutation,
    trunc,
    uniform,
    where,
)

#: Tables are native on any number of channels that a sample can have.
ANY_CHANNELS = range(1, 65)
_GREY = (0.299, 0.587, 0.114)
_TO_GREY = {"from": "RGB", "to": {"text": "GRAY"}, "alpha": {"int": 1}}


def tabulated(step: Step, form: Form, levels: Value) -> Program:
    need_bytes(form, ANY_CHANNELS)
    return step.doing(actions.table(levels))


def by_channel(values: Value, channels: int) -> tuple[Expression, Expression]:
    """For a table of each channel: the level of each entry, and its channel's value."""
    if channels == 1:
        return LEVELS, of(values)
    return of([LEVELS] * channels), of(values)[[channel for channel in range(channels) for _ in range(256)]]


@ALBUMENTATIONS.of("RandomBrightnessContrast")
def _brightness_contrast(step: Step, form: Form) -> Program:
    need(step.brightness_by_max, "it goes by each image's mean")
    gain, bias = 1 + uniform(*step.contrast_limit), 255 * uniform(*step.brightness_limit)
    if step.ensure_safe_range:
        bias = where(gain > 0, clip(bias, 0, 255), minimum(bias, 255))
        gain = where(gain > 0, minimum(gain, 1 - bias / 255), maximum(gain, -bias / 255))
    return tabulated(step, form, LEVELS * gain + bias)


@ALBUMENTATIONS.of("RandomGamma")
def _gamma(step: Step, form: Form) -> Program:
    return tabulated(step, form, (LEVELS / 255) ** (uniform(*step.gamma_limit) / 100) * 255)


@ALBUMENTATIONS.of("InvertImg")
def _invert(step: Step, form: Form) -> Program:
    return tabulated(step, form, 255 - LEVELS)


@ALBUMENTATIONS.of("Solarize")
def _solarize(step: Step, form: Form) -> Program:
    return tabulated(step, form, where(uniform(*step.threshold_range) * 255 > LEVELS, LEVELS, 255 - LEVELS))


@ALBUMENTATIONS.of("Posterize")
def _posterize(step: Step, form: Form) -> Program:
    ranges = step.num_bits if isinstance(step.num_bits, list) else [step.num_bits]
    need(len(ranges) in (1, form.channels), "it has bits for another number of channels")
    levels, widths = by_channel(2 ** (8 - of([integer(*ends) for ends in ranges])), len(ranges))
    return tabulated(step, form, levels // widths * widths)


@ALBUMENTATIONS.of("RandomToneCurve")
def _tone_curve(step: Step, form: Form) -> Program:
    curves = form.channels if step.per_channel else 1
    (levels, low), (_, high) = (by_channel(clip(normal(at, step.scale, curves), 0, 1), curves) for at in (0.25, 0.75))
    done = levels / 255
    left = 1 - done
    return tabulated(step, form, round((3 * left * (left * low + done * high) + done * done) * levels))


@ALBUMENTATIONS.of("HueSaturationValue")
def _hue_saturation_value(step: Step, form: Form) -> Program:
    need_bytes(form, [3])
    hue, saturation, value = (uniform(*getattr(step, f"{name}_shift_limit")) for name in ("hue", "sat", "val"))
    shift = actions.shift_hsv(floor(hue), trunc(saturation), trunc(value))
    return step.doing(actions.when(abs(hue) + abs(saturation) + abs(value), shift))


@ALBUMENTATIONS.of("ColorJitter")
def _color_jitter(step: Step, form: Form) -> Program:
    step.ignore("transforms")
    saturation, hue = uniform(*step.saturation), uniform(*step.hue)
    need_bytes(form)
    jitters = [tabulated(step, form, LEVELS * uniform(*step.brightness))]
    if tuple(step.contrast) != (1, 1):
        jitters.append(pillow.enhance("Contrast", uniform(*step.contrast), form))
    if form.channels == 3:
        weights = saturation * [1, 0, 0, 0, 1, 0, 0, 0, 1] + (1 - saturation) * (_GREY * 3)
        jitters.append(step.doing(actions.when(saturation - 1, actions.mix_colours(weights))))
        jitters.append(step.doing(actions.when(hue, actions.shift_hsv(floor(hue * 180), 0, 0))))
    return Program("ColorJitter", some_of(random_order=True), jitters)


@ALBUMENTATIONS.of("CLAHE")
def _clahe(step: Step, form: Form) -> Program:
    need_bytes(form)
    columns, rows = step.tile_grid_size
    need(1 < columns * rows <= 65536, f"it has {columns * rows} tiles")
    tiles = {"grid": [{"int": rows}, {"int": columns}], "least": 1, "per_channel": {"int": 0}}
    kind = {"clahe": {"limit": parameter(uniform(*step.clip_limit))} | tiles}
    return Program("CLAHE", operation("histogram", kind=kind, through=["RGB", "Lab"]))


@ALBUMENTATIONS.of("Equalize")
def _equalize(step: Step, form: Form) -> Program:
    need_bytes(form)
    need(step.mode == "cv" and step.mask is None and not step.mask_params, "it has a mask, or the mode pil")
    need(step.by_channels or form.channels == 3, "it equalises the brightness of a grey image")
    through = None if step.by_channels else ["RGB", "YCrCb"]
    return Program("Equalize", operation("histogram", kind="equalise", through=through))


@ALBUMENTATIONS.of("ToGray")
def _to_gray(step: Step, form: Form) -> tuple[Program, Form]:
    need_bytes(form, [3])
    need(step.method == "weighted_average", f"its method is {step.method}")
    channels, grey = step.num_output_channels, Program("ToGray", operation("change_space", **_TO_GREY))
    if channels == 3:
        return grey, form
    after = form._replace(channels=channels, pending=form.pending + (TWO_AXES,) * (channels == 1))
    return actions.in_turn("ToGray", [grey, step.doing(actions.channels([0] * channels))]), after


@ALBUMENTATIONS.of("ToRGB")
def _to_rgb(step: Step, form: Form) -> tuple[Program, Form]:
    need(form.channels == 1, "it gets no grey image")
    channels = step.num_output_channels
    return step.doing(actions.channels([0] * channels)), form._replace(channels=channels)


@ALBUMENTATIONS.of("ToSepia")
def _to_sepia(step: Step, form: Form) -> Program:
    need_bytes(form)
    sepia = actions.mix_colours(step.sepia_transformation_matrix.ravel().tolist())
    return step.doing(*[sepia] * (form.channels == 3))


@ALBUMENTATIONS.of("ChannelShuffle")
def _channel_shuffle(step: Step, form: Form) -> Program:
    return step.doing(actions.channels(permutation(form.channels)))
