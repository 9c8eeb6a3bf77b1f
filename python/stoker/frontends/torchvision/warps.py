"""Rotation, affine maps and perspective."""

from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step, need
from stoker.frontends.torchvision.arguments import TORCHVISION, outside, settled, warp_interpolation
from stoker.program import Program, actions
from stoker.program.expressions import HEIGHT, WIDTH, Value, ceil, floor, integer, radians, tan, trunc, uniform
from stoker.program.matrices import Matrix, rotation, scaling, translation

CENTRE = (WIDTH / 2, HEIGHT / 2)


def warped(step: Step, matrix: Matrix, form: Form, size: Value = (HEIGHT, WIDTH)) -> Program:
    interpolation = warp_interpolation(step.interpolation, form)
    return step.doing(actions.warp(matrix, interpolation, outside(step, form), size), *settled(form))


@TORCHVISION.of("RandomRotation")
def _random_rotation(step: Step, form: Form) -> Program:
    turn, centre = rotation(-radians(uniform(*step.degrees))), step.center
    if not step.expand:
        return warped(step, turn.about(*centre or CENTRE), form)
    need(centre is None, "it expands about a centre of its own")
    need(form.boxes == "none" and not form.has_points, "it expands an image with labels")
    if form.kind == "pil" and form.is_bare and step.degrees[0] == step.degrees[1] and step.degrees[0] % 90 == 0:
        step.ignore("interpolation", "fill")
        return step.doing(actions.turn(-step.degrees[0] // 90))
    cosine, sine = abs(turn.linear(1, 0)[0]), abs(turn.linear(1, 0)[1])
    # The margin keeps a quarter turn's rounding noise from adding a pixel.
    width, height = (
        ceil((side + extent) / 2 - 1e-4) - floor((side - extent) / 2 + 1e-4)
        for side, extent in ((WIDTH, cosine * WIDTH + sine * HEIGHT), (HEIGHT, sine * WIDTH + cosine * HEIGHT))
    )
    matrix = turn.about(*CENTRE).then(translation((width - WIDTH) / 2, (height - HEIGHT) / 2))
    return warped(step, matrix, form, [height, width])


@TORCHVISION.of("RandomAffine")
def _random_affine(step: Step, form: Form) -> Program:
    shear, scale = [*(step.shear or ()), 0, 0, 0, 0], uniform(*step.scale or (1, 1))
    across, down = (
        round(uniform(-share, share) * side)
        for share, side in zip(step.translate or (0, 0), (WIDTH, HEIGHT), strict=True)
    )
    matrix = (
        Matrix(b=-tan(radians(uniform(*shear[:2]))))
        .then(Matrix(d=-tan(radians(uniform(*shear[2:4])))))
        .then(rotation(radians(uniform(*step.degrees))))
        .then(scaling(scale, scale))
        .about(*step.center or CENTRE)
    )
    return warped(step, matrix.then(translation(across, down)), form)


@TORCHVISION.of("RandomPerspective")
def _random_perspective(step: Step, form: Form) -> Program:
    def moved(side: "Value", reach: "Value", is_far: int) -> Value:
        inwards = integer(0, reach)
        return side - inwards if is_far else inwards

    corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
    lasts, reaches = (WIDTH - 1, HEIGHT - 1), [trunc(step.distortion_scale * (side // 2)) for side in (WIDTH, HEIGHT)]
    start = [lasts[axis] * corner[axis] for corner in corners for axis in (0, 1)]
    end = [moved(lasts[axis], reaches[axis], corner[axis]) for corner in corners for axis in (0, 1)]
    warp = actions.perspective(start, end, warp_interpolation(step.interpolation, form), outside(step, form))
    return step.at_its_rate(step.doing(warp, *settled(form)))
