"""Resizing, cropping and padding."""

from stoker.imgaug.augmenters.size.fixed_size import *
from stoker.imgaug.augmenters.size.resizing import *
from stoker.imgaug.functions.padding import (
    compute_croppings_to_reach_aspect_ratio as compute_croppings_to_reach_aspect_ratio,
    compute_croppings_to_reach_multiples_of as compute_croppings_to_reach_multiples_of,
    compute_croppings_to_reach_powers_of as compute_croppings_to_reach_powers_of,
    compute_paddings_to_reach_aspect_ratio as compute_paddings_to_reach_aspect_ratio,
    compute_paddings_to_reach_multiples_of as compute_paddings_to_reach_multiples_of,
    compute_paddings_to_reach_powers_of as compute_paddings_to_reach_powers_of,
    pad as pad,
    pad_to_aspect_ratio as pad_to_aspect_ratio,
    pad_to_multiples_of as pad_to_multiples_of,
)
