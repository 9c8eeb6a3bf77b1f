"""Noise, for each pixel or for each channel."""

from stoker.frontends.albumentations.arguments import ALBUMENTATIONS, between
from stoker.frontends.albumentations.colours import ANY_CHANNELS, by_channel, tabulated
from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step, need, need_bytes
from stoker.program import Program, operation
from stoker.program.expressions import Value, of, parameter, trunc, uniform
from stoker.program.nodes import Description


def elementwise(step: Step, form: Form, name: str, per_channel: bool, **fields: Description) -> Program:
    need_bytes(form, ANY_CHANNELS)
    return Program(step.step_name, operation(f"{name}_elementwise", per_channel={"int": int(per_channel)}, **fields))


def _added(step: Step, form: Form, distribution: str, first: Value, second: Value, per_channel: bool) -> Program:
    """The library cuts off the fraction of each sum, and the operation rounds it."""
    noise = {distribution: [parameter(of(first) - 0.5), parameter(of(second) - 0.5 * (distribution == "uniform"))]}
    return elementwise(step, form, "add", per_channel, value=noise)


@ALBUMENTATIONS.of("GaussNoise")
def _gauss_noise(step: Step, form: Form) -> Program:
    need(step.noise_scale_factor == 1, "it enlarges its noise")
    centre, scale = (255 * uniform(*ends) for ends in (step.mean_range, step.std_range))
    return _added(step, form, "normal", centre, scale, step.per_channel)


@ALBUMENTATIONS.of("AdditiveNoise", "RGBShift")
def _additive_noise(step: Step, form: Form) -> Program:
    # `RGBShift` has copied these to `noise_params`.
    step.ignore("r_shift_limit", "g_shift_limit", "b_shift_limit")
    kind, given, mode, share = step.noise_type, step.noise_params, step.spatial_mode, step.approximation
    if mode == "constant":
        need(kind == "uniform", f"it draws {kind} noise for each channel")
        ranges = list(given["ranges"]) * (form.channels if len(given["ranges"]) == 1 else 1)
        shifts = [trunc(255 * uniform(*ranges[channel])) for channel in range(form.channels)]
        levels, shift = by_channel(shifts, form.channels)
        return tabulated(step, form, levels + shift)
    need(share == 1, "it enlarges its noise")
    need(kind != "beta", "it draws beta noise")
    per_channel = {"per_pixel": True, "shared": False}[mode]
    if kind == "uniform":
        low, high = given["ranges"][0]
        return _added(step, form, kind, 255 * low, 255 * high, per_channel)
    distribution, spread = {"gaussian": ("normal", "std_range"), "laplace": ("laplace", "scale_range")}[kind]
    centre, scale = (255 * uniform(*given[name]) for name in ("mean_range", spread))
    return _added(step, form, distribution, centre, scale, per_channel)


@ALBUMENTATIONS.of("MultiplicativeNoise")
def _multiplicative_noise(step: Step, form: Form) -> Program:
    if step.elementwise:
        gains = {"uniform": [{"float": end} for end in step.multiplier]}
        return elementwise(step, form, "multiply", step.per_channel, value=gains)
    draws = form.channels if step.per_channel else 1
    levels, gain = by_channel(between(step.multiplier, draws), draws)
    return tabulated(step, form, levels * gain)


@ALBUMENTATIONS.of("SaltAndPepper")
def _salt_and_pepper(step: Step, form: Form) -> Program:
    # Each pixel has its own chance, so their number varies a little about the library's exact share.
    is_hit, is_salt = ({"binomial": parameter(uniform(*ends))} for ends in (step.amount, step.salt_vs_pepper))
    times_255 = {"arithmetic": {"operator": "multiply", "operand": {"int": 255}, "elementwise": False}}
    return elementwise(step, form, "replace", False, mask=is_hit, replacement={"derived": [is_salt, times_255]})
