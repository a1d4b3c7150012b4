"""A stand-in for DIS, which reads and writes the SDK's own request and reply models."""

import hashlib
import hmac
import json
import re
import secrets
import threading
import time
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from huaweicloudsdkcore.utils.http_utils import sanitize_for_serialization
from huaweicloudsdkdis import v2 as sdk
from werkzeug.wrappers import Response

from tests.unit.connectors.servers import ACCESS_KEY, SECRET_KEY, Server

PARTITIONS_A_PAGE, RECORDS_A_PAGE = 2, 5


class Refused(Exception):
    pass


@dataclass
class Shard:
    earliest: int = 0
    records: list = field(default_factory=list)
    empty_range: str = "[0 : 0]"

    @property
    def range(self):
        return f"[{self.earliest} : {len(self.records)}]" if self.records else self.empty_range


class Dis(Server):
    def __init__(self, tls=None):
        super().__init__(tls=tls)
        self.streams, self.ids, self.checkpoints, self.apps = {}, {}, {}, set()
        self.down = False
        self._lock = threading.Lock()

    def create(self, partitions=1, name=None):
        name = name or f"stream-{secrets.token_hex(4)}"
        with self._lock:
            self.streams[name], self.ids[name] = [Shard() for _ in range(partitions)], secrets.token_hex(8)
        return name

    def send(self, stream, *values, partition=0, key=None, timestamp=None):
        with self._lock:
            records, sent = self.streams[stream][partition].records, int((timestamp or time.time()) * 1000)
            for value in values:
                records.append(sdk.Record(key and key.decode(), str(len(records)), b64encode(value).decode(), sent))

    def grow(self, stream, partitions):
        self.streams[stream] += [Shard() for _ in range(partitions - len(self.streams[stream]))]

    def recreate(self, stream, partitions=1):
        self.create(partitions, stream)

    def expire(self, stream, before, partition=0):
        self.streams[stream][partition].earliest = before

    def committed(self, stream, group):
        """As positions: a checkpoint names the last record read."""
        found = self.checkpoints.get((stream, group.replace(".", "_")), {})
        return {partition: last + 1 for partition, last in dict(found).items()}

    def trigger(self, stream, connection="events", **fields):
        return {"dis": {"connection": connection, "stream": stream, **fields}}

    def reply(self, request):
        if self.down:
            return Response("down for maintenance", 503)
        if not _is_signed(request):
            return Response(json.dumps({"error_code": "APIGW.0301", "error_msg": str(request.headers)}), 401)
        resource, _, name = request.path.removeprefix("/v2/project/").partition("/")
        try:
            with self._lock:
                model = getattr(self, f"_{request.method.lower()}_{resource}")(request, name)
        except Refused as refusal:
            return Response(json.dumps(dict(zip(("errorCode", "message"), refusal.args, strict=True))), 400)
        return Response(json.dumps(sanitize_for_serialization(model)), content_type="application/json")

    def _shards(self, stream):
        if stream not in self.streams:
            raise Refused("DIS.4301", f"Stream does not exist. [{stream}]")
        return self.streams[stream]

    def _get_streams(self, request, name):
        asked = _read(sdk.ShowStreamRequest, request.args)
        partitions = [
            sdk.PartitionResult("ACTIVE", f"shardId-{number:010}", None, shard.range)
            for number, shard in enumerate(self._shards(name))
            if f"shardId-{number:010}" > (asked.start_partition_id or "")
        ]
        return sdk.ShowStreamResponse(
            stream_name=name,
            stream_id=self.ids[name],
            create_time=1,
            status="RUNNING",
            partitions=partitions[:PARTITIONS_A_PAGE],
            has_more_partitions=len(partitions) > PARTITIONS_A_PAGE,
        )

    def _get_cursors(self, request, _):
        asked = _read(sdk.ShowCursorRequest, request.args)
        assert asked.cursor_type == "AT_SEQUENCE_NUMBER"
        shard = self._shards(asked.stream_name)[int(asked.partition_id)]
        if not shard.earliest <= int(asked.starting_sequence_number) <= len(shard.records):
            raise Refused("DIS.4224", "Sequence_number out of range.")
        return sdk.ShowCursorResponse(f"{asked.stream_name}/{asked.partition_id}/{asked.starting_sequence_number}")

    def _get_records(self, request, _):
        stream, partition, start = _read(sdk.ConsumeRecordsRequest, request.args).partition_cursor.split("/")
        records = self._shards(stream)[int(partition)].records[int(start) :][:RECORDS_A_PAGE]
        return sdk.ConsumeRecordsResponse(records, f"{stream}/{partition}/{int(start) + len(records)}")

    def _get_apps(self, request, name):
        if name not in self.apps:
            raise Refused("DIS.4332", "App not found.")
        return sdk.ShowAppResponse(app_name=name)

    def _post_apps(self, request, _):
        name = _read(sdk.CreateAppReq, request.json).app_name
        if name in self.apps or not re.fullmatch(r"[\w-]{1,200}", name):
            raise Refused("DIS.4300", "Request error.")
        self.apps.add(name)
        return sdk.CreateAppResponse()

    def _post_checkpoints(self, request, _):
        asked = _read(sdk.CommitCheckpointReq, request.json)
        partition, last = int(asked.partition_id), int(asked.sequence_number)
        shard = self._shards(asked.stream_name)[partition]
        assert asked.checkpoint_type == "LAST_READ"
        self._get_apps(request, asked.app_name)
        if not shard.earliest <= last < len(shard.records):
            raise Refused("DIS.4224", "Sequence_number out of range.")
        self.checkpoints.setdefault((asked.stream_name, asked.app_name), {})[partition] = last
        return sdk.CommitCheckpointResponse()


def _read(model, fields):
    return model(**{name: fields[wire] for name, wire in model.attribute_map.items() if wire in fields})


def _is_signed(request):
    signed = re.search(r"Access=(\w+), SignedHeaders=(\S+), Signature=(\w+)", request.headers.get("Authorization", ""))
    if not signed or signed[1] != ACCESS_KEY:
        return False
    canonical = [
        request.method,
        f"{quote(request.path)}/",
        urlencode(sorted(request.args.items()), quote_via=quote),
        "".join(f"{name}:{request.headers[name]}\n" for name in signed[2].split(";")),
        signed[2],
        hashlib.sha256(request.get_data()).hexdigest(),
    ]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    text = f"SDK-HMAC-SHA256\n{request.headers['X-Sdk-Date']}\n{digest}"
    return hmac.new(SECRET_KEY.encode(), text.encode(), "sha256").hexdigest() == signed[3]
