"""The augmenters: `import stoker.imgaug.augmenters as iaa`."""

from stoker.imgaug.augmentables.batches import Batch as Batch, UnnormalizedBatch as UnnormalizedBatch
from stoker.imgaug.augmenters import imgcorruptlike as imgcorruptlike, pillike as pillike
from stoker.imgaug.augmenters.arithmetic import *
from stoker.imgaug.augmenters.artistic import *
from stoker.imgaug.augmenters.base import *
from stoker.imgaug.augmenters.blend import *
from stoker.imgaug.augmenters.blur import *
from stoker.imgaug.augmenters.collections import *
from stoker.imgaug.augmenters.color import *
from stoker.imgaug.augmenters.contrast import *
from stoker.imgaug.augmenters.convolutional import *
from stoker.imgaug.augmenters.debug import *
from stoker.imgaug.augmenters.edges import *
from stoker.imgaug.augmenters.flip import *
from stoker.imgaug.augmenters.geometric import *
from stoker.imgaug.augmenters.meta import *
from stoker.imgaug.augmenters.pooling import *
from stoker.imgaug.augmenters.segmentation import *
from stoker.imgaug.augmenters.size import *
from stoker.imgaug.augmenters.weather import *
