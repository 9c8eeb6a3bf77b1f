"""Data sets that are rows with named columns: sheets, Arrow, Parquet, and the members of archives.

Each format gives `Rows`. `reading` turns any of them into a scan, by the roles that their columns play.
"""

from stoker._support.optional_pyarrow import pyarrow

# Every module here imports pyarrow, and this explains why if it cannot be.
pyarrow()
