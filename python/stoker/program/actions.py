"""Actions, whose numbers are expressions, and the programs that are made of them.

`rust/augment/src/operations/computed` runs them. All expressions of one program see the image as it is before its first
action.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from stoker.program.expressions import HEIGHT, WIDTH, Expression, Terms, Value, of, uniform
from stoker.program.matrices import Matrix
from stoker.program.nodes import Description, operation, some_of
from stoker.program.tree import Program

#: A description in which expressions stand for numbers.
Action = Description
#: Named as in `numpy.pad`.
Border = Literal["constant", "edge", "symmetric", "reflect", "wrap"]
#: OpenCV's, and Pillow's two, which do not blend with the fill colour.
Interpolation = Literal["nearest", "linear", "cubic", "pillow_linear", "pillow_cubic"]
#: Either of `opencv_filter` and `pillow_filter` makes one.
Filter = dict[str, str]


class Outside(NamedTuple):
    """What lies beyond the edge. A fill has one value, or one for each channel."""

    border: Border = "constant"
    fill: Value = 0
    mask_fill: Value = 0

    def described(self) -> Description:
        return {"border": self.border, "fill": of(self.fill), "mask_fill": of(self.mask_fill)}


def computed(name: str, *actions: Action) -> Program:
    terms = Terms()

    def placed(part: object) -> object:
        if isinstance(part, dict):
            return {key: placed(value) for key, value in part.items()}
        if isinstance(part, list):
            return [placed(value) for value in part]
        return terms.place(part) if isinstance(part, Expression) else part

    return Program(name, operation("computed", actions=placed(list(actions)), terms=terms))


def in_turn(name: str, children: Sequence[Program]) -> Program:
    return Program(name, some_of(), children)


def sometimes(probability: float, child: Program) -> Program:
    if probability >= 1:
        return child
    return Program(child.name, {"sometimes": {"p": {"binomial": {"float": max(float(probability), 0)}}}}, [child])


def one_of(name: str, children: Sequence[Program], weights: Sequence[float] | None = None) -> Program:
    return Program(name, some_of({"int": 1}, weights=weights), children)


def when(condition: Value, *actions: Action) -> Action:
    return {"when": {"condition": of(condition), "actions": list(actions)}}


def require(condition: Value, message: str, *values: Value) -> Action:
    """Each `{}` in the error's `message` stands for one of `values`."""
    return when(~of(condition), {"refuse": {"message": message, "values": of(values)}})


def crop(area: Value) -> Action:
    """`area` is the top, the left, the height and the width."""
    return {"geometry": {"crop": of(area)}}


def pad(top: Value, right: Value, bottom: Value, left: Value, outside: Outside) -> Action:
    return {"geometry": {"pad": {"amounts": of([top, right, bottom, left]), "outside": outside.described()}}}


def opencv_filter(name: Literal["nearest", "linear", "area", "cubic"]) -> Filter:
    return {"opencv": name}


def pillow_filter(name: Literal["nearest_centre", "bilinear", "bicubic"]) -> Filter:
    return {"pillow": name}


def resize(size: Value, image_filter: Filter, mask_filter: Filter) -> Action:
    return {"geometry": {"resize": {"size": of(size), "filter": image_filter, "mask_filter": mask_filter}}}


FLIP_LEFT_RIGHT: Action = {"geometry": "flip_left_right"}
FLIP_UP_DOWN: Action = {"geometry": "flip_up_down"}


def turn(quarters: Value) -> Action:
    """Clockwise."""
    return {"geometry": {"turn": of(quarters)}}


def warp(matrix: Matrix, interpolation: Interpolation, outside: Outside, size: Value = (HEIGHT, WIDTH)) -> Action:
    """`matrix` leads from the input to the output. Masks take the nearest pixel."""
    fields = {"matrix": of(matrix), "size": of(size), "interpolation": interpolation, "outside": outside.described()}
    return {"geometry": {"warp": fields}}


def perspective(
    start: Value, end: Value, interpolation: Interpolation, outside: Outside, size: Value = (HEIGHT, WIDTH)
) -> Action:
    """Takes the four points of `start`, each as x and y, to those of `end`."""
    fields = {"from": of(start), "to": of(end), "size": of(size), "interpolation": interpolation}
    return {"geometry": {"perspective": fields | {"outside": outside.described()}}}


def distort(distortion: Description, interpolation: Interpolation, outside: Outside) -> Action:
    """`distortion` is from `axes`, `lens` or `elastic`. They lead from the output's pixel indices to the input's."""
    return {
        "geometry": {"distort": {"map": distortion, "interpolation": interpolation, "outside": outside.described()}}
    }


