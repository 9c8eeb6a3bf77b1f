"""The elastic, grid and optical distortions.

The library finds labels again by drawing them into an image. Here they are computed from the map.
"""

import math

from stoker.frontends.albumentations.arguments import ALBUMENTATIONS, between, by_indices, outside, warp_interpolation
from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step
from stoker.program import Program, actions
from stoker.program.expressions import (
    HEIGHT,
    WIDTH,
    Expression,
    arange,
    log,
    maximum,
    minimum,
    running_total,
    sqrt,
    total,
    uniform,
)
from stoker.program.nodes import Description

_CENTRE = (WIDTH / 2, HEIGHT / 2)


def _distorted(step: Step, form: Form, distortion: Description) -> Program:
    step.ignore("keypoint_remapping_method")
    warp = actions.distort(distortion, warp_interpolation(step), outside(step, form, spreads=False))
    return step.doing(*by_indices(form, warp), *[actions.label_rule("clip_boxes")] * (form.boxes != "none"))


def _largest_normal(count: Expression) -> Expression:
    """A draw of the greatest magnitude among so many standard normal draws, by Gumbel's limit."""
    root = sqrt(2 * log(2 * count))
    return root - (log(4 * math.pi * log(2 * count)) / 2 + log(-log(uniform(1e-9, 1 - 1e-9)))) / root


@ALBUMENTATIONS.of("ElasticTransform")
def _elastic(step: Step, form: Form) -> Program:
    draws = HEIGHT * WIDTH * (1 if step.same_dxdy else 2)
    divisor = {"gaussian": _largest_normal(draws), "uniform": math.sqrt(3)}[step.noise_distribution]
    radius = 8 if step.approximate else round(8 * step.sigma + 1) // 2
    return _distorted(step, form, actions.elastic(step.alpha / divisor, step.sigma, radius, bool(step.same_dxdy)))


def _stretched_cells(step: Step, side: Expression) -> Expression:
    """Where each pixel of one axis comes from. The whole cells are followed by one for the pixels that are left."""
    cells, pixels = int(step.num_steps), arange(side)
    stride = maximum(side // cells, 1)
    lengths = minimum(side - arange(cells + 1) * stride, stride)
    spans = (1 + between(step.distort_limit, cells + 1)) * (lengths if step.normalized else stride)
    spans = spans * side / total(spans) if step.normalized else spans
    cell = minimum(pixels // stride, cells)
    places = (running_total(spans) - spans)[cell] + (pixels - cell * stride) * (spans / maximum(lengths - 1, 1))[cell]
    return places * (pixels < (cells + 1) * stride)


@ALBUMENTATIONS.of("GridDistortion")
def _grid(step: Step, form: Form) -> Program:
    return _distorted(step, form, actions.axes(_stretched_cells(step, WIDTH), _stretched_cells(step, HEIGHT)))


@ALBUMENTATIONS.of("OpticalDistortion")
def _optical(step: Step, form: Form) -> Program:
    bend, reach = uniform(*step.distort_limit), sqrt(WIDTH * WIDTH + HEIGHT * HEIGHT) / 2
    lenses = {
        "camera": actions.lens([(WIDTH - 1) / 2, (HEIGHT - 1) / 2], _CENTRE, [WIDTH, HEIGHT], [bend, bend]),
        "fisheye": actions.lens(_CENTRE, _CENTRE, [reach, reach], [bend, 0]),
    }
    return _distorted(step, form, lenses[step.mode])
