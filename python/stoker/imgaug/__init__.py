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
from stoker.imgaug.augmentables.batches import DEFAULT as DEFAULT
from stoker.imgaug.augmentables.utils import (
    interpolate_points as interpolate_points,
    normalize_shape as normalize_shape,
    project_coords as project_coords,
    project_coords_ as project_coords_,
)
from stoker.imgaug.imgaug import *  # noqa: F403
from stoker.imgaug.imgaug import MOVED as MOVED

#: The release of imgaug whose interface this is.
__version__ = "0.4.0"


def __getattr__(name: str) -> Any:
    if name in ("multicore", "validation"):
        return importlib.import_module(f"{__name__}.{name}")
    try:
        return imgaug.__getattr__(name)
    except AttributeError:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}") from None
