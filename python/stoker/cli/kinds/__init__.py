"""What the commands do with each kind of data, in a module for each. All have these functions:

- `survey` and `describe`, for `stoker scan`: the counts and the problems, and the counts as lines;
- `bench`: runs the usual training pipeline, and prints its speed;
- `preview`: draws some samples, and says in how many columns they go;
- `stats`: the figures to normalise with, and histograms.
"""

from types import ModuleType

from stoker.cli.kinds import classification, detection, segmentation, speech
from stoker.sources import Source


def commands_for(data: Source) -> ModuleType:
    modules = {"detection": detection, "classification": classification, "segmentation": segmentation, "speech": speech}
    return modules[data.kind]
