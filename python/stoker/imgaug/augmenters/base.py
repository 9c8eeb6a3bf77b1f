"""Warnings about shapes that were probably not meant."""

__all__ = ["SuspiciousMultiImageShapeWarning", "SuspiciousSingleImageShapeWarning"]


class SuspiciousMultiImageShapeWarning(UserWarning):
    """An array of images looks like one colour image."""


class SuspiciousSingleImageShapeWarning(UserWarning):
    """Never given, since masks of many channels are common; it is here for the filters that name it."""
