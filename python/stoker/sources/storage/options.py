"""`storage_options`, whose secrets reach the workers of this process, and no message or pickle."""

import contextlib
import contextvars
import os
import re
import sys
from collections.abc import Iterator, Mapping

from stoker.errors import ArgumentTypeError

_PUBLIC = re.compile(
    r"(aws_)?(endpoint(_url)?|region(_name)?|anon|skip_signature|virtual_hosted_style_request|request_payer"
    r"|account_name|retry_config)",
    re.IGNORECASE,
)
#: The secrets that this process was given, under random tokens. A pickle holds the token, so a copy finds them here.
_SECRETS: dict[str, dict[str, object]] = {}
_ARE_PICKLED = contextvars.ContextVar("are_pickled", default=False)


@contextlib.contextmanager
def pickling_secrets() -> Iterator[None]:
    """For a pickle that goes straight to workers, and is stored nowhere."""
    token = _ARE_PICKLED.set(True)
    try:
        yield
    finally:
        _ARE_PICKLED.reset(token)


def is_secret(option: str) -> bool:
    """Any option that is not known to be harmless is one."""
    return not _PUBLIC.fullmatch(option)


class StorageOptions:
    def __init__(self, options: Mapping[str, object] | None = None) -> None:
        if not isinstance(options, Mapping | None) or not all(isinstance(name, str) for name in options or ()):
            raise ArgumentTypeError(
                f"storage_options must be a dict with names as keys, not a {type(options).__name__}"
            )
        given = dict(options or {})
        # s3fs keeps the endpoint and the region one level down.
        if isinstance(nested := given.get("client_kwargs"), Mapping):
            given = {**nested, **{name: value for name, value in given.items() if name != "client_kwargs"}}
        self._public = {name: value for name, value in given.items() if not is_secret(name)}
        self._token: str | None = None
        if secrets := {name: value for name, value in given.items() if is_secret(name)}:
            self._token = next((token for token, known in _SECRETS.items() if known == secrets), os.urandom(8).hex())
            _SECRETS[self._token] = secrets

    @property
    def public(self) -> Mapping[str, object]:
        return self._public

    @property
    def has_lost_secrets(self) -> bool:
        return self._token is not None and self._token not in _SECRETS

    def with_secrets(self) -> dict[str, object]:
        return self._public | _SECRETS.get(self._token or "", {})

    def __getstate__(self) -> dict[str, object]:
        # What multiprocessing pickles to start a child goes through a pipe to that child alone.
        context = sys.modules.get("multiprocessing.context")
        is_for_child = context is not None and context.get_spawning_popen() is not None
        secrets = _SECRETS.get(self._token or "") if is_for_child or _ARE_PICKLED.get() else None
        return {"public": self._public, "token": self._token, "secrets": secrets}

    def __setstate__(self, state: Mapping[str, object]) -> None:
        public, token, secrets = state["public"], state["token"], state["secrets"]
        self._public = dict(public) if isinstance(public, Mapping) else {}
        self._token = None if token is None else str(token)
        if isinstance(secrets, dict):
            _SECRETS[str(token)] = secrets

    def __repr__(self) -> str:
        return f"StorageOptions({self._public!r})"
