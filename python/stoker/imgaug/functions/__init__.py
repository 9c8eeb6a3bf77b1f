"""imgaug's top-level functions on single arrays, which `stoker.imgaug.imgaug` gathers."""
