"""Hugging Face's `datasets` for local work: the same calls and the same Arrow files, at memory speed."""

from stoker.datasets import arrow_writer, features, utils
from stoker.datasets._loading.slices import ReadInstruction
from stoker.datasets._reading._column import Column
from stoker.datasets.arrow_dataset import Dataset
from stoker.datasets.arrow_writer import ArrowWriter
from stoker.datasets.combine import concatenate_datasets, interleave_datasets
from stoker.datasets.dataset_dict import DatasetDict, load_from_disk
from stoker.datasets.features import (
    Array2D,
    Array3D,
    Array4D,
    Array5D,
    Audio,
    ClassLabel,
    Features,
    Image,
    Json,
    LargeList,
    List,
    Sequence,
    Translation,
    TranslationVariableLanguages,
    Value,
)
from stoker.datasets.hugging_face import from_hugging_face
from stoker.datasets.info import DatasetInfo, Split
from stoker.datasets.load import DownloadMode, load_dataset
from stoker.datasets.utils import (
    are_progress_bars_disabled,
    disable_caching,
    disable_progress_bar,
    disable_progress_bars,
    enable_caching,
    enable_progress_bar,
    enable_progress_bars,
    is_caching_enabled,
    is_progress_bar_enabled,
    logging,
)

__all__ = [
    "Array2D",
    "Array3D",
    "Array4D",
    "Array5D",
    "ArrowWriter",
    "Audio",
    "ClassLabel",
    "Column",
    "Dataset",
    "DatasetDict",
    "DatasetInfo",
    "DownloadMode",
    "Features",
    "Image",
    "Json",
    "LargeList",
    "List",
    "ReadInstruction",
    "Sequence",
    "Split",
    "Translation",
    "TranslationVariableLanguages",
    "Value",
    "are_progress_bars_disabled",
    "arrow_writer",
    "concatenate_datasets",
    "disable_caching",
    "disable_progress_bar",
    "disable_progress_bars",
    "enable_caching",
    "enable_progress_bar",
    "enable_progress_bars",
    "features",
    "from_hugging_face",
    "interleave_datasets",
    "is_caching_enabled",
    "is_progress_bar_enabled",
    "load_dataset",
    "load_from_disk",
    "logging",
    "utils",
]
