from catalogue import COLOUR, EXACT, TABLE


def branches(**arguments):
    return lambda ia: {"foreground": ia.augmenters.Add(90), "background": ia.augmenters.Multiply(0.5), **arguments}


def within(**arguments):
    return lambda ia: {"children": ia.augmenters.Add(30), **arguments}


GRADIENT = {"min_value": 0.1, "max_value": 0.9, "start_at": 0.7, "end_at": 0.2}

FIXED = [
    (EXACT, "Identity", {}),
    (EXACT, "Noop", {}),
    (EXACT, "Sequential", within()),
    (EXACT, "OneOf", within()),
    (EXACT, "SomeOf", within(n=1)),
    (EXACT, "Sometimes", lambda ia: {"p": 0, "else_list": ia.augmenters.Fliplr(1)}),
    (EXACT, "AddElementwise", {"value": 7.7}),
    (EXACT, "ReplaceElementwise", {"mask": 1, "replacement": 99.6}),
    (EXACT, "Cutout", {"position": (0.3, 0.9), "size": 0.4}),
    (EXACT, "Cutout", {"position": "center", "size": 0.31, "squared": False, "cval": 9}),
    (EXACT, "WithChannels", within(channels=1)),
    (EXACT, "WithChannels", lambda ia: {"channels": [0, 2], "children": ia.augmenters.Flipud(1)}),
    (COLOUR, "WithColorspace", within(to_colorspace="YCrCb")),
    (COLOUR, "WithHueAndSaturation", within()),
    *[(COLOUR, "WithBrightnessChannels", within(to_colorspace=space)) for space in ("HSV", "HLS", "Lab")],
    (COLOUR, "MultiplyAndAddToBrightness", {"mul": 0.8, "add": 20, "to_colorspace": "YUV", "random_order": False}),
    (COLOUR, "MultiplyBrightness", {"mul": 1.2, "to_colorspace": "YCrCb"}),
    (COLOUR, "AddToBrightness", {"add": -20, "to_colorspace": "HSV", "from_colorspace": "BGR"}),
    (COLOUR, "MultiplyHueAndSaturation", {"mul": 1.3}),
    (COLOUR, "MultiplyHue", {"mul": -0.7}),
    (COLOUR, "MultiplySaturation", {"mul": 2}),
    (COLOUR, "RemoveSaturation", {"mul": 0.6}),
    (TABLE, "BlendAlpha", branches(factor=0.3)),
    *[(TABLE, "BlendAlpha", lambda ia, f=f: {"factor": f, "foreground": ia.augmenters.Fliplr(1)}) for f in (0.4, 0.5)],
    (TABLE, "BlendAlphaElementwise", branches(factor=0.8)),
    (TABLE, "BlendAlphaHorizontalLinearGradient", branches(**GRADIENT)),
    (TABLE, "BlendAlphaVerticalLinearGradient", branches(**GRADIENT | {"end_at": 0.9})),
    (TABLE, "BlendAlphaCheckerboard", branches(nb_rows=7, nb_cols=9)),
    (TABLE, "BlendAlphaRegularGrid", branches(nb_rows=3, nb_cols=4, alpha=0.25)),
    (
        TABLE,
        "BlendAlphaMask",
        lambda ia: branches(mask_generator=ia.augmenters.InvertMaskGen(1, ia.augmenters.CheckerboardMaskGen(2, 3)))(ia),
    ),
    (
        COLOUR,
        "BlendAlphaSomeColors",
        lambda ia: branches(
            nb_bins=5, smoothness=0.9, alpha=ia.parameters.DeterministicList([0, 1, 0.5]), rotation_deg=50
        )(ia),
    ),
]

RANDOM = [
    *[
        (name, {"per_channel": 0.5})
        for name in ("AddElementwise", "AdditiveGaussianNoise", "AdditiveLaplaceNoise", "MultiplyElementwise")
    ],
    *[(name, {"per_channel": 0.5}) for name in ("AdditivePoissonNoise", "Dropout", "CoarseDropout")],
    *[
        (coarse + name, {"per_channel": 0.5})
        for coarse in ("", "Coarse")
        for name in ("Salt", "Pepper", "SaltAndPepper")
    ],
    ("ImpulseNoise", {}),
    (
        "Cutout",
        {
            "nb_iterations": (0, 3),
            "size": (0.1, 0.5),
            "squared": 0.5,
            "fill_mode": ["constant", "gaussian"],
            "cval": (0, 255),
            "fill_per_channel": 0.5,
        },
    ),
    ("Dropout2d", {"p": 0.6}),
    ("TotalDropout", {"p": 0.4}),
    ("ChannelShuffle", {"p": 0.7}),
    ("ChannelShuffle", {"channels": [0, 2]}),
    *[(name, {}) for name in ("MultiplyAndAddToBrightness", "MultiplyHueAndSaturation", "MultiplyHue")],
    *[
        (f"BlendAlpha{name}", branches(per_channel=0.5))
        for name in ("", "Elementwise", "SimplexNoise", "FrequencyNoise")
    ],
    *[(f"BlendAlpha{name}", branches()) for name in ("SomeColors", "HorizontalLinearGradient")],
    ("BlendAlphaRegularGrid", branches(nb_rows=(1, 5), nb_cols=(2, 9))),
]
