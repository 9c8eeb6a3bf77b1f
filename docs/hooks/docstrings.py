"""An extension of Griffe that completes the docstrings of the reference, and warns of any that stays incomplete.

- A docstring that says "The other arguments are as for `stoker.X`." gets the descriptions of those from X.
- The fields of a `TypedDict` or a `NamedTuple` are listed with the `#:` comments above them.
"""

import itertools
import logging
import re
from pathlib import Path

import griffe

REFERENCE = Path(__file__).resolve().parents[1] / "reference"
#: A name in a page of the reference, and the options below it.
ENTRY = re.compile(r"^::: stoker\.(\S+)((?:\n    .*)*)", re.M)
OTHER_ARGUMENTS = re.compile(r"\n\nThe other arguments are as for `stoker\.([\w.]+)`\.")
ARGUMENTS = re.compile(r"\n\nArgs:((?:\n    .*)+)")
ARGUMENT = re.compile(r"\n    (\**\w+): (.*(?:\n     .*)*)")
#: A strict build of MkDocs fails on the warnings of this logger.
log = logging.getLogger("mkdocs.plugins.docstrings")


class WholeDocstrings(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        # Griffe would make the constructors of dataclasses only after this.
        griffe.DataclassesExtension().on_package(pkg=pkg)
        pages = "".join(page.read_text("utf-8") for page in REFERENCE.glob("*.md"))
        for name, options in ENTRY.findall(pages):
            if (item := _resolved(pkg[name])).docstring is None:
                log.warning("%s has no docstring", item.path)
            elif item.is_class and _is_record(item):
                _list_fields(item)
            elif not item.is_module and "merge_init_into_class: false" not in options:
                _list_arguments(item, pkg)
            for method in _methods(item) if item.is_class and " members: false" not in options else ():
                _list_arguments(method, pkg)


def _resolved(item: griffe.Object | griffe.Alias) -> griffe.Object:
    return item.final_target if item.is_alias else item


def _methods(kind: griffe.Class) -> list[griffe.Function]:
    """The reference leaves out a method that has no docstring."""
    members = map(_resolved, kind.all_members.values())
    return [each for each in members if each.is_function and each.docstring and not each.name.startswith("_")]


def _is_record(item: griffe.Class) -> bool:
    return bool({"TypedDict", "NamedTuple"} & {str(base) for kind in (item, *item.mro()) for base in kind.bases})


def _list_fields(record: griffe.Class) -> None:
    entries = []
    for field in list(record.attributes.values()):
        if not field.inherited:
            above = reversed(record.module.lines[: field.lineno - 1])
            comments = list(itertools.takewhile(lambda line: line.lstrip().startswith("#:"), above))
            text = " ".join(line.strip().removeprefix("#: ") for line in reversed(comments))
            entries += [f"\n    {field.name}: {text}"] if text else []
    record.docstring.value += f"\n\nAttributes:{''.join(entries)}"


def _described(item: griffe.Object, package: griffe.Module) -> dict[str, str]:
    text = item.docstring.value
    own = dict(ARGUMENT.findall(section[1])) if (section := ARGUMENTS.search(text)) else {}
    others = OTHER_ARGUMENTS.search(text)
    return (_described(_resolved(package[others[1]]), package) if others else {}) | own


def _list_arguments(item: griffe.Class | griffe.Function, package: griffe.Module) -> None:
    stars = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}
    described = _described(item, package)
    names = [
        stars.get(parameter.kind, "") + parameter.name
        for parameter in item.parameters
        if parameter.name not in ("self", "cls")
    ]
    if missing := [name for name in names if name not in described]:
        log.warning("the docstring of %s does not explain %s", item.path, ", ".join(missing))
    elif names:
        text = ARGUMENTS.sub("", OTHER_ARGUMENTS.sub("", item.docstring.value))
        before, mark, returns = text.partition("\n\nReturns:")
        entries = "".join(f"\n    {name}: {described[name]}" for name in names)
        item.docstring.value = f"{before}\n\nArgs:{entries}{mark}{returns}"
