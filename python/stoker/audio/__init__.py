"""Speech: decoding, resampling, and the log-mel features of Jasper's DALI pipeline."""

from stoker.audio._log_mel import LogMel, backends
from stoker.audio._manifest import Entry, Manifest
from stoker.audio._samples import load, resample

__all__ = ["Entry", "LogMel", "Manifest", "backends", "load", "resample"]
