"""Where the API server is and who we are to it: from a kubeconfig, or from the pod's service account."""

import os
import ssl
import time
from pathlib import Path

import aiohttp
import kubernetes.aio.config as config
from kubernetes.aio.client import Configuration

from tidewheel.api.base import Invalid

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_RELOAD_AFTER = 300  # tokens rotate


class Credentials:
    def __init__(self, kubeconfig: Path | None = None, context: str | None = None) -> None:
        self._kubeconfig = str(kubeconfig) if kubeconfig else os.environ.get("KUBECONFIG")
        self._context = context
        self._settings = Configuration()
        self._loaded_at = 0.0
        self.in_cluster = not self._kubeconfig and not context and "KUBERNETES_SERVICE_HOST" in os.environ
        self.namespace = "default"

    @property
    def server(self) -> str:
        return str(self._settings.host).rstrip("/")

    async def load(self) -> None:
        self._loaded_at = time.monotonic()
        try:
            if self.in_cluster:
                config.load_incluster_config(self._settings, try_refresh_token=False)
                self.namespace = _POD_NAMESPACE.read_text().strip()
            else:
                loader = await config.load_kube_config(self._kubeconfig, self._context, self._settings, False)
                self.namespace = loader.current_context["context"].get("namespace", "default")
        except (config.ConfigException, OSError) as error:
            raise Invalid("NoCluster", f"cannot read the kubeconfig: {error}; give --kubeconfig or --context") from None

    def session(self, *middlewares: aiohttp.ClientMiddlewareType, agent: str = "tidewheel") -> aiohttp.ClientSession:
        settings = self._settings
        tls = ssl.create_default_context(cafile=settings.ssl_ca_cert)
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # many cluster CAs lack the extensions that it demands
        if settings.cert_file:
            tls.load_cert_chain(settings.cert_file, settings.key_file)
        if not settings.verify_ssl:
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls, limit=0, keepalive_timeout=300),
            headers={"User-Agent": agent},
            middlewares=(*middlewares, self._authenticate),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=settings.proxy,
        )

    async def _authenticate(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if time.monotonic() - self._loaded_at > _RELOAD_AFTER:
            await self.load()
        if token := self._settings.api_key.get("BearerToken"):
            request.headers["Authorization"] = token
        request.server_hostname = self._settings.tls_server_name
        response = await send(request)
        if response.status == 401:
            self._loaded_at = min(self._loaded_at, time.monotonic() - _RELOAD_AFTER + 1)
        return response
