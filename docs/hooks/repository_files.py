"""A hook of MkDocs that adds files from outside `docs/` to the site.

Links are written for the repository, such as `../CHANGELOG.md`. This points them at the site's copies.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[2]
#: The page that each file of the repository becomes.
PAGES = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "LICENSE": "licence.md",
    "THIRD-PARTY-NOTICES.md": "notices.md",
    **{f"examples/{script.name}": f"examples/{script.stem}.md" for script in ROOT.glob("examples/*.py")},
}
ORIGINS = {page: origin for origin, page in PAGES.items()}
RELATIVE_LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")


def on_files(files: Files, config: MkDocsConfig) -> None:
    for origin, page in PAGES.items():
        text = (ROOT / origin).read_text("utf-8")
        if not origin.endswith(".md"):
            text = f"# {origin}\n\n```{'python' if origin.endswith('.py') else 'text'}\n{text}```\n"
        files.append(File.generated(config, page, content=text))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    own = page.file.src_uri
    folder = posixpath.dirname(ORIGINS.get(own, f"docs/{own}"))

    def on_the_site(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(folder, link[0]))
        # MkDocs warns of a link to any other file, since it leads out of the site.
        target = PAGES.get(target, posixpath.relpath(target, "docs"))
        return posixpath.relpath(target, posixpath.dirname(own) or ".")

    return RELATIVE_LINK.sub(on_the_site, markdown)
