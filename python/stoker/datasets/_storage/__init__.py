"""Open streams, and the border with pyarrow."""
