"""Requests to the API server.

kubernetes-asyncio supplies the credentials and the connection. Bodies are decoded by msgspec
straight into our types, every call has a timeout, and every status is checked, a watch's too.
"""

import asyncio
import contextlib
import copy
import os
import time
import urllib.request
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any, TypeVar

import aiohttp
import msgspec
from msgspec import Raw, Struct

from ankka_gate.flow.text import printable
from ankka_gate.kube.library import ApiClient, Configuration, config
from ankka_gate.kube.resources import Resource

T = TypeVar("T")

MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
_PAGE_SIZE = 250
_CREDENTIALS_SECONDS = 60


class ApiError(Exception):
    """The API server refused a request, or with status 0 did not answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(printable(message, 600))
        self.status = status


class _Status(Struct):
    code: int = 0
    message: str = ""


class _ListMeta(Struct, rename="camel"):
    resource_version: str = ""
    continue_: str = msgspec.field(default="", name="continue")


class Page(Struct):
    metadata: _ListMeta
    items: list[Raw] = []


class WatchEvent(Struct):
    type: str
    object: Raw


def _refusal(status: int, body: bytes | Raw) -> ApiError:
    try:
        answer = msgspec.json.decode(body, type=_Status)
    except msgspec.DecodeError:
        answer = _Status()
    status = answer.code or status
    return ApiError(status, answer.message or f"the API server answered {status}")


class Api:
    """Use as `async with Api() as api`."""

    def __init__(self, kubeconfig: str | None = None, context: str | None = None) -> None:
        self._kubeconfig = kubeconfig or os.environ.get("KUBECONFIG") or None
        self._context = context
        self._configuration = Configuration()
        self._loaded_at = 0.0
        self._guard: Callable[[], None] = lambda: None
        # The namespace of the kubeconfig's context.
        self.namespace = "default"

    async def __aenter__(self) -> "Api":
        await self._load_credentials()
        # Otherwise each request searches the environment for a proxy, and the disk for a .netrc.
        self._configuration.trust_env = bool(urllib.request.getproxies())
        try:
            self._client = ApiClient(self._configuration)
        except OSError as error:
            raise ApiError(0, f"the kubeconfig's certificates cannot be used: {error}") from None
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._client.close()

    def guarded_by(self, guard: Callable[[], None]) -> "Api":
        """A view that calls `guard`, which may raise, before each write."""
        view = copy.copy(self)
        view._guard = guard
        return view

    async def _load_credentials(self) -> None:
        self._loaded_at = time.monotonic()
        in_pod = "KUBERNETES_SERVICE_HOST" in os.environ
        try:
            if in_pod and not (self._kubeconfig or self._context):
                config.load_incluster_config(self._configuration)
                return
            path = self._kubeconfig or str(Path.home() / ".kube/config")
            loader = await config.load_kube_config(
                path, self._context, self._configuration, persist_config=False
            )
            self.namespace = loader.current_context["context"].get("namespace", "default")
        except (config.ConfigException, OSError) as error:
            raise ApiError(0, f"no usable kubeconfig or service account: {error}") from None
        except Exception as error:
            # A parser's message would quote the line, which may hold a token.
            raise ApiError(0, f"the kubeconfig is malformed ({type(error).__name__})") from None

    @contextlib.asynccontextmanager
    async def _open(
        self,
        method: str,
        path: str,
        query: dict[str, str] | None,
        timeout: float,
        body: Any = None,
        content_type: str = "application/json",
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        # Tokens in files are swapped, and those of exec plugins expire.
        if time.monotonic() - self._loaded_at > _CREDENTIALS_SECONDS:
            with contextlib.suppress(ApiError):
                await self._load_credentials()
        headers = {"Content-Type": content_type, "User-Agent": "ankka-gate"}
        await self._client.update_params_for_auth(headers, [], ["BearerToken"])
        # A token file may end in a line break.
        headers = {name: value.strip() for name, value in headers.items()}
        host = self._configuration.host
        if method != "GET":
            self._guard()
        try:
            response = await self._client.rest_client.request(
                method,
                host + path,
                query_params=query,
                headers=headers,
                body=msgspec.to_builtins(body),
                _preload_content=False,
                _request_timeout=timeout,
            )
            async with response:
                if response.status == 401:
                    self._loaded_at = -_CREDENTIALS_SECONDS
                if response.status >= 300:
                    raise _refusal(response.status, await response.read())
                yield response
        except TimeoutError:
            raise ApiError(0, f"the API server at {host} did not answer in time") from None
        except (aiohttp.ClientError, OSError) as error:
            raise ApiError(0, f"cannot reach the API server at {host}: {error}") from None

    async def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        content_type: str = "application/json",
        query: dict[str, str] | None = None,
        timeout: float = 10,
    ) -> bytes:
        async with self._open(method, path, query, timeout, body, content_type) as response:
            return await response.read()

    async def patch(self, path: str, body: Any, content_type: str = MERGE_PATCH) -> bytes:
        return await self.send("PATCH", path, body, content_type=content_type)

    async def save(self, resource: Resource, key: str, body: Any, *, exists: bool) -> bytes:
        if exists:
            return await self.send("PUT", resource.item(key), body)
        return await self.send("POST", resource.collection(key.rpartition("/")[0]), body)

    async def get(self, resource: Resource, key: str, kind: type[T]) -> T | None:
        """A fresh read, or None if there is no such object."""
        try:
            body = await self.send("GET", resource.item(key))
        except ApiError as error:
            if error.status == 404:
                return None
            raise
        try:
            return msgspec.json.decode(body, type=kind)
        except msgspec.DecodeError as error:
            raise ApiError(0, f"cannot read {resource.plural} {key}: {error}") from None

    async def pages(self, path: str, query: dict[str, str] | None = None) -> AsyncIterator[Page]:
        query = {"limit": str(_PAGE_SIZE), **(query or {})}
        while True:
            body = await self.send("GET", path, query=query, timeout=60)
            try:
                page = msgspec.json.decode(body, type=Page)
            except msgspec.DecodeError as error:
                raise ApiError(0, f"the answer for {path} is not a list: {error}") from None
            yield page
            if not page.metadata.continue_:
                return
            query["continue"] = page.metadata.continue_

    async def list(
        self, resource: Resource, kind: type[T], namespace: str = "", selector: str = ""
    ) -> list[T]:
        """Every object, or none if the resource's CRD is not installed."""
        query = {"labelSelector": selector} if selector else None
        try:
            return [
                msgspec.json.decode(item, type=kind)
                async for page in self.pages(resource.collection(namespace), query)
                for item in page.items
            ]
        except ApiError as error:
            if error.status == 404:
                return []
            raise

    async def watch(
        self, path: str, query: dict[str, str], seconds: int
    ) -> AsyncIterator[WatchEvent]:
        """Events until the server ends the watch. Silence past that is an error."""
        query = {**query, "watch": "1", "allowWatchBookmarks": "1", "timeoutSeconds": str(seconds)}
        async with self._open("GET", path, query, seconds * 1.25) as response:
            pending = bytearray()
            async for chunk in response.content.iter_any():
                pending += chunk
                if b"\n" not in chunk:
                    continue
                *lines, pending = pending.split(b"\n")
                for line in lines:
                    yield _event(line)
                # A busy watch never runs dry, and would keep requests waiting.
                await asyncio.sleep(0)


def _event(line: bytearray) -> WatchEvent:
    try:
        event = msgspec.json.decode(line, type=WatchEvent)
    except msgspec.DecodeError:
        raise ApiError(0, "the watch sent something that is not an event") from None
    if event.type == "ERROR":
        raise _refusal(500, event.object)
    return event
