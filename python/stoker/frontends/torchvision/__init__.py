"""The lowerings of torchvision's transforms, v1 and v2. Tested on torchvision 0.29."""

from stoker.frontends.torchvision import colours, containers, conversions, policies, presets, sizes, warps
from stoker.frontends.torchvision.arguments import TORCHVISION

__all__ = ["TORCHVISION", "colours", "containers", "conversions", "policies", "presets", "sizes", "warps"]
