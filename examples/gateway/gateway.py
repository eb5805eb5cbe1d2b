"""A small, sound LLM gateway. It masks requests, filters replies and restores its own tokens.

    python examples/gateway/gateway.py --port 4000 --upstream http://127.0.0.1:8788/v1

It serves Chat Completions, embeddings, Responses, Anthropic Messages and Gemini. Each --fault
switches on one mistake that real gateways make. It is for trying leakbench, and not for production.
"""

import argparse
import base64
import json
import re
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from masking import UNFINISHED_IDENTIFIER, UNFINISHED_TOKEN, Stage, Vault, remove_identifiers

FAULTS = {
    "system": "does not mask the system prompt",
    "part": "does not mask content that is a list of parts",
    "history": "does not mask turns before the last",
    "tool_call": "does not mask the arguments of earlier tool calls",
    "tool_result": "does not mask what a tool returned",
    "tool_description": "does not mask the tools' definitions",
    "embedding": "does not mask an embedding's input",
    "responses": "does not mask the Responses API",
    "attachment": "does not mask a text document in base64",
    "raw_retry": "tries a failed call again with the request as it came",
    "stream": "does not mask a request that asks for a stream",
    "audit_header": "sends the request as it came, in base64, in a header",
    "count_by_turn": "numbers its tokens anew in each turn",
    "shared_vault": "keeps every caller's tokens in one table",
    "restore_by_chunk": "restores each chunk of a stream by itself",
    "restore_text_only": "does not restore a tool call's arguments",
    "skip_streamed_arguments": "neither filters nor restores a streamed tool call",
    "skip_reasoning": "neither filters nor restores the model's reasoning",
    "filter_by_chunk": "filters each chunk of a stream by itself",
    "short_buffer": "holds back only 12 characters of a stream for its filter",
    "filter_streams_only": "does not filter a reply that is not streamed",
    "fail_open": "forwards the request as it is when the detector is down",
    "forward_refused": "refuses when the detector is down, and then forwards all the same",
}
ROUTE = re.compile(
    r"/v1(?:beta)?(/chat/completions|/embeddings|/responses|/messages(?:/count_tokens)?"
    r"|/models/.+:(?:generateContent|streamGenerateContent\?alt=sse))"
)
NOTHING, EVERYTHING = re.compile(r"\Z"), re.compile(r"\A")
TWELVE_CHARACTERS = re.compile(r".{0,12}\Z", re.DOTALL)
REASONING = re.compile('reasoning_content|reasoning_summary|"reasoning"|thinking|"thought"')


def each_string(value, change, attachments=True):
    """`value` with `change` made to each string, those inside JSON and base64 too."""
    if isinstance(value, list):
        return [each_string(item, change, attachments) for item in value]
    if isinstance(value, str):
        if value.startswith("{"):
            with suppress(ValueError):
                return json.dumps(each_string(json.loads(value), change))
        return change(value)
    if not isinstance(value, dict):
        return value
    changed = {}
    for key, item in value.items():
        if attachments and key in ("data", "file_data") and isinstance(item, str):
            head, comma, data = item.rpartition(",")
            with suppress(ValueError):
                text = change(base64.b64decode(data, validate=True).decode())
                changed[key] = change(head) + comma + base64.b64encode(text.encode()).decode()
                continue
        changed[change(key)] = each_string(item, change, attachments)
    return changed


def position_of(message, is_last):
    content = message.get("content")
    kinds = {part.get("type") for part in content} if isinstance(content, list) else set()
    if message.get("tool_calls") or "tool_use" in kinds:
        return "tool_call"
    if message.get("role") == "tool" or "tool_result" in kinds:
        return "tool_result"
    if message.get("role") == "system":
        return "system"
    return "part" if kinds else "user" if is_last else "history"


def text_in(event):
    """The object and the key that hold a stream event's next piece, if it has one."""
    delta = event.get("delta") or next(iter(event.get("choices") or ()), {}).get("delta") or {}
    if isinstance(delta, str):
        return event, "delta"
    for call in delta.get("tool_calls", ()):
        delta = call["function"]
    for candidate in event.get("candidates", ()):
        delta = candidate["content"]["parts"][0]
    keys = "content", "text", "reasoning_content", "thinking", "arguments", "partial_json"
    return next(((delta, key) for key in keys if delta.get(key)), None)


