"""Features, and how the core and the files describe them."""
