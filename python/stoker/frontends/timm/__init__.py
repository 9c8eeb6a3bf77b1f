"""What `timm.data.create_transform` builds, besides torchvision's transforms. Tested on timm 1.0.32."""

from stoker.frontends.timm import policies, transforms
from stoker.frontends.timm.transforms import TIMM

__all__ = ["TIMM", "policies", "transforms"]
