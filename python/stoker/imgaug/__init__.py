"""imgaug's interface on stoker's kernels: `import stoker.imgaug as ia`."""

import importlib
from typing import Any

from stoker.imgaug import (
    augmentables as augmentables,
    augmenters as augmenters,
    dtypes as dtypes,
    imgaug as imgaug,
    parameters as parameters,
    random as random,
)
from stoker.imgaug.augmentables import *  # noqa: F403
from stoker.imgaug.imgaug import *  # noqa: F403

#: The release of imgaug whose interface this is.
__version__ = "0.4.0"


def __getattr__(name: str) -> Any:
    if name in ("multicore", "validation"):
        return importlib.import_module(f"{__name__}.{name}")
    try:
        return imgaug.__getattr__(name)
    except AttributeError:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}") from None
