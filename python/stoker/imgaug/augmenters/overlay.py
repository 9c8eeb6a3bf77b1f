"""`blend`, by its old name."""

from stoker.imgaug.augmenters.blend import (
    Alpha as Alpha,
    AlphaElementwise as AlphaElementwise,
    FrequencyNoiseAlpha as FrequencyNoiseAlpha,
    SimplexNoiseAlpha as SimplexNoiseAlpha,
    blend_alpha as blend_alpha,
)

__all__ = ["Alpha", "AlphaElementwise", "FrequencyNoiseAlpha", "SimplexNoiseAlpha", "blend_alpha"]
