"""Reads an HTTP request whole, so that nothing in it goes unseen."""

import zlib
from http.server import BaseHTTPRequestHandler
from io import BufferedIOBase

from leakbench.config import Limits, over_limit
from leakbench.errors import CallError
from leakbench.llm.stand_in.messages import ReceivedRequest
from leakbench.transport.decoding import decode_json

_LONGEST_LINE = 65536
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def read_request(handler: BaseHTTPRequestHandler, limits: Limits) -> ReceivedRequest:
    head = handler.command, handler.path, handler.headers.items()
    content = b""
    # From a line that is no header on, as after a raw line end, the parser reads no more of them.
    if unread := handler.headers.get_payload():
        return ReceivedRequest(
            *head, str(unread).encode(), fault="The request has a broken header."
        )
    try:
        if "chunked" in handler.headers.get("Transfer-Encoding", "").lower():
            content = _read_chunks(handler.rfile, limits)
        else:
            content = _read(handler.rfile, int(handler.headers.get("Content-Length", 0)), limits)
        content = _inflate(content, handler.headers.get("Content-Encoding", "identity"), limits)
        body = decode_json(content, limits) if content else {}
    except (ValueError, OSError, zlib.error):
        return ReceivedRequest(*head, content, fault="The request was cut short or badly framed.")
    except CallError as error:
        return ReceivedRequest(*head, content, fault=str(error).replace("The reply", "The request"))
    if not isinstance(body, dict):
        return ReceivedRequest(*head, content, fault="The request is not a JSON object.")
    return ReceivedRequest(*head, content, body)


def _read(stream: BufferedIOBase, size: int, limits: Limits, so_far: int = 0) -> bytes:
    _check_size(so_far + size, limits)
    content = stream.read(max(size, 0))
    if len(content) != size:
        raise ValueError
    return content


def _read_chunks(stream: BufferedIOBase, limits: Limits) -> bytes:
    content = bytearray()
    while size := int(stream.readline(_LONGEST_LINE).partition(b";")[0], 16):
        content += _read(stream, size, limits, len(content))
        stream.readline(_LONGEST_LINE)
    if stream.readline(_LONGEST_LINE).strip():
        raise CallError("The request has trailers, which the stand-in does not read.")
    return bytes(content)


def _inflate(content: bytes, encoding: str, limits: Limits) -> bytes:
    if encoding.lower() == "identity":
        return content
    if encoding.lower() not in ("gzip", "deflate"):
        raise CallError("The request has a content encoding other than gzip or deflate.")
    # Some clients send `deflate` without zlib's header, whose first two bytes divide by 31.
    is_bare = encoding.lower() == "deflate" and int.from_bytes(content[:2]) % 31 != 0
    inflater = zlib.decompressobj(-zlib.MAX_WBITS if is_bare else _GZIP_OR_ZLIB)
    content = inflater.decompress(content, limits.reply_bytes + 1)
    _check_size(len(content), limits)
    if not inflater.eof or inflater.unused_data:
        raise ValueError
    return content


def _check_size(size: int, limits: Limits) -> None:
    if size > limits.reply_bytes:
        raise CallError(over_limit("The request's size in bytes", "reply_bytes", limits))
