"""Reads the Secrets that hold connections to streams and object stores."""

import asyncio
from base64 import b64decode

from tidewheel.api import labels
from tidewheel.api.reasons import Cause, Reason
from tidewheel.kube.client import Client
from tidewheel.ports.requests import Key, Request, Resource, Verb

SECRETS = Resource("v1", "secrets", "Secret")
CONNECTION_TYPE = f"{labels.GROUP}/connection"
_CACHE_SECONDS = 10


class ConnectionSecrets:
    def __init__(self, client: Client, allowed_namespaces: list[str]) -> None:
        self._client = client
        self._allowed_namespaces = allowed_namespaces
        self._cache: dict[Key, asyncio.Task[dict[str, bytes] | Cause]] = {}

    async def read(self, key: Key) -> dict[str, bytes] | Cause:
        if key[0] not in self._allowed_namespaces:
            fix = f"add it to the chart's connectionNamespaces, or pass --connections-in {key[0]}"
            return Cause(Reason.CONNECTIONS_NOT_ALLOWED, f"the operator may not read connections in {key[0]}; {fix}")
        if key not in self._cache:
            self._cache[key] = asyncio.create_task(self._fetch(key))
            asyncio.get_running_loop().call_later(_CACHE_SECONDS, self._cache.pop, key)
        return await asyncio.shield(self._cache[key])

    async def _fetch(self, key: Key) -> dict[str, bytes] | Cause:
        """Only a list can select by type, and with that no other Secret ever reaches this process."""
        namespace, name = key
        query = {"fieldSelector": f"type={CONNECTION_TYPE},metadata.name={name}"}
        response = await self._client.send(Request(Verb.LIST, SECRETS, (namespace, ""), query=query), 10)
        if not response.ok:
            return Cause(Reason.CONNECTION_UNREADABLE, f"cannot read connection {name}: {response.message}")
        for secret in response.body.get("items") or ():
            return {field: b64decode(value) for field, value in (secret.get("data") or {}).items()}
        return Cause(
            Reason.CONNECTION_NOT_FOUND, f"there is no Secret {name} of type {CONNECTION_TYPE} in this namespace"
        )
