from catalogue import BLUR, COLOUR, EXACT, TABLE, WARP

SPACES = ["RGB", "BGR", "YCrCb", "YUV", "CIE", "HSV", "HLS", "Lab", "Luv"]
FILTERS = ["Blur", "Smooth", "SmoothMore", "EdgeEnhance", "EdgeEnhanceMore", "FindEdges", "Contour", "Emboss"]
FILTERS += ["Sharpen", "Detail"]
TILES = {"clip_limit": 2.5, "tile_grid_size_px": 7}

FIXED = [
    *[(EXACT, "ChangeColorspace", {"to_colorspace": space}) for space in SPACES[:5]],
    *[(EXACT, "ChangeColorspace", {"to_colorspace": "RGB", "from_colorspace": space}) for space in SPACES[1:5]],
    *[(COLOUR, "ChangeColorspace", {"to_colorspace": space}) for space in SPACES[5:]],
    *[(COLOUR, "ChangeColorspace", {"to_colorspace": "BGR", "from_colorspace": space}) for space in SPACES[5:]],
    (EXACT, "Grayscale", {}),
    (BLUR, "Grayscale", {"alpha": 0.3, "from_colorspace": "BGR"}),
    (COLOUR, "AddToHue", {"value": 70}),
    *[(COLOUR, "AddToSaturation", {"value": -30, "from_colorspace": space}) for space in ("RGB", "HSV", "YUV")],
    *[(TABLE, "ChangeColorTemperature", {"kelvin": kelvin}) for kelvin in (1000, 1950, 4321, 6550, 9000, 40000)],
    (TABLE, "ChangeColorTemperature", {"kelvin": 3000, "from_colorspace": "BGR"}),
    *[(EXACT, "UniformColorQuantization", {"n_colors": count}) for count in (2, 7, 200, 256)],
    (WARP, "UniformColorQuantization", {"n_colors": 100, "to_colorspace": "YCrCb", "max_size": 100}),
    (EXACT, "UniformColorQuantizationToNBits", {"nb_bits": 3}),
    *[(EXACT, name, {"nb_bits": 5}) for name in ("Posterize", "pillike.Posterize")],
    (TABLE, "KMeansColorQuantization", {"n_colors": 6, "to_colorspace": None, "max_size": None}),
    (TABLE, "SigmoidContrast", {"gain": 7.5, "cutoff": 0.4}),
    (TABLE, "LogContrast", {"gain": 1.2}),
    (EXACT, "AllChannelsHistogramEqualization", {}),
    (BLUR, "AllChannelsCLAHE", {"clip_limit": 40, "tile_grid_size_px": ([3], [10])}),
    (BLUR, "AllChannelsCLAHE", TILES),
    *[(COLOUR, "HistogramEqualization", {"to_colorspace": space}) for space in ("HSV", "HLS", "Lab")],
    *[(COLOUR, "CLAHE", TILES | {"to_colorspace": space}) for space in ("HSV", "HLS")],
    (COLOUR, "CLAHE", TILES | {"from_colorspace": "BGR"}),
    (EXACT, "Invert", {"min_value": 20, "max_value": 200}),
    (EXACT, "Invert", {}),
    (EXACT, "Solarize", {"threshold": 99.5, "invert_above_threshold": False}),
    *[(EXACT, "JpegCompression", {"compression": compression}) for compression in (0, 30.7, 75, 100)],
    (EXACT, "pillike.Solarize", {}),
    (EXACT, "pillike.Equalize", {}),
    *[(EXACT, "pillike.Autocontrast", {"cutoff": cutoff}) for cutoff in (0, 12)],
    *[
        (EXACT, f"pillike.Enhance{what}", {"factor": factor})
        for what in ("Color", "Contrast", "Brightness")
        for factor in (0.3, 1.7)
    ],
    *[(BLUR, "pillike.EnhanceSharpness", {"factor": factor}) for factor in (0.3, 1.7)],
    *[(TABLE, f"pillike.Filter{what}", {}) for what in FILTERS],
]

RANDOM = [
    ("AddToHue", {}),
    ("AddToSaturation", {}),
    ("UniformColorQuantization", {}),
    ("Posterize", {}),
    ("KMeansColorQuantization", {"max_size": 32}),
    ("SigmoidContrast", {"per_channel": 0.5}),
    ("LogContrast", {"per_channel": 0.5}),
    ("AllChannelsCLAHE", {"per_channel": 0.5}),
    ("CLAHE", {}),
    ("Invert", {"p": 0.6, "per_channel": 0.5, "threshold": (50, 200)}),
    ("Solarize", {}),
    ("JpegCompression", {}),
    ("pillike.Autocontrast", {"per_channel": 0.5}),
    ("pillike.EnhanceColor", {}),
    ("RandAugment", {}),
    ("RandAugment", {"n": 1, "m": (20, 30), "cval": (0, 255)}),
    ("pillike.Affine", {"rotate": (-30, 30), "shear": (-9, 9), "fillcolor": (0, 255), "center": "uniform"}),
    ("ChangeColorspace", {"to_colorspace": ["HSV", "BGR", "GRAY"]}),
    ("Grayscale", {"alpha": (0.0, 1.0)}),
]
