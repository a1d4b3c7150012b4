"""Calls the DIS API. The vendor's SDK builds, signs and parses each call, and Endpoint sends it."""

from collections.abc import Callable
from io import BytesIO
from typing import Any, NamedTuple, Self

import requests
from huaweicloudsdkcore.auth.credentials import BasicCredentials
from huaweicloudsdkcore.client import ClientBuilder
from huaweicloudsdkcore.exceptions.exception_handler import DefaultExceptionHandler
from huaweicloudsdkcore.http.http_config import HttpConfig
from huaweicloudsdkcore.sdk_request import SdkRequest
from huaweicloudsdkdis import v2 as sdk

from tidewheel.connectors.connection import Connection
from tidewheel.connectors.endpoint import Endpoint, Response, endpoint_url
from tidewheel.connectors.network import tls_context
from tidewheel.connectors.threads import in_thread


class _SignedCall(NamedTuple):
    request: SdkRequest
    response_type: str


class _SigningClient(sdk.DisClient):  # type: ignore[misc]
    """Each API method returns its signed request without sending it."""

    def do_http_request(self, *, request_type: str, response_headers: object, **call: Any) -> _SignedCall:
        signing = self.build_future_request(request_body=call.pop("body"), progress_callback=None, **call)
        return _SignedCall(signing.result(), call["response_type"])


class DisClient:
    def __init__(self, signer: _SigningClient, endpoint: Endpoint) -> None:
        self._signer, self._endpoint = signer, endpoint

    @classmethod
    async def open(cls, connection: Connection) -> Self:
        url = endpoint_url(connection)
        # Without both keys, the SDK would ask the cloud's metadata service for the operator's own.
        credentials = BasicCredentials(*map(connection.required, ("accessKey", "secretKey", "projectId")))
        tls = await in_thread(tls_context, connection.text("ca.crt"))
        builder = ClientBuilder(_SigningClient).with_credentials(credentials).with_endpoints([str(url)])
        signer = await in_thread(builder.with_http_config(HttpConfig(user_agent="tidewheel")).build)
        return cls(signer, Endpoint(url, tls))

    async def call(self, method: Callable[[Any, Any], _SignedCall], model: object) -> Any:
        """`method` is one of the SDK client's, unbound. An error response raises ServiceResponseException."""
        request, response_type = await in_thread(method, self._signer, model)
        response = await self._endpoint.send(request.method, request.uri, request.header_params, request.body)
        return await in_thread(self._parse, response, response_type)

    async def close(self) -> None:
        self._signer.get_http_client().executor.shutdown(wait=False)
        await self._endpoint.close()

    def _parse(self, response: Response, response_type: str) -> Any:
        converted = requests.Response()
        converted.status_code, converted.raw, converted.encoding = response.status, BytesIO(response.body), "utf-8"
        converted.headers.update(response.headers)
        DefaultExceptionHandler().handle_exception(None, converted)
        return self._signer.sync_response_handler(converted, response_type, None, None)
