"""Users' own transforms, of torchvision, timm or Albumentations, lowered to the program. None of them is imported."""

from stoker.frontends.compiled import Compiled, compile

__all__ = ["Compiled", "compile"]
