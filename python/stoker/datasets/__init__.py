"""Hugging Face's `datasets` for tensors: the same calls and the same Arrow files, at memory speed."""

from stoker.datasets import arrow_writer, features
from stoker.datasets._reading._column import Column
from stoker.datasets.arrow_dataset import Dataset
from stoker.datasets.arrow_writer import ArrowWriter
from stoker.datasets.combine import concatenate_datasets
from stoker.datasets.dataset_dict import DatasetDict, load_from_disk
from stoker.datasets.features import (
    Array2D,
    Array3D,
    Array4D,
    Array5D,
    ClassLabel,
    Features,
    LargeList,
    List,
    Sequence,
    Value,
)
from stoker.datasets.info import DatasetInfo, Split

__all__ = [
    "Array2D",
    "Array3D",
    "Array4D",
    "Array5D",
    "ArrowWriter",
    "ClassLabel",
    "Column",
    "Dataset",
    "DatasetDict",
    "DatasetInfo",
    "Features",
    "LargeList",
    "List",
    "Sequence",
    "Split",
    "Value",
    "arrow_writer",
    "concatenate_datasets",
    "features",
    "load_from_disk",
]
