"""Object stores and web servers, through obstore."""

import errno
import os
import re
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote

import obstore
import obstore.exceptions
import obstore.store

from stoker import _native
from stoker.errors import AccessError, ArgumentError, BackendError, FileError, LimitError, NotFoundError, StokerError
from stoker.sources.storage.files import File
from stoker.sources.storage.options import is_secret

if TYPE_CHECKING:
    from obstore import ObjectMeta
    from obstore.store import ObjectStore

#: The library retries time-outs, resets and 5xx replies, after pauses that grow at random.
_RETRIES = {
    "max_retries": 10,
    "backoff": {"init_backoff": timedelta(seconds=0.05), "max_backoff": timedelta(seconds=4), "base": 2},
    "retry_timeout": timedelta(minutes=3),
}
#: It does not repeat a listing whose reply is cut off, nor a read from a server that gives no tags.
_TRIES_OF_A_BODY = 10
#: The names that s3fs and boto3 have for some options.
_SYNONYMS = {
    "key": "aws_access_key_id",
    "secret": "aws_secret_access_key",
    "token": "aws_session_token",
    "anon": "skip_signature",
    "region_name": "region",
    "endpoint_url": "endpoint",
}
#: For each cloud, the variables that give keys or say where to get them.
_KEY_VARIABLES = {
    "s3": r"AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|WEB_IDENTITY_TOKEN_FILE|CONTAINER_CREDENTIALS_\w+|SKIP_SIGNATURE)",
    "gs": r"GOOGLE_(SERVICE_ACCOUNT\w*|APPLICATION_CREDENTIALS|SKIP_SIGNATURE)",
    "az": r"AZURE_(\w*(KEY|TOKEN|SECRET)\w*|SKIP_SIGNATURE)",
}
_CLOUDS = {"s3": "s3", "s3a": "s3", "gs": "gs", "az": "az", "azure": "az", "abfs": "az", "abfss": "az"}

#: The library starts its threads once, and in a forked child would wait for them for ever.
_PROCESS = os.getpid()

Result = TypeVar("Result")


