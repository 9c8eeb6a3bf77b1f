"""AutoAugment and its successors, which differ in how they choose among the same operations."""

from collections.abc import Sequence

from stoker.frontends import pillow
from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step, need, need_bytes
from stoker.frontends.torchvision.arguments import TORCHVISION, is_v2
from stoker.frontends.torchvision.warps import CENTRE, warped
from stoker.program import Program
from stoker.program.actions import in_turn, one_of, sometimes
from stoker.program.expressions import HEIGHT, WIDTH, Expression, Value, choice, either_sign, of, radians, single, trunc
from stoker.program.matrices import Matrix, rotation, translation

#: Magnitudes are read for an image of this size. Those that differ for one of twice the size go with its sides.
_PROBE = 1 << 10


class _Operations:
    """Those of one policy, whose magnitudes are read from the transform's own table."""

    def __init__(self, step: Step, form: Form, bins: int) -> None:
        need_bytes(form)
        need(form.is_bare or (form.boxes == "none" and not form.has_points), "it takes no labels")
        # Only its warps read these, and a table may have none.
        step.ignore("interpolation", "fill")
        self._step, self._form = step, form
        self._tables = [self._table(bins, side) for side in (_PROBE, 2 * _PROBE)]
        self.names = list(self._tables[0])

    def _table(self, bins: int, side: int) -> dict[str, tuple[list[float], bool]]:
        """For each operation its magnitudes, and whether they get a random sign."""
        step, name = self._step, self._step.step_name
        if is_v2(step.transform_object):
            space = (
                step._PARTIAL_AUGMENTATION_SPACE if name == "AugMix" and not step.all_ops else step._AUGMENTATION_SPACE
            )
            space = {key: (magnitudes(bins, side, side), is_signed) for key, (magnitudes, is_signed) in space.items()}
        else:
            step.ignore("all_ops")
            space = step._augmentation_space(bins, *[(side, side)] * (name != "TrivialAugmentWide"))
        return {
            key: (values.tolist() if values is not None and values.ndim else [], is_signed)
            for key, (values, is_signed) in space.items()
        }

    def at(self, name: str, bins: Sequence[int]) -> Program:
        """The operation with the magnitude of one of these bins."""
        (values, is_signed), (doubled, _) = (table[name] for table in self._tables)
        magnitude = choice([values[each] for each in bins]) if values else of(0)
        if values != doubled:
            magnitude = single(magnitude * (WIDTH if name.endswith("X") else HEIGHT) / _PROBE)
        if name == "Solarize" and is_v2(self._step.transform_object):
            magnitude = magnitude * 255
        return self._program(name, either_sign(magnitude) if is_signed else magnitude)

    def _program(self, name: str, magnitude: Expression) -> Program:
        form = self._form
        match name:
            case "ShearX":
                return self._warp(Matrix(b=-magnitude))
            case "ShearY":
                return self._warp(Matrix(d=-magnitude))
            case "TranslateX" | "TranslateY":
                shift: list[Value] = [trunc(magnitude), 0]
                return self._warp(translation(*shift[:: 1 if name == "TranslateX" else -1]))
            case "Rotate":
                return self._warp(rotation(-radians(magnitude)).about(*CENTRE))
            case "Posterize":
                return pillow.posterize(magnitude, form)
            case "Solarize":
                return pillow.solarize(magnitude, form)
            case "Identity":
                return self._step.doing()
            case _ if name in pillow.ENHANCERS:
                return pillow.enhance(name, 1 + magnitude, form)
        return {"AutoContrast": pillow.autocontrast, "Equalize": pillow.equalize, "Invert": pillow.invert}[name](form)

    def _warp(self, matrix: Matrix) -> Program:
        return warped(self._step, matrix, self._form)

    def any_at(self, bins: Sequence[int]) -> Program:
        return one_of(self._step.step_name, [self.at(name, bins) for name in self.names])


@TORCHVISION.of("AutoAugment")
def _auto_augment(step: Step, form: Form) -> Program:
    step.ignore("policy")
    operations = _Operations(step, form, 10)
    policies = step._policies if is_v2(step.transform_object) else step.policies
    chains = [[sometimes(rate, operations.at(name, [place])) for name, rate, place in policy] for policy in policies]
    return one_of("AutoAugment", [in_turn("AutoAugment", chain) for chain in chains])


@TORCHVISION.of("RandAugment")
def _rand_augment(step: Step, form: Form) -> Program:
    return in_turn(
        "RandAugment", [_Operations(step, form, step.num_magnitude_bins).any_at([step.magnitude])] * step.num_ops
    )


@TORCHVISION.of("TrivialAugmentWide")
def _trivial_augment(step: Step, form: Form) -> Program:
    return _Operations(step, form, step.num_magnitude_bins).any_at(range(step.num_magnitude_bins))


@TORCHVISION.of("AugMix")
def _augmix(step: Step, form: Form) -> Program:
    # It works on a tensor, whatever it gets.
    one_step = _Operations(step, form._replace(kind="tensor"), step._PARAMETER_MAX).any_at(range(step.severity))
    return pillow.augmix("AugMix", one_step, step.mixture_width, step.chain_depth, step.alpha)
