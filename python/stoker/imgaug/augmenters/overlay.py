"""`blend`, by its old name."""

from stoker.imgaug.augmenters.blend import (
    Alpha as Alpha,
    AlphaElementwise as AlphaElementwise,
    FrequencyNoiseAlpha as FrequencyNoiseAlpha,
    SimplexNoiseAlpha as SimplexNoiseAlpha,
    blenders,
)
from stoker.imgaug.basics.deprecation import deprecated

__all__ = ["Alpha", "AlphaElementwise", "FrequencyNoiseAlpha", "SimplexNoiseAlpha", "blend_alpha"]

blend_alpha = deprecated("augmenters.blend.blend_alpha")(blenders.blend_alpha)
