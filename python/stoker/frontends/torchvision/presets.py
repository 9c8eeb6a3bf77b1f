"""What `weights.transforms()` gives for torchvision's pretrained models."""

from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step, need
from stoker.frontends.torchvision.arguments import TORCHVISION, pair, resize
from stoker.frontends.torchvision.conversions import normalized
from stoker.frontends.torchvision.sizes import by_short_side, centre_crop
from stoker.program import Program, actions
from stoker.program.actions import Action, Outside, in_turn


def _resized(step: Step, form: Form) -> Program:
    size = step.resize_size
    size = size if len(size) == 2 else by_short_side(size[0], None)
    return step.doing(resize(size, step.interpolation, step.antialias, form))


def _as_floats(step: Step, form: Form, before: list[Program], *after: Action) -> tuple[Program, Form]:
    need(form.kind != "image", "it is native on a PIL image or a plain tensor")
    scaling = [actions.rescale(1 / 255)] * (form.dtype == "uint8")
    program = in_turn(step.step_name, [*before, step.doing(*scaling, *after)])
    return program, form._replace(kind="tensor", dtype="float32")


@TORCHVISION.of("ImageClassification")
def _image_classification(step: Step, form: Form) -> tuple[Program, Form]:
    crop = step.doing(*centre_crop(pair(step.crop_size), Outside()))
    return _as_floats(step, form, [_resized(step, form), crop], normalized(step, form))


@TORCHVISION.of("SemanticSegmentation")
def _semantic_segmentation(step: Step, form: Form) -> tuple[Program, Form]:
    step.ignore("interpolation", "antialias")
    return _as_floats(step, form, [] if step.resize_size is None else [_resized(step, form)], normalized(step, form))


@TORCHVISION.of("ObjectDetection")
def _object_detection(step: Step, form: Form) -> tuple[Program, Form]:
    return _as_floats(step, form, [])
