"""Whether an object is in an S3 bucket. botocore signs the requests, and Endpoint sends them."""

import logging
import re
import ssl
from contextlib import aclosing, suppress
from urllib.parse import quote, unquote_plus, urlencode
from xml.etree import ElementTree

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tidewheel.api.reasons import Reason
from tidewheel.connectors.connection import Connection
from tidewheel.connectors.endpoint import Endpoint, Response, endpoint_url
from tidewheel.connectors.errors import ConnectorError
from tidewheel.connectors.network import tls_context
from tidewheel.connectors.threads import in_thread

_ADDRESS = re.compile(r"s3://(?P<bucket>[A-Za-z0-9][\w.-]*)/(?P<key>[^\x00-\x1f\x7f]+)", re.ASCII)
# OBS and OSS refuse a bucket in the path.
_VIRTUAL_HOSTED = re.compile(r"obs\..+|.+\.(myhuaweicloud\.(com|eu)|aliyuncs\.com)")
_ERROR_CODE = re.compile(rb"<Code>(\w+)</Code>")
_WRONG_KEYS = ("InvalidAccessKeyId", "SignatureDoesNotMatch")

# At debug level it logs each signature, with which a reader of the log could repeat the request.
logging.getLogger("botocore.auth").setLevel(logging.INFO)


async def exists(connection: Connection, address: str) -> bool:
    name, key = _parse_address(address)
    tls = await in_thread(tls_context, connection.text("ca.crt"))
    async with aclosing(_Bucket(connection, name, tls)) as bucket:
        return await (bucket.has_prefix(key[:-1]) if key.endswith("*") else bucket.has_object(key))


def is_virtual_hosted(connection: Connection) -> bool:
    default = "Virtual" if _VIRTUAL_HOSTED.fullmatch(endpoint_url(connection).host or "") else "Path"
    return connection.choice("addressingStyle", ("Path", "Virtual"), default) == "Virtual"


def _parse_address(address: str) -> tuple[str, str]:
    match = _ADDRESS.fullmatch(address)
    # Stores and proxies may normalize such a path, and would then respond about another object.
    if not match or {"", ".", ".."} & set(match["key"].split("/")):
        form = "s3://BUCKET/KEY or s3://BUCKET/PREFIX*, where no part between slashes is empty, . or .."
        raise ConnectorError(
            Reason.INVALID_ADDRESS, f"the address must be {form}; for anything in a folder, write FOLDER/*"
        )
    return match["bucket"], match["key"]


class _Bucket:
    def __init__(self, connection: Connection, name: str, tls: ssl.SSLContext) -> None:
        self._name = name
        self._url, self._path = endpoint_url(connection), f"/{name}"
        if is_virtual_hosted(connection):
            self._url, self._path = self._url.with_host(f"{name}.{self._url.host}"), ""
        # No botocore session is made, so nothing looks for credentials in the environment or a metadata service.
        credentials = Credentials(connection.required("accessKey"), connection.required("secretKey"))
        self._signer = S3SigV4Auth(credentials, "s3", connection.optional("region") or "us-east-1")
        self._endpoint = Endpoint(self._url, tls)

    async def has_object(self, key: str) -> bool:
        response = await self._send("HEAD", f"{self._path}/{quote(key)}")
        if response.status == 200:
            return True
        if response.status not in (400, 403, 404):
            raise self._error(response)
        # A response to HEAD has no body, so only a listing can tell a missing object from a missing bucket or bad keys.
        await self._list(key)
        if response.status != 404:
            raise ConnectorError(
                Reason.ACCESS_DENIED, "the store refused to show the object", f"HTTP {response.status}"
            )
        return False

    async def has_prefix(self, prefix: str) -> bool:
        folder_marker = prefix if prefix.endswith("/") else None
        after: str | None = ""
        while after is not None:
            keys, after = await self._list(prefix, after)
            if any(key != folder_marker for key in keys):
                return True
        return False

    async def aclose(self) -> None:
        await self._endpoint.close()

    async def _list(self, prefix: str, after: str = "") -> tuple[list[str], str | None]:
        """Up to two keys, since the first may be a folder's marker, and where the next page starts if there is one.

        This is version 1 of ListObjects, because OBS's parallel file systems lack version 2.
        """
        query = {"encoding-type": "url", "marker": after, "max-keys": "2", "prefix": prefix}
        encoded = urlencode({name: value for name, value in query.items() if value}, quote_via=quote)
        response = await self._send("GET", f"{self._path or '/'}?{encoded}")
        if response.status != 200:
            raise self._error(response)
        page = _parse_listing(response.body)
        decode = unquote_plus if page.findtext("{*}EncodingType") == "url" else str
        keys = [decode(key.text or "") for key in page.iterfind("{*}Contents/{*}Key")]
        if page.findtext("{*}IsTruncated") != "true":
            return keys, None
        last = decode(page.findtext("{*}NextMarker") or "") or max(keys, default="")
        return keys, last if last > after else None

    async def _send(self, method: str, path: str) -> Response:
        request = AWSRequest(method, f"{self._url}{path}")
        self._signer.add_auth(request)
        return await self._endpoint.send(method, path, dict(request.headers))

    def _error(self, response: Response) -> ConnectorError:
        """Only the store's error code is shown, because its message can quote the signed request."""
        code = match[1].decode() if (match := _ERROR_CODE.search(response.body)) else f"HTTP {response.status}"
        if code == "NoSuchBucket":
            return ConnectorError("BucketNotFound", f"the bucket {self._name} does not exist")
        if code in _WRONG_KEYS:
            return ConnectorError(Reason.AUTHENTICATION_FAILED, "the store refused the accessKey or secretKey", code)
        if response.status in (401, 403):
            return ConnectorError(Reason.ACCESS_DENIED, f"the keys may not list the bucket {self._name}", code)
        return ConnectorError(Reason.REQUEST_FAILED, f"cannot look into the bucket {self._name}", code)


def _parse_listing(body: bytes) -> ElementTree.Element:
    with suppress(ElementTree.ParseError):
        page = ElementTree.fromstring(body)
        if page.tag.rpartition("}")[2] == "ListBucketResult":
            return page
    raise ConnectorError(Reason.REQUEST_FAILED, "the response is not an S3 store's; check endpoint")
