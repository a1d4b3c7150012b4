"""A Huawei Cloud DIS stream as a Stream: sequence numbers are its offsets, and an app's checkpoints its commits."""

import asyncio
import re
from base64 import b64decode
from collections.abc import Callable
from io import BytesIO
from typing import Any

from huaweicloudsdkcore.auth.credentials import BasicCredentials
from huaweicloudsdkcore.exceptions.exceptions import ServiceResponseException
from huaweicloudsdkcore.http.http_config import HttpConfig
from huaweicloudsdkdis import v2 as sdk
from requests import PreparedRequest, Response
from requests.adapters import BaseAdapter

from tidewheel.connectors.connection import Connection, Problem
from tidewheel.connectors.endpoint import Endpoint, url_of
from tidewheel.connectors.network import REQUEST_TIMEOUT, trusting
from tidewheel.connectors.stream import Batch, Stream, first_batch
from tidewheel.connectors.threads import in_thread
from tidewheel.ports.connectors import Extent, Message, StreamSource

_NO_SUCH_STREAM, _OUT_OF_RANGE, _THROTTLED = "DIS.4301", "DIS.4224", "DIS.4303"
_REASONS = {401: "AuthenticationFailed", 441: "AuthenticationFailed", 403: "AccessDenied", 429: "Throttled"}
_RANGE = re.compile(r"\[\s*(\d+)\s*:\s*(\d+)\s*\]")


async def open_stream(connection: Connection, source: StreamSource) -> Stream:
    url = url_of(connection)
    # Without both keys, the SDK would ask the cloud's metadata service for the operator's own.
    credentials = BasicCredentials(*map(connection.required, ("accessKey", "secretKey", "projectId")))
    builder = sdk.DisClient.new_builder().with_credentials(credentials).with_endpoints([str(url)])
    client = await in_thread(builder.with_http_config(HttpConfig(user_agent="tidewheel")).build)
    return _DisStream(client, Endpoint(url, await in_thread(trusting, connection.text("ca.crt"))), source)


class _DisStream:
    def __init__(self, client: Any, endpoint: Endpoint, source: StreamSource) -> None:
        self._client, self._endpoint = client, endpoint
        self._name = source.stream
        self._app = source.consumer_group.replace(".", "_")  # the name of an app holds no dot
        self._app_exists = False
        self._extents: dict[int, Extent] = {}
        session = client.get_http_client()._session
        session.trust_env = False
        session.headers.clear()
        session.adapters.clear()
        session.mount("", _Through(endpoint))

    async def describe(self) -> tuple[str, dict[int, Extent]]:
        extents, after = {}, None
        while True:
            page = await self._call(self._client.show_stream, sdk.ShowStreamRequest(self._name, after))
            for partition in page.partitions or []:
                after = partition.partition_id
                if held := _RANGE.fullmatch(partition.sequence_number_range or ""):
                    extents[int(after.rpartition("-")[2])] = Extent(int(held[1]), int(held[2]))
                elif partition.status not in ("CREATING", "EXPIRED"):
                    raise Problem("RequestFailed", f"DIS gave no sequence numbers for a partition of {self._name}")
            if not (page.has_more_partitions and page.partitions):
                self._extents = extents
                return _id_of(page), extents

    async def identify(self) -> str:
        return _id_of(await self._call(self._client.show_stream, sdk.ShowStreamRequest(self._name, None, 1)))

    async def read(self, partition: int, offset: int) -> Batch:
        # A new cursor each time: one lasts for only five minutes, and a Job may take longer over a message.
        request = sdk.ShowCursorRequest(self._name, str(partition), "AT_SEQUENCE_NUMBER", str(offset))
        try:
            cursor = (await self._call(self._client.show_cursor, request)).partition_cursor
            page = await self._call(self._client.consume_records, sdk.ConsumeRecordsRequest(cursor))
        except Problem as problem:
            if _OUT_OF_RANGE in problem.detail:
                return Batch([], offset)  # the next description tells what has changed
            raise
        messages = first_batch(_message(partition, record) for record in page.records or [])
        return Batch(messages, messages[-1].offset + 1 if messages else offset)

    async def commit(self, positions: dict[int, int]) -> bool:
        await self._make_app()
        for partition, position in positions.items():
            # A checkpoint is the last record read, and must be one that the stream holds.
            if position - 1 in range(*self._extents[partition]):
                body = sdk.CommitCheckpointReq(self._app, "LAST_READ", self._name, str(partition), str(position - 1))
                await self._call(self._client.commit_checkpoint, sdk.CommitCheckpointRequest(body))
        return True

    async def close(self) -> None:
        self._client.get_http_client().executor.shutdown(wait=False)
        await self._endpoint.close()

    async def _make_app(self) -> None:
        if not self._app_exists:
            try:
                await self._call(self._client.show_app, sdk.ShowAppRequest(self._app))
            except Problem as problem:
                if problem.reason != "RequestFailed":
                    raise
                await self._call(self._client.create_app, sdk.CreateAppRequest(sdk.CreateAppReq(self._app)))
            self._app_exists = True

    async def _call(self, method: Callable[[Any], Any], request: object) -> Any:
        try:
            return await in_thread(method, request)
        except ServiceResponseException as error:
            told = f"{error.error_code} {error.error_msg}"
            if _NO_SUCH_STREAM in told:
                raise Problem("StreamNotFound", f"the stream {self._name} does not exist") from None
            reason = "Throttled" if _THROTTLED in told else _REASONS.get(error.status_code, "RequestFailed")
            if reason == "AuthenticationFailed":  # its own words would quote the signed request
                raise Problem(reason, "DIS refused the accessKey, secretKey or projectId") from None
            raise Problem(reason, f"DIS refused {method.__name__}", told) from None


class _Through(BaseAdapter):
    """Hands the SDK's requests, made in a thread, to the endpoint on the loop."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._loop = asyncio.get_running_loop()

    def send(self, request: PreparedRequest, *_: object, **__: object) -> Response:
        headers = {name: str(value) for name, value in request.headers.items()}
        assert request.method and isinstance(request.body, str | bytes | None)
        sending = self._endpoint.send(request.method, request.path_url, headers, request.body)
        reply = asyncio.run_coroutine_threadsafe(sending, self._loop).result(3 * REQUEST_TIMEOUT)
        response = Response()
        response.request, response.status_code, response.raw = request, reply.status, BytesIO(reply.body)
        response.encoding = "utf-8"
        response.headers.update(reply.headers)
        return response

    def close(self) -> None:
        pass


def _id_of(described: Any) -> str:
    if described.create_time is None:  # the SDK makes an empty model of a reply that it cannot read
        raise Problem("RequestFailed", "the reply does not describe a DIS stream; check endpoint")
    return f"{described.stream_id or ''}-{described.create_time}"


def _message(partition: int, record: Any) -> Message:
    key = record.partition_key.encode() if record.partition_key else None
    sent = record.timestamp / 1000 if record.timestamp else None
    return Message(partition, int(record.sequence_number), sent, key, b64decode(record.data or "", validate=True))
