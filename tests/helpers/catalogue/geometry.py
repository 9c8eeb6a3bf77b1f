import numpy as np

from catalogue import EXACT, WARP

SIZES = {
    "FixedSize": {"width": 450, "height": 333},
    "MultiplesOf": {"width_multiple": 32, "height_multiple": 7},
    "PowersOf": {"width_base": 2, "height_base": 3},
    "AspectRatio": {"aspect_ratio": 1.77},
    "Square": {},
}


def children(**arguments):
    return lambda ia: {"children": [ia.augmenters.Crop(px=(5, 20, 30, 9), keep_size=False)], **arguments}


FIXED = [
    *[(EXACT, f"Center{verb}To{rule}", sizes) for verb in ("Crop", "Pad") for rule, sizes in SIZES.items()],
    *[
        (EXACT, f"{verb}To{rule}", sizes | {"position": (0.2, 0.9)})
        for verb in ("Crop", "Pad")
        for rule, sizes in SIZES.items()
    ],
    (EXACT, "PadToAspectRatio", {"aspect_ratio": 0.3, "position": "left-bottom", "pad_mode": "edge"}),
    (EXACT, "CropToAspectRatio", {"aspect_ratio": 0.3, "position": "right-top"}),
    *[(EXACT, "Rot90", {"k": k, "keep_size": False}) for k in (-1, 0, 1, 2)],
    (WARP, "Rot90", {"k": 3}),
    *[(WARP, name, {"scale": 1.2}) for name in ("ScaleX", "ScaleY")],
    *[(WARP, name, {"shear": 12}) for name in ("ShearX", "ShearY")],
    (EXACT, "TranslateX", {"px": 9}),
    (WARP, "TranslateY", {"percent": 0.123}),
    (WARP, "Rotate", {"rotate": 33}),
    (WARP, "KeepSizeByResize", children()),
    (EXACT, "KeepSizeByResize", children(interpolation="NO_RESIZE")),
    (WARP, "PerspectiveTransform", {"scale": 0}),
    (WARP, "ElasticTransformation", {"alpha": 0}),
    (WARP, "WithPolarWarping", {"children": None}),
    (EXACT, "ClipCBAsToImagePlanes", {}),
]

RANDOM = [
    ("Affine", {}),
    ("AffineCv2", {"rotate": (-20, 20), "mode": "reflect", "order": "cubic"}),
    ("PerspectiveTransform", {}),
    ("PerspectiveTransform", {"scale": 0.1, "keep_size": False, "fit_output": True, "mode": "replicate"}),
    ("ElasticTransformation", {}),
    ("ElasticTransformation", {"alpha": 5, "sigma": 0.25, "order": 1, "mode": "reflect"}),
    ("PiecewiseAffine", lambda ia: {"scale": 0.03, "nb_rows": 2, "nb_cols": 3}),
    ("Jigsaw", {"nb_rows": 4, "nb_cols": [4, 8], "max_steps": (1, 3)}),
    ("Rot90", {"k": "ALL"}),
    ("CropToFixedSize", {"width": 30, "height": 20, "position": "normal"}),
    ("PadToFixedSize", {"width": 90, "height": 60}),
    ("RemoveCBAsByOutOfImageFraction", {"fraction": np.float32(0.5)}),
]
