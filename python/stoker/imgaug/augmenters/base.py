"""Warnings about shapes that were probably not meant."""

__all__ = ["SuspiciousMultiImageShapeWarning", "SuspiciousSingleImageShapeWarning"]


class SuspiciousMultiImageShapeWarning(UserWarning):
    """An array of images looks like one colour image."""


class SuspiciousSingleImageShapeWarning(UserWarning):
    """One image has 32 channels or more, so its channels probably come first, or it is a batch of grey images."""
