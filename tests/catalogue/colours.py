from catalogue import BLUR, COLOUR, EXACT

SPACES = ["RGB", "BGR", "YCrCb", "YUV", "CIE", "HSV", "HLS", "Lab", "Luv"]

FIXED = [
    *[(EXACT, "ChangeColorspace", {"to_colorspace": space}) for space in SPACES[:5]],
    *[(EXACT, "ChangeColorspace", {"to_colorspace": "RGB", "from_colorspace": space}) for space in SPACES[1:5]],
    *[(COLOUR, "ChangeColorspace", {"to_colorspace": space}) for space in SPACES[5:]],
    *[(COLOUR, "ChangeColorspace", {"to_colorspace": "BGR", "from_colorspace": space}) for space in SPACES[5:]],
    (EXACT, "Grayscale", {}),
    (BLUR, "Grayscale", {"alpha": 0.3, "from_colorspace": "BGR"}),
]

RANDOM = [
    ("ChangeColorspace", {"to_colorspace": ["HSV", "BGR", "GRAY"]}),
    ("Grayscale", {"alpha": (0.0, 1.0)}),
]
