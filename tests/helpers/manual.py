"""Runs the Python blocks of a page of the manual."""

import re

from support import TESTS

ROOT = TESTS.parent
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.S | re.M)
_SMALL_CLASSIFIER = {"size=224": "size=32", "10):": "1):"}
#: What is replaced in a page, so that it trains for a moment and downloads nothing.
SHRUNK = {
    "docs/tutorial.md": {
        'weights="DEFAULT"': "weights=None, rpn_post_nms_top_n_train=4, rpn_post_nms_top_n_test=4",
        "min_size=320": "min_size=32",
        "range(10)": "range(1)",
    },
    "docs/trainers/torch.md": _SMALL_CLASSIFIER,
    "docs/trainers/accelerate.md": _SMALL_CLASSIFIER,
    "docs/trainers/lightning.md": _SMALL_CLASSIFIER | {"max_epochs=10": "max_epochs=1"},
    "docs/trainers/timm.md": {'"resnet18", pretrained=True': '"test_resnet"', "range(10)": "range(1)"},
    "docs/trainers/detr.md": {"short_side=800": "short_side=32", "num_train_epochs=10": "num_train_epochs=1"},
    "docs/trainers/whisper.md": {"max_steps=1000": "max_steps=1", '"batch_size": 16': '"batch_size": 2'},
    "docs/trainers/ultralytics.md": {
        "yolo11n.pt": "yolo11n.yaml",
        "epochs=100": "epochs=1, imgsz=64, plots=False, project=folder",
        "imgsz=640": "imgsz=64",
    },
}


def run_page(page, **names):
    """Gives the names that the page has made. Its blocks are one program."""
    code = "\n".join(EXAMPLE.findall((ROOT / page).read_text()))
    assert code
    for real, small in SHRUNK.get(page, {}).items():
        assert real in code
        code = code.replace(real, small)
    exec(compile(code, f"the blocks of {page}", "exec"), names)
    return names
