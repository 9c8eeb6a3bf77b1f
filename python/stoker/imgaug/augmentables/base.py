"""The base of all labels."""


class IAugmentable:
    """Marks a class whose objects hold all labels of one kind for one image."""