def axes(columns: Value, rows: Value) -> Description:
    return {"axes": {"columns": of(columns), "rows": of(rows)}}


def lens(centre: Value, source_centre: Value, units: Value, terms: Value) -> Description:
    """A distance r, in `units` across and down, comes from r (1 + a r^2 + b r^4). `terms` are a and b."""
    return {"lens": {"centre": of(centre), "source_centre": of(source_centre), "units": of(units), "terms": of(terms)}}


def elastic(strength: Value, sigma: Value, radius: Value, is_diagonal: bool) -> Description:
    """Shifts by normal noise of deviation `strength`, blurred. If `is_diagonal`, both axes have the same."""
    noise = {"strength": of(strength), "seed": uniform(), "is_diagonal": is_diagonal}
    return {"elastic": noise | {"sigma": of(sigma), "radius": of(radius)}}


def images_only(*actions: Action) -> Action:
    """Masks and labels do not follow `actions`, which must leave the image its size."""
    return {"images_only": list(actions)}


def table(levels: Value) -> Action:
    """What each level of uint8 becomes, clipped and rounded down: 256 values, or as many for each channel in turn."""
    return {"levels": {"table": of(levels)}}


def rescale(scales: Value, biases: Value = 0) -> Action:
    """Gives float32."""
    return {"levels": {"rescale": {"scales": of(scales), "biases": of(biases)}}}


def channels(kept: Value) -> Action:
    return {"levels": {"channels": of(kept)}}


def turn_hue(share: Value) -> Action:
    return {"levels": {"turn_hue": of(share)}}


def shift_hsv(hue: Value, saturation: Value, value: Value) -> Action:
    """By whole steps of OpenCV's 8-bit HSV."""
    return {"levels": {"shift_hsv": of([hue, saturation, value])}}


def mix_colours(weights: Value) -> Action:
    """The weights of red, green and blue in each of the three in turn."""
    return {"levels": {"mix_colours": of(weights)}}


def convolve(side: Value, weights: Value, places: "Value | None" = None) -> Action:
    """`weights` fill a square, row by row. With `places`, those have the one weight, and the others none."""
    fields = {"side": of(side), "weights": of(weights), "places": None if places is None else of(places)}
    return {"levels": {"convolve": fields}}


def gaussian_blur(sigma: Value, radius: Value, border: Border) -> Action:
    return {"levels": {"gaussian_blur": {"sigma": of(sigma), "radius": of(radius), "border": border}}}


def erase(areas: Value, colour: "Value | None") -> Action:
    """`areas` has four numbers for each rectangle, as for `crop`. Without a colour they get standard normal noise."""
    filling = {"noise": uniform()} if colour is None else {"colour": of(colour)}
    return {"levels": {"erase": {"areas": of(areas), "with": filling}}}


def erase_at_random(areas: Value, colours: "Value | None") -> Action:
    """Each rectangle has its own of `colours`. Without those, each value is drawn evenly from the dtype's range."""
    filling = {"static": uniform()} if colours is None else {"colours": of(colours)}
    return {"levels": {"erase": {"areas": of(areas), "with": filling}}}


def holes(areas: Value, mask_fill: float | None, area: float, visibility: float, hides_points: bool) -> Action:
    """What erasing does to masks and labels. A box shrinks to what is left, which needs that area and visibility."""
    least = {"least_area": area, "least_visibility": visibility, "hides_points": hides_points}
    filled = {"areas": of(areas), "mask_fill": None if mask_fill is None else of(mask_fill)}
    return {"drawn_labels": {"holes": filled | least}}


def correct_labels(*, box_shift: Value = (0, 0), point_scale: Value = (1, 1)) -> Action:
    return {"drawn_labels": {"correct": {"box_shift": of(box_shift), "point_scale": of(point_scale)}}}


def label_rule(name: str, **fields: object) -> Action:
    """One of `LabelRule` in `rust/augment/src/plan/rules.rs`."""
    return {"labels": {"rule": name, **fields}}


def shift_labels(*, boxes: Sequence[float] = (0, 0), points: Sequence[float] = (0, 0)) -> Action:
    return label_rule("shift", boxes=list(boxes), points=list(points))


def drop_boxes(
    *, width: float = 0, height: float = 0, area: float = 0, visibility: float = 0, aspect: float = 1e300
) -> Action:
    """Keeps a box only if its part within the frame has at least these, and at most that aspect."""
    least = {"least_width": width, "least_height": height, "least_area": area, "least_visibility": visibility}
    return label_rule("drop_boxes", **least, most_aspect=aspect)
