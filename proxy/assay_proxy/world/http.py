"""HTTP to a node."""

import ssl
from functools import partial
from pathlib import Path
from socket import AF_INET, AF_INET6
from typing import Self

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult

from assay_stratum.resolver import Resolver

# A template spells its block in hex, so this leaves room for blocks of 100 MB.
LONGEST_REPLY = 256 * 1024 * 1024


class _Names(AbstractResolver):
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver

    async def resolve(self, host: str, port: int = 0, family: int = 0) -> list[ResolveResult]:
        result = partial(ResolveResult, hostname=host, port=port, proto=0, flags=0)
        return [
            result(host=address, family=AF_INET6 if ":" in address else AF_INET)
            for address in await self._resolver.addresses_of(host)
        ]

    async def close(self) -> None:
        """The resolver outlives every client."""


class AiohttpClient:
    """Implements `HttpClient`."""

    def __init__(self, is_secure: bool, ca_file: Path | None, resolver: Resolver) -> None:
        self._tls = is_secure and ssl.create_default_context(cafile=ca_file)
        connector = aiohttp.TCPConnector(resolver=_Names(resolver))
        self._session = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def post(self, url: str, authorization: str, body: bytes) -> tuple[int, bytes]:
        try:
            async with self._session.post(
                url,
                data=aiohttp.BytesPayload(body, content_type="application/json"),
                headers={"Authorization": authorization},
                ssl=self._tls,
                allow_redirects=False,
            ) as response:
                reply = bytearray()
                async for chunk in response.content.iter_any():
                    reply += chunk
                    if len(reply) > LONGEST_REPLY:
                        break
                else:
                    return response.status, bytes(reply)
        except aiohttp.ClientConnectorError as error:
            raise ConnectionError(f"cannot reach the node: {error}") from None
        except (aiohttp.ClientError, OSError, UnicodeError) as error:
            # The text of these errors may quote the URL.
            raise ConnectionError(
                f"no HTTP reply from the node ({type(error).__name__}): "
                "it has stopped, or this is not its RPC port"
            ) from None
        raise ConnectionError(f"the node's reply is over {LONGEST_REPLY} bytes long")
