"""The transcripts or classes of a table's clips, and the parts of their files that they are."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stoker.errors import ArgumentError, DataError
from stoker.sources.columns import Column
from stoker.sources.tables.cells import reals, typed
from stoker.sources.tables.classes import label_column, put_class
from stoker.sources.tables.draft import Draft
from stoker.sources.tables.rows import flags, is_text

#: The status of a clip that can be used, as in `rust/annotations/src/speech/mod.rs`.
_USABLE = 1


def put_clips(draft: Draft) -> None:
    rows, roles, columns = draft.rows, draft.roles, draft.columns
    text, (labels, _) = roles.one("text"), roles.labels()
    transcripts = pa.nulls(len(rows), pa.large_string())
    if labels and (text is None or "label" in draft.request.columns):
        put_class(draft, labels[0], label_column(draft, labels[0]))
    elif draft.request.classes is not None:
        raise ArgumentError(f"{draft.request.place}: classes= does not apply to clips with transcripts")
    elif text is None:
        roles.require("text", "transcripts")
    else:
        transcripts = rows.column(text)
        if not (is_text(transcripts.type) or pa.types.is_null(transcripts.type)):
            raise DataError(f"{draft.place(text)} holds {transcripts.type}, and not text")
        rows.reject(flags(pc.is_null(transcripts)), f"it has no {text!r}")
    draft.put_texts("transcripts", transcripts)
    durations, offsets, ends = (_seconds(draft, role) for role in ("duration", "offset", "end"))
    if "offset" not in draft.request.columns and roles.one("offset") != "offset" and rows.holds_bytes(roles.file):
        # Clips that come with their bytes are cut already, and their times are those in the recording that they are
        # from.
        durations, offsets = np.where(np.isnan(durations), ends - offsets, durations), np.full(len(rows), np.nan)
    elif not np.isnan(ends).all():
        rows.reject(ends <= np.nan_to_num(offsets), "it ends before it starts")
        durations = np.where(np.isnan(ends), durations, ends - np.nan_to_num(offsets))
    durations = np.where(durations > 0, durations, np.nan)
    is_segment = ~np.isnan(offsets) | (~np.isnan(ends) & (not rows.holds_bytes(roles.file)))
    # NeMo's lists cut a clip to its duration, where other tables only describe it.
    is_bounded = is_segment | (roles.file == "audio_filepath")
    columns["statuses"] = Column(np.full(len(rows), _USABLE, np.uint8))
    columns["lines"] = Column(rows.lines().astype(np.uint64))
    columns["durations"], columns["offsets"] = Column(durations), Column(np.nan_to_num(offsets))
    columns["segment_durations"] = Column(np.where(is_bounded, durations, np.nan))
    columns["may_be_whole"] = Column((is_bounded & ~is_segment & ~np.isnan(durations)).astype(np.uint8))


def _seconds(draft: Draft, role: str) -> NDArray[np.float64]:
    """NaN where none are stated."""
    if (name := draft.roles.one(role)) is None:
        return np.full(len(draft.rows), np.nan)
    seconds = reals(draft.rows, name, typed(draft.rows, name))
    draft.rows.reject(np.isinf(seconds) | (seconds < 0), f"its {name!r} must be a number of seconds, 0 or more")
    return np.where(np.isinf(seconds), np.nan, seconds)