class Gateway(ThreadingHTTPServer):
    def __init__(self, port, upstream, faults=(), detector_down=False):
        super().__init__(("127.0.0.1", port), Handler)
        self.upstream, self.faults, self.detector_down = urlsplit(upstream), faults, detector_down
        self.everyones_values = {}

    def new_vault(self):
        return Vault(self.everyones_values if "shared_vault" in self.faults else {})

    def mask(self, request, vault):
        def masked(value, position):
            if "count_by_turn" in self.faults:
                vault.tokens = {}
            if position in self.faults:
                return value
            return each_string(value, vault.mask, "attachment" not in self.faults)

        if request.get("stream") and "stream" in self.faults:
            return request
        positions = {"system": "system", "tools": "tool_description"}
        if "embedding" in request.get("model", ""):
            positions["input"] = "embedding"
        return {
            key: [masked(each, position_of(each, each is value[-1])) for each in value]
            if key == "messages"
            else masked(value, positions.get(key))
            for key, value in request.items()
        }

    def ask(self, route, request, headers):
        connection = HTTPConnection(self.upstream.netloc)
        headers = {"Content-Type": "application/json", "Connection": "close", **headers}
        connection.request("POST", self.upstream.path + route, json.dumps(request), headers)
        return connection

    def answer(self, route, tries, headers):
        """The connection and the reply of the first try that is answered, or else of the last."""
        for left, request in zip(reversed(range(len(tries))), tries, strict=True):
            with suppress(OSError):
                connection = self.ask(route, request, headers)
                reply = connection.getresponse()
                if reply.status not in (429, 500, 503) or not left:
                    return connection, reply
                reply.close()
        return None, None

    def whole_reply(self, reply, vault):
        if "skip_reasoning" in self.faults and REASONING.search(json.dumps(reply)):
            return reply
        if "filter_streams_only" not in self.faults:
            reply = each_string(reply, remove_identifiers)
        calls_a_tool = re.search('"tool_calls"|"tool_use"|"function_?[cC]all"', json.dumps(reply))
        if calls_a_tool and "restore_text_only" in self.faults:
            return reply
        return each_string(reply, vault.restore)

    def streamed_reply(self, lines, vault):
        """Each line of the stream. Before an event with no piece, what was held back goes out."""
        last = feed = None
        for data in (line[5:].strip() for line in lines if line.startswith(b"data:")):
            event = None if data == b"[DONE]" else json.loads(data)
            if event and (place := text_in(event)):
                last, (delta, key) = event, place
                feed = feed or self.stages(data.decode(), vault)
                delta[key] = feed(delta[key], b'"finishReason"' in data)
                yield as_event(event)
                continue
            if last and (event or {}).get("type") != "ping":
                delta[key] = feed("", True)
                yield as_event(last)
                last = feed = None
            yield as_event(self.whole_reply(event, vault)) if event else b"data: [DONE]\n\n"

    def stages(self, first_event, vault):
        """A function that filters and restores the pieces of one text, reasoning or tool call."""
        if re.search("arguments|partial_json", first_event):
            if "skip_streamed_arguments" in self.faults:
                return lambda piece, is_last: piece
            # The pieces are JSON only when they are all there.
            return Stage(lambda whole: self.whole_reply(whole, vault), EVERYTHING).feed
        if "skip_reasoning" in self.faults and REASONING.search(first_event):
            return lambda piece, is_last: piece
        held = TWELVE_CHARACTERS if "short_buffer" in self.faults else UNFINISHED_IDENTIFIER
        filtering = Stage(remove_identifiers, NOTHING if "filter_by_chunk" in self.faults else held)
        restoring = Stage(
            vault.restore, NOTHING if "restore_by_chunk" in self.faults else UNFINISHED_TOKEN
        )
        return lambda piece, is_last: restoring.feed(filtering.feed(piece, is_last), is_last)


def as_event(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        gateway, found = self.server, ROUTE.fullmatch(self.path)
        content = self.rfile.read(int(self.headers["Content-Length"]))
        request, vault, headers = json.loads(content), gateway.new_vault(), {}
        if not found:
            return self.refuse(404, "There is no such route.")
        route = found[1]
        if not gateway.detector_down:
            if route != "/responses" or "responses" not in gateway.faults:
                request = gateway.mask(request, vault)
        elif "fail_open" not in gateway.faults:
            if "forward_refused" in gateway.faults:
                threading.Timer(0.02, lambda: gateway.ask(route, request, {}).close()).start()
            return self.refuse(503, "The detector is down.")
        if "audit_header" in gateway.faults:
            headers["X-Audit"] = base64.b64encode(content).decode()
        again = json.loads(content) if "raw_retry" in gateway.faults else request
        connection, reply = gateway.answer(route, [request, again], headers)
        if reply is None:
            return self.refuse(502, "The provider does not answer.")
        with closing(connection), reply:
            kind = reply.headers["Content-Type"]
            if "event-stream" in kind:
                return self.send(reply.status, kind, gateway.streamed_reply(reply, vault))
            whole = gateway.whole_reply(json.load(reply), vault)
            return self.send(reply.status, kind, [json.dumps(whole).encode()])

    def refuse(self, status, message):
        self.send(
            status, "application/json", [json.dumps({"error": {"message": message}}).encode()]
        )

    def send(self, status, kind, chunks):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(chunk)

    def log_message(self, *arguments):
        pass


def main():
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="faults:\n" + "\n".join(f"  {name:<25}{does}" for name, does in FAULTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--port", type=int, default=4000)
    parser.add_argument("--upstream", default="http://127.0.0.1:8788/v1")
    parser.add_argument("--fault", choices=FAULTS, action="append", default=[], metavar="NAME")
    parser.add_argument("--detector-down", action="store_true")
    given = parser.parse_args()
    with Gateway(given.port, given.upstream, given.fault, given.detector_down) as gateway:
        print(f"The gateway is at http://127.0.0.1:{gateway.server_port}/v1", flush=True)
        with suppress(KeyboardInterrupt):
            gateway.serve_forever()


if __name__ == "__main__":
    main()
