"""Where the API server is and who we are to it: from a kubeconfig, or from the pod's service account."""

import asyncio
import os
import ssl
import time
from contextlib import suppress
from pathlib import Path

import aiohttp
import kubernetes.aio.config as config
import yaml
from kubernetes.aio.client import Configuration
from yarl import URL

from tidewheel.api.base import Invalid, Json
from tidewheel.kube.exec_plugin import Issued, plugin_error, run_plugin
from tidewheel.kube.kubeconfig import Context, read_context
from tidewheel.kube.proxies import proxy_for
from tidewheel.kube.sockets import Sockets
from tidewheel.kube.tls import Connector, TlsSettings, request_class

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_RELOAD_AFTER = 300  # tokens rotate
_RETRY_AFTER = 1  # keeps a burst of refused requests from running the plugin once each


class Credentials:
    """`load` comes first. From then on the requests of its sessions renew it."""

    server: str
    _proxy: URL | None
    _tls: ssl.SSLContext

    def __init__(self, kubeconfig: Path | None = None, context: str | None = None) -> None:
        self._kubeconfig = kubeconfig
        self._context_name = context
        self._context: Context | None = None
        self._settings = Configuration()
        self._from_files = TlsSettings()
        self._tls_settings: TlsSettings | None = None
        self._issued: tuple[Json, Issued] | None = None  # a plugin, and its answer until the server refuses that
        self._headers: list[tuple[str, str]] = []
        self._renewal: asyncio.Task[Invalid | None] | None = None
        self._renewed_at = self._due_at = 0.0
        chosen = kubeconfig or os.environ.get("KUBECONFIG") or context
        self.in_cluster = not chosen and "KUBERNETES_SERVICE_HOST" in os.environ
        self.namespace = "default"
        self.sockets = Sockets()  # of all its sessions

    async def load(self) -> None:
        await self._read()
        self.server = str(self._settings.host).rstrip("/")
        self._proxy = proxy_for(URL(self.server), self._settings.proxy)
        await self._identify()

    def session(self, *middlewares: aiohttp.ClientMiddlewareType, agent: str = "tidewheel") -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=Connector(limit=0, keepalive_timeout=300, socket_factory=self.sockets.create),
            request_class=request_class(lambda: self._tls),
            headers={"User-Agent": agent},
            middlewares=(*middlewares, self._authenticate),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=self._proxy,
        )

    async def _read(self) -> None:
        settings, context = Configuration(), None
        try:
            if self.in_cluster:
                config.load_incluster_config(settings, try_refresh_token=False)
                self.namespace = _POD_NAMESPACE.read_text().strip()
            else:
                context = read_context(self._kubeconfig, self._context_name)
                await config.load_kube_config_from_dict(context.without_plugin(), None, settings)
                # A later `kubectl config use-context` must not send another cluster's credentials to this one.
                self._context_name, self.namespace = context.name, context.namespace
            client = b"\n".join(map(_content, (settings.cert_file, settings.key_file))) if settings.cert_file else b""
            self._from_files = TlsSettings(_content(settings.ssl_ca_cert), client, settings.verify_ssl)
        except (config.ConfigException, OSError, ValueError, yaml.YAMLError) as error:
            raise _unreadable(str(error)) from None
        except (AttributeError, KeyError, TypeError):
            raise _unreadable("an entry is incomplete or has the wrong form") from None
        self._settings, self._context = settings, context

    async def _identify(self) -> None:
        context, issued = self._context, Issued()
        plugin = context.plugin if context else None
        if context and plugin:
            if not self._issued or self._issued[0] != plugin or self._issued[1].expires <= time.time():
                self._issued = plugin, await run_plugin(plugin, context.cluster)
            issued = self._issued[1]
        files = self._from_files
        wanted = TlsSettings(files.authority, issued.certificate_and_key or files.certificate_and_key, files.verify)
        if wanted != self._tls_settings:
            try:
                self._tls, self._tls_settings = wanted.context(), wanted
            except OSError as error:
                self._issued = None
                if plugin and issued.certificate_and_key:
                    raise plugin_error(plugin, f"printed a certificate or key that cannot be used: {error}") from None
                raise _unreadable(f"a certificate or key cannot be used: {error}") from None
        token = f"Bearer {issued.token}" if issued.token else self._settings.api_key.get("BearerToken")
        self._headers = [("Authorization", token.strip())] if token else []
        self._headers += context.impersonation if context else []
        self._renewed_at = time.time()
        self._due_at = min(self._renewed_at + _RELOAD_AFTER, max(issued.expires, self._renewed_at + _RETRY_AFTER))

    async def _renew(self) -> Invalid | None:
        try:
            # What was read before still holds while the file is gone or half written.
            with suppress(Invalid):
                await self._read()
            await self._identify()
        except Invalid as error:
            self._due_at = time.time() + _RETRY_AFTER
            return error
        return None

    async def _authenticate(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if time.time() >= self._due_at and (not self._renewal or self._renewal.done()):
            self._renewal = asyncio.create_task(self._renew())
        # Requests share one renewal. It outlives those that time out, since someone may be answering a prompt.
        if self._renewal and (failure := await asyncio.shield(self._renewal)):
            raise Invalid(failure.reason, failure.message)
        headers = self._headers
        for name, _ in headers:
            request.headers.popall(name, None)
        request.headers.extend(headers)
        request.server_hostname = self._settings.tls_server_name
        try:
            response = await send(request)
        except aiohttp.ClientHttpProxyError as error:
            # aiohttp's error shows the proxy's password, and kopf would exit on it.
            raise aiohttp.ClientConnectionError(f"the proxy answered {error.status} {error.message}") from None
        if response.status == 401 and headers is self._headers:
            self._issued = None
            self._due_at = min(self._due_at, self._renewed_at + _RETRY_AFTER)
        return response


def _content(path: str | None) -> bytes:
    return Path(path).read_bytes() if path else b""


def _unreadable(why: str) -> Invalid:
    return Invalid("NoCluster", f"cannot read the kubeconfig: {why}; give --kubeconfig or --context")
