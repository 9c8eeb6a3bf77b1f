"""Data sets as the loaders take them: the bytes of each sample, and columns of labels."""
