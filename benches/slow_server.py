"""Serves a folder's subfolders as S3 buckets on 127.0.0.1, after a delay, and with as little CPU as Python allows."""

import asyncio
import re
import time
from multiprocessing.connection import Connection
from pathlib import Path
from urllib.parse import parse_qs, unquote

KEYS = {"aws_access_key_id": "dummy-id", "aws_secret_access_key": "dummy-secret", "region": "us-east-1"}


def listing(bucket: Path, prefix: str) -> bytes:
    objects = (
        f"<Contents><Key>{file.relative_to(bucket)}</Key><Size>{file.stat().st_size}</Size><ETag>1</ETag>"
        "<LastModified>2020-01-01T00:00:00Z</LastModified></Contents>"
        for file in (bucket / prefix).rglob("*")
        if file.is_file()
    )
    return f"<ListBucketResult>{''.join(objects)}</ListBucketResult>".encode()


async def reply(root: Path, request: str, writer: asyncio.StreamWriter) -> int:
    """Gives the bytes of the object that were sent."""

    def begin(status: int, length: int, *fields: str) -> None:
        usual = [f"Content-Length: {length}", "ETag: 1", "Last-Modified: Wed, 01 Jan 2020 00:00:00 GMT"]
        writer.write("\r\n".join([f"HTTP/1.1 {status} -", *usual, *fields, "", ""]).encode())

    method, target, _ = request.split(" ", 2)
    name, _, query = target.partition("?")
    path = root / unquote(name[1:])
    if query or not path.is_file():
        body = listing(path, parse_qs(query)["prefix"][0]) if query else b""
        begin(200 if query else 404, len(body))
        writer.write(body)
        return 0
    size, wanted = path.stat().st_size, re.search(r"range: bytes=(\d+)-(\d+)", request)
    first, last = map(int, wanted.groups()) if wanted else (0, size - 1)
    begin(206 if wanted else 200, last + 1 - first, f"Content-Range: bytes {first}-{last}/{size}")
    if method == "HEAD":
        return 0
    with path.open("rb") as file:
        return await asyncio.get_running_loop().sendfile(writer.transport, file, first, last + 1 - first)


def serve(root: Path, delay: float, pipe: Connection) -> None:
    """Answers each message with the requests, the bytes and the seconds of CPU since the one before."""
    sent: list[int] = []

    async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while request := await reader.readuntil(b"\r\n\r\n"):
                await asyncio.sleep(delay)
                sent.append(await reply(root, request.decode(), writer))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def run() -> None:
        server, before = await asyncio.start_server(talk, "127.0.0.1", 0, backlog=1024), time.process_time()
        pipe.send(("s3://data", {"endpoint_url": f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", **KEYS}))
        while await asyncio.to_thread(pipe.recv):
            pipe.send((len(sent), sum(sent), time.process_time() - before))
            sent.clear()
            before = time.process_time()

    asyncio.run(run())
