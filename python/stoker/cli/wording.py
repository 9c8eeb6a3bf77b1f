"""The library's messages name Python's arguments. This restates them with the flags that a command takes."""

import re

from stoker._support.problems import WHERE_LISTED

#: The arguments that a command passes on from a flag of the same name.
_ARGUMENTS = (
    *("format", "split", "classes", "targets", "kind", "columns", "keep", "box_format", "kpt_shape", "flip_idx"),
    *("threads", "batch_size", "size", "seed", "mosaic", "max_side"),
)
_ARGUMENT = f"(?P<name>{'|'.join(_ARGUMENTS)})"
#: A word of a sentence has a space before it, which tells it from the `split=train` in a path.
_START = r"(?<![^\s])"

#: Advice that takes more than a flag's name to restate.
_PHRASES = {
    WHERE_LISTED: ", which `stoker scan --deep` lists",
    "root= (image_root= in stoker.detection.scan)": "--image-root",
    "the images as root=": "the images as --image-root",
    "kpt_shape=, such as (17, 3)": "--kpt-shape, such as --kpt-shape 17 3",
    "flip_idx= to stoker.scan": "flip_idx=",
    "; scans can be added with +": "",
    "flip_idx is [": "--flip-idx is [",
    ", for a SpeechLoader": "",
    "pass relabel={255: 1}": "give your SegmentationLoader relabel={255: 1}",
    "pass keys or headers in storage_options": "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    "the keys in storage_options or in the environment": "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    'role, pass storage_options={"anon": False}': 'role, call stoker.scan with storage_options={"anon": False}',
}


def with_flags(message: object) -> str:
    text = str(message)
    for phrase, restated in _PHRASES.items():
        text = text.replace(phrase, restated)
    text = re.sub(r'stoker\.scan\(path, (format="\w+")\)', r"\1", text)
    text = re.sub(r"stoker\.set_limits\(\w+=\.\.\.\) or (?=STOKER_)", "the variable ", text)
    text = re.sub(r"""(?:columns=|(?<=pass ))\{"(\w+)": (None|\[?\.\.\.\]?|'[^']*')\}""", _column_role, text)
    text = re.sub(r"^columns\['(\w+)'\]", r"--columns \1=", text)
    text = re.sub(r"^(path|out)(?= is empty)", lambda found: found[1].upper(), text)
    text = re.sub(rf"^(?:the (?:height|width) in )?{_ARGUMENT}(?= must |: an image of )", _flag, text)
    text = re.sub(rf"{_START}root=(?![\w/])", "--image-root (or --file-root, for speech)", text)
    text = re.sub(rf'{_START}{_ARGUMENT}="(\w+)"(?: or "(\w+)")?', _flag_with_values, text)
    return re.sub(rf"{_START}{_ARGUMENT}=(?=$|[\s,;:)])", _flag, text)


def _flag(found: re.Match[str]) -> str:
    return f"--{found['name'].replace('_', '-')}"


def _flag_with_values(found: re.Match[str]) -> str:
    return f"{_flag(found)} {' or '.join(filter(None, found.groups()[1:]))}"


def _column_role(found: re.Match[str]) -> str:
    role, column = found.groups()
    name = "" if column == "None" else column if column.startswith("'") else "NAME"
    return f"--columns {role}={name}"
