from catalogue import BLUR, COLOUR, JPEG, TABLE, WARP

STEADY = {
    "GaussianBlur": BLUR,
    "DefocusBlur": BLUR,
    "ZoomBlur": WARP,
    "Contrast": TABLE,
    "Brightness": TABLE,
    "Saturate": TABLE,
    "JpegCompression": JPEG,
    "Pixelate": WARP,
}
CHANCY = (
    "GaussianNoise ShotNoise ImpulseNoise SpeckleNoise GlassBlur MotionBlur Fog Frost Snow Spatter ElasticTransform"
)
CLOUD = {
    "intensity_mean": 180,
    "intensity_freq_exponent": -1,
    "intensity_coarse_scale": 20,
    "alpha_min": 0.1,
    "alpha_multiplier": 0.8,
    "alpha_size_px_max": 16,
    "alpha_freq_exponent": -2,
    "sparsity": 2,
    "density_multiplier": 1.2,
}
FALLING = {"density": 0.05, "density_uniformity": 0.6, "angle": 20, "speed": 0.08, "blur_sigma_fraction": 0.01}

FIXED = [
    (COLOUR, "FastSnowyLandscape", {"lightness_threshold": 140, "lightness_multiplier": 1.5}),
    *[
        (tolerance, f"imgcorruptlike.{name}", {"severity": severity})
        for name, tolerance in STEADY.items()
        for severity in range(1, 6)
    ],
]

RANDOM = [
    *[(name, {}) for name in ("FastSnowyLandscape", "Clouds", "Fog", "Snowflakes", "Rain")],
    ("CloudLayer", CLOUD),
    ("SnowflakesLayer", FALLING | {"flake_size": 0.5, "flake_size_uniformity": 0.6}),
    ("RainLayer", FALLING | {"drop_size": 0.1, "drop_size_uniformity": 0.6}),
    *[(f"imgcorruptlike.{name}", arguments) for name in CHANCY.split() for arguments in ({"severity": 2}, {})],
]
