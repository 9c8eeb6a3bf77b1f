"""The base of all augmenters, those that choose among others, and those that touch no level."""

from stoker.imgaug.augmentables.batches import Batch as Batch, UnnormalizedBatch as UnnormalizedBatch
from stoker.imgaug.augmenters.core.augmenter import Augmenter as Augmenter, Identity as Identity
from stoker.imgaug.augmenters.meta.edits import *
from stoker.imgaug.augmenters.meta.lambdas import *
from stoker.imgaug.augmenters.meta.lists import *
from stoker.imgaug.augmenters.meta.wrappers import *
