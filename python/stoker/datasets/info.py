"""What is known about a data set beside its rows."""

import copy
import dataclasses
from collections.abc import Mapping
from typing import Any

from stoker.datasets.features import Features


class Split:
    TRAIN, TEST, VALIDATION, ALL = "train", "test", "validation", "all"


class SplitInfo(dict[str, object]):
    """A split's `name`, `num_examples` and `num_bytes`, as attributes, and as the keys that its file has."""

    def __getattr__(self, name: str) -> object:
        if name not in self:
            raise AttributeError(name)
        return self[name]


@dataclasses.dataclass
class DatasetInfo:
    """The fields of `dataset_info.json`. All but `features` are kept as the file has them."""

    description: str = ""
    citation: str = ""
    homepage: str = ""
    license: str = ""
    features: Features | None = None
    post_processed: Any = None
    supervised_keys: Any = None
    builder_name: str | None = None
    dataset_name: str | None = None
    config_name: str | None = None
    version: Any = None
    splits: Any = None
    download_checksums: Any = None
    download_size: int | None = None
    post_processing_size: int | None = None
    dataset_size: int | None = None
    size_in_bytes: int | None = None

    def __post_init__(self) -> None:
        if self.features is not None and not isinstance(self.features, Features):
            self.features = Features(self.features)
        if isinstance(self.splits, dict):
            self.splits = {
                name: SplitInfo(each) if isinstance(each, dict) else each for name, each in self.splits.items()
            }

    def copy(self) -> "DatasetInfo":
        return copy.deepcopy(self)

    @classmethod
    def from_dict(cls, dataset_info_dict: Mapping[str, Any]) -> "DatasetInfo":
        known = {field.name: dataset_info_dict.get(field.name, field.default) for field in dataclasses.fields(cls)}
        features = known.pop("features")
        return cls(**known, features=None if features is None else Features.from_dict(features))

    def to_dict(self) -> dict[str, Any]:
        fields = vars(self) | {"features": None if self.features is None else self.features.to_dict()}
        return {name: value for name, value in sorted(fields.items()) if value is not None}
