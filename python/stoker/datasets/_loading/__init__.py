"""Reading CSV, JSON, Parquet, Arrow, text and folders of files into columns."""
