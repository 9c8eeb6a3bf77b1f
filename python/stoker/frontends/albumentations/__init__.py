"""The lowerings of Albumentations' transforms. Tested on 2.0.8; those of any other version run in Python."""

from stoker.frontends.albumentations import (
    blurs,
    colours,
    containers,
    conversions,
    crops,
    distortions,
    dropouts,
    noises,
    sizes,
    turns,
    warps,
)
from stoker.frontends.albumentations.copies import is_transform
from stoker.frontends.albumentations.pipeline import Albumentations

__all__ = [
    "Albumentations",
    "blurs",
    "colours",
    "containers",
    "conversions",
    "crops",
    "distortions",
    "dropouts",
    "is_transform",
    "noises",
    "sizes",
    "turns",
    "warps",
]
