"""Packages that only some calls need."""

import importlib.util
from types import ModuleType

from stoker.errors import MissingExtraError


def require(package: str, purpose: str, remedy: str = "") -> None:
    """Raises unless `package` is installed. It does not import it."""
    if importlib.util.find_spec(package) is None:
        raise MissingExtraError(f"{purpose} needs {package}, which is not installed{remedy}")


def need(package: str) -> ModuleType:
    """Imports `package`."""
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as cause:
        raise MissingExtraError(f"this needs {package}, which cannot be imported: {cause}") from None
