"""Prints THIRD-PARTY-NOTICES.md: the licences of the font and the crates that the wheel contains."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

INTRODUCTION = """\
# Third-party notices

`make format` writes this file from `Cargo.lock`. The wheel contains the font and the Rust crates below, unmodified.
The crate libwebp-sys holds Google's libwebp, whose licence and patent grant stand under that crate's name.
Where a crate offers a choice of licences, stoker takes it under the MIT licence. The Symphonia crates are under
the Mozilla Public License 2.0; their source is at https://github.com/pdeljanov/Symphonia.

stoker's JPEG decoder is its own code, and reproduces the arithmetic of the Independent JPEG Group's libjpeg and of
libjpeg-turbo. `stoker.imgaug` is its own code too, and follows the interface of Alexander Jung's imgaug.
"""
FONT_LICENCE = Path(__file__).resolve().parents[1] / "python" / "stoker" / "imgaug" / "fonts" / "LICENSE"


def compiled_in() -> list[dict[str, Any]]:
    command = ["cargo", "metadata", "--locked", "--format-version=1", "--filter-platform=x86_64-unknown-linux-gnu"]
    packages = json.loads(subprocess.check_output(command))["packages"]
    tree = ["cargo", "tree", "--locked", "--package=stoker-python", "--edges=normal,no-proc-macro", "--prefix=none"]
    lines = subprocess.check_output([*tree, "--target=x86_64-unknown-linux-gnu"], text=True).splitlines()
    used = {tuple(line.split()[:2]) for line in lines}
    return [
        package for package in packages if package["source"] and (package["name"], f"v{package['version']}") in used
    ]


def licence_texts(package: dict[str, Any]) -> list[str]:
    folder = Path(package["manifest_path"]).parent
    files = sorted(
        path for path in folder.iterdir() if re.match("licen[sc]e|copying", path.name, re.I) and path.is_file()
    )
    if "AND" not in package["license"]:
        files = [path for path in files if "MIT" in path.name.upper()] or files
    elif any("MIT" in path.name for path in files):
        files = [path for path in files if "APACHE" not in path.name]
    authors = ", ".join(author.partition(" <")[0] for author in package["authors"]) or "its authors"
    own = [path.read_text().strip() for path in files] or [f"By {authors}, under {package['license']}."]
    # A crate that builds a C library carries that library's licence beside its source.
    vendored = [folder / "vendor" / name for name in ("COPYING", "PATENTS")]
    return own + [path.read_text().strip() for path in vendored if path.is_file()]


def main() -> None:
    holders: dict[str, list[str]] = defaultdict(list)
    holders[FONT_LICENCE.read_text().strip()].append("DejaVu Sans 2.37")
    for package in sorted(compiled_in(), key=lambda package: (package["name"], package["version"])):
        for text in licence_texts(package):
            holders[text].append(f"{package['name']} {package['version']}")
    print(INTRODUCTION, end="")
    for text, names in holders.items():
        print(f"\n## {', '.join(names)}\n\n````text\n{text}\n````")


if __name__ == "__main__":
    main()
