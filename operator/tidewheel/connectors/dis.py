"""A Huawei Cloud DIS stream as a Stream: sequence numbers are its offsets, and an app's checkpoints its commits."""

import re
from base64 import b64decode
from collections.abc import Callable
from typing import Any

from huaweicloudsdkcore.exceptions.exceptions import ServiceResponseException
from huaweicloudsdkdis import v2 as sdk

from tidewheel.api.reasons import Reason
from tidewheel.connectors.connection import Connection
from tidewheel.connectors.dis_client import DisClient
from tidewheel.connectors.errors import ConnectorError
from tidewheel.connectors.stream import Batch, Stream, limit_batch
from tidewheel.ports.connectors import Extent, Message, StreamSource

_NO_SUCH_STREAM, _OUT_OF_RANGE, _THROTTLED = "DIS.4301", "DIS.4224", "DIS.4303"
_REASONS = {401: "AuthenticationFailed", 441: "AuthenticationFailed", 403: "AccessDenied", 429: "Throttled"}
_RANGE = re.compile(r"\[\s*(\d+)\s*:\s*(\d+)\s*\]")
_EMPTY_RANGE = re.compile(r"\[\s*(null\s*)?:.*\]")


async def open_stream(connection: Connection, source: StreamSource) -> Stream:
    return _DisStream(await DisClient.open(connection), source)


class _DisStream:
    def __init__(self, client: DisClient, source: StreamSource) -> None:
        self._client = client
        self._name = source.stream
        self._app = source.consumer_group.replace(".", "_")  # an app's name cannot hold dots
        self._app_exists = False
        self._extents: dict[int, Extent] = {}

    async def describe(self) -> tuple[str, dict[int, Extent]]:
        extents, after = {}, None
        while True:
            page = await self._call(sdk.DisClient.show_stream, sdk.ShowStreamRequest(self._name, after))
            for partition in page.partitions or []:
                after = partition.partition_id
                if extent := _parse_range(partition.sequence_number_range or ""):
                    extents[int(after.rpartition("-")[2])] = extent
                elif partition.status not in ("CREATING", "EXPIRED"):
                    raise ConnectorError(
                        Reason.REQUEST_FAILED, f"DIS gave no sequence numbers for a partition of {self._name}"
                    )
            if not (page.has_more_partitions and page.partitions):
                self._extents = extents
                return _id_of(page), extents

    async def identify(self) -> str:
        return _id_of(await self._call(sdk.DisClient.show_stream, sdk.ShowStreamRequest(self._name, None, 1)))

    async def read(self, partition: int, offset: int) -> Batch:
        # A new cursor each time: one lasts for only five minutes, and a Job may take longer over a message.
        request = sdk.ShowCursorRequest(self._name, str(partition), "AT_SEQUENCE_NUMBER", str(offset))
        try:
            cursor = (await self._call(sdk.DisClient.show_cursor, request)).partition_cursor
            page = await self._call(sdk.DisClient.consume_records, sdk.ConsumeRecordsRequest(cursor))
        except ConnectorError as error:
            if _OUT_OF_RANGE in error.detail:
                return Batch([], offset)  # the next `describe` shows what has changed
            raise
        messages = limit_batch(_message(partition, record) for record in page.records or [])
        return Batch(messages, messages[-1].offset + 1 if messages else offset)

    async def commit(self, positions: dict[int, int]) -> bool:
        await self._ensure_app()
        for partition, position in positions.items():
            # A checkpoint is the last record read, and must be one that the stream holds.
            if position - 1 in range(*self._extents[partition]):
                body = sdk.CommitCheckpointReq(self._app, "LAST_READ", self._name, str(partition), str(position - 1))
                await self._call(sdk.DisClient.commit_checkpoint, sdk.CommitCheckpointRequest(body))
        return True

    async def close(self) -> None:
        await self._client.close()

    async def _ensure_app(self) -> None:
        if not self._app_exists:
            try:
                await self._call(sdk.DisClient.show_app, sdk.ShowAppRequest(self._app))
            except ConnectorError as error:
                if error.reason != "RequestFailed":
                    raise
                await self._call(sdk.DisClient.create_app, sdk.CreateAppRequest(sdk.CreateAppReq(self._app)))
            self._app_exists = True

    async def _call(self, method: Callable[[Any, Any], Any], request: object) -> Any:
        try:
            return await self._client.call(method, request)
        except ServiceResponseException as error:
            detail = f"{error.error_code} {error.error_msg}"
            if _NO_SUCH_STREAM in detail:
                raise ConnectorError(Reason.STREAM_NOT_FOUND, f"the stream {self._name} does not exist") from None
            reason = "Throttled" if _THROTTLED in detail else _REASONS.get(error.status_code, "RequestFailed")
            if reason == Reason.AUTHENTICATION_FAILED:  # the error message would quote the signed request
                raise ConnectorError(reason, "DIS refused the accessKey, secretKey or projectId") from None
            raise ConnectorError(reason, f"DIS refused {method.__name__}", detail) from None


def _parse_range(text: str) -> Extent | None:
    if match := _RANGE.fullmatch(text):
        return Extent(int(match[1]), int(match[2]))
    # The vendor's Kafka adapter reads a range without a start as an empty partition.
    return Extent(0, 0) if _EMPTY_RANGE.fullmatch(text) else None


def _id_of(described: Any) -> str:
    if described.create_time is None:  # the SDK makes an empty model of a response that it cannot read
        raise ConnectorError(Reason.REQUEST_FAILED, "the response does not describe a DIS stream; check endpoint")
    return f"{described.stream_id or ''}-{described.create_time}"


def _message(partition: int, record: Any) -> Message:
    key = record.partition_key.encode() if record.partition_key else None
    sent = record.timestamp / 1000 if record.timestamp else None
    return Message(partition, int(record.sequence_number), sent, key, b64decode(record.data or "", validate=True))
