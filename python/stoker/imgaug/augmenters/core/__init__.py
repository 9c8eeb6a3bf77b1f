"""`Augmenter`, its way to a program, and what augmenters of several subjects share."""
