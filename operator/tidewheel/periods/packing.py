"""JSON as compressed text, which is how a JobHistory holds its periods and runs."""

import zlib
from base64 import b64decode, b64encode
from typing import Any

import orjson

# What a text may unpack to, far above any that we write. A damaged one must not exhaust the memory.
_LARGEST = 16 << 20


def pack(value: Any) -> str:
    return b64encode(zlib.compress(orjson.dumps(value))).decode()


def unpack(text: str) -> Any:
    """Raises ValueError for a damaged text."""
    try:
        return orjson.loads(zlib.decompressobj().decompress(b64decode(text), _LARGEST))
    except zlib.error as error:
        raise ValueError(str(error)) from None