class Remote:
    """Reads the addresses that it is given with these options. It serves any thread."""

    def __init__(self, options: Mapping[str, object], lost_keys: bool) -> None:
        self._options = {_SYNONYMS.get(name.lower(), name.lower()): value for name, value in options.items()}
        self._lost_keys = lost_keys
        self._stores: dict[str, ObjectStore] = {}

    def stat(self, name: str) -> File:
        return self._call(name, lambda store, key: _file(name, obstore.head(store, key)))

    def files_in(self, folder: str, *, deep: bool) -> list[File]:
        if folder.lower().startswith("http"):
            raise ArgumentError(
                f"{folder}: a web server does not list its files; name them, as in data-{{000..127}}.tar"
            )

        def listed(store: "ObjectStore", key: str) -> list[File]:
            found = obstore.list(store, key).collect() if deep else obstore.list_with_delimiter(store, key)["objects"]
            bucket = "/".join(folder.split("/", 3)[:3])
            return [_file(f"{bucket}/{meta['path']}", meta) for meta in found]

        return self._call(folder.rstrip("/"), listed)

    def read(self, file: File, start: int, length: int) -> memoryview:
        def read(store: "ObjectStore", key: str) -> memoryview:
            reply = obstore.get(store, key, options={"range": (start, start + length)})
            found = _file(file.name, reply.meta)
            if found.size != file.size or (found.version and file.version and found.version != file.version):
                raise FileError(f"{file.name}: it has changed since it was scanned; scan it again")
            return memoryview(reply.bytes())

        return self._call(file.name, read) if length else memoryview(b"")

    def read_whole(self, name: str, limit: str) -> memoryview:
        def read(store: "ObjectStore", key: str) -> memoryview:
            reply = obstore.get(store, key)
            if (size := reply.meta["size"]) > (most := _native.get_limits()[limit]):
                raise LimitError(f"{name}: it has {size} bytes, which is over the limit {limit} of {most}")
            return memoryview(reply.bytes())

        return self._call(name, read)

    def _call(self, name: str, work: Callable[["ObjectStore", str], Result]) -> Result:
        if os.getpid() != _PROCESS:
            raise BackendError(
                f"{name}: this process was forked from one that had read an address, and so cannot read any; start it "
                'with multiprocessing\'s "spawn" or "forkserver", or scan only after the fork'
            )
        scheme, _, host, key = (name + "/" * (name.count("/") < 3)).split("/", 3)
        scheme = scheme[:-1].lower()
        for _ in range(_TRIES_OF_A_BODY):
            try:
                return work(self._store(scheme, host), unquote(key) if scheme.startswith("http") else key)
            except StokerError:
                raise
            except (obstore.exceptions.BaseError, OSError, ValueError, TypeError) as cause:
                error = self._explained(name, cause)
                if "response body" not in str(cause):
                    break
            except BaseException as cause:
                # The library panics at a request that it cannot form, and exports no class for that.
                if type(cause).__name__ != "PanicException":
                    raise
                error = ArgumentError(
                    f"{name}: no request can be made for it; an endpoint must begin with https:// or http://, and "
                    "no key, region or bucket may hold a space or a line break"
                )
                break
        # A server's reply may quote the keys, so the library's error does not stay even as the context of ours.
        raise error

    def _store(self, scheme: str, host: str) -> "ObjectStore":
        if (address := f"{scheme}://{host}") not in self._stores:
            self._stores[address] = self._connect(scheme, address)
        return self._stores[address]

    def _connect(self, scheme: str, address: str) -> "ObjectStore":
        # The library checks the types of its options itself.
        options: dict[str, Any] = {name: value for name, value in self._options.items() if value is not None}
        client = {"allow_http": True, **options.pop("client_options", {})}
        common = {"client_options": client, "retry_config": options.pop("retry_config", _RETRIES)}
        if scheme in ("http", "https"):
            client |= {"default_headers": options["headers"]} if "headers" in options else {}
            return obstore.store.HTTPStore.from_url(address, **common)
        if scheme not in _CLOUDS:
            raise ArgumentError(f"{address}: an address must begin with s3://, gs://, az://, https:// or http://")
        options.pop("headers", None)
        has_keys = any(map(is_secret, options))
        if not (has_keys or any(re.fullmatch(_KEY_VARIABLES[_CLOUDS[scheme]], name) for name in os.environ)):
            # The library would ask the cloud's metadata address, which the user has not named.
            options.setdefault("skip_signature", True)
        if "endpoint" in options and "AWS_ENDPOINT_URL_S3" in os.environ and _CLOUDS[scheme] == "s3":
            options["aws_endpoint_url_s3"] = options.pop("endpoint")
        store: ObjectStore = obstore.store.from_url(address, **common, **options)
        return store

    def _explained(self, name: str, cause: Exception) -> StokerError:
        text = str(cause)
        status, code = re.search(r"status code: (\d{3}[\w ]*)", text), re.search(r"<Code>(\w+)</Code>", text)
        reply = ", ".join(found[1].strip() for found in (status, code) if found)
        if isinstance(cause, FileNotFoundError) or reply.startswith("404"):
            return NotFoundError(errno.ENOENT, f"there is no such object ({reply or '404'})", name)
        if reply.startswith(("401", "403")) or type(cause).__name__ in (
            "PermissionDeniedError",
            "UnauthenticatedError",
        ):
            advice = (
                "keys in storage_options are never pickled, so set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                if self._lost_keys
                else "check the keys in storage_options or in the environment; for a cloud machine's own role, "
                'pass storage_options={"anon": False}'
            )
            return AccessError(errno.EACCES, f"access is denied ({reply or '403'}); {advice}", name)
        if isinstance(cause, obstore.exceptions.UnknownConfigurationKeyError | TypeError):
            return ArgumentError(f"{name}: the store does not take these storage_options: {', '.join(self._options)}")
        if "non-partial response" in text:
            return FileError(
                f"{name}: the server does not send ranges of bytes; download the file, or serve it otherwise"
            )
        # The library's first line ends with its own summary, and the last quoted text is the system's.
        summary = text.partition("\n")[0].rpartition(" - ")[2].partition("<")[0]
        detail = re.findall(r'message: "([^"]*)"|\b(TimedOut|IncompleteMessage|InvalidCertificate)\b', text)
        reason = f"the server answers {reply}" if reply else "".join(detail[-1]) if detail else summary
        return FileError(f"{name}: it cannot be read, even after retries: {reason}")


def _file(name: str, meta: "ObjectMeta") -> File:
    # A listing and a reply may differ in whether they quote the tag.
    tag, changed = (meta["e_tag"] or "").strip('"'), int(meta["last_modified"].timestamp())
    return File(name, meta["size"], tag or (str(changed) if changed else ""))
