"""Detection data sets: `scan` reads their annotations into one table."""

from stoker.detection._annotations import Annotations, Problem, Sample
from stoker.detection._scan import scan

__all__ = ["Annotations", "Problem", "Sample", "scan"]
