"""Plays each cloud detector on loopback. They find e-mail addresses, and keep to their limits."""

import os
import re
from contextlib import contextmanager

from tests.targets.support import service

KEY = "dummy-key-0123456789"
ADDRESS = re.compile(r"\w+@[\w.]+\w")


def use_dummy_keys(monkeypatch):
    """Give each SDK a key, and leave it no way to look for another."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "GOOGLE_", "AZURE_")):
            monkeypatch.delenv(name)
    settings = {
        "AWS_ACCESS_KEY_ID": "DUMMY",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_SESSION_TOKEN": KEY,
        "AWS_REGION": "eu-west-2",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "BOTO_CONFIG": os.devnull,
        "AZURE_LANGUAGE_KEY": KEY,
        "GOOGLE_APPLICATION_CREDENTIALS": "no-such-file.json",
        "NO_GCE_CHECK": "true",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)


def comprehend(body):
    assert 0 < len(body["Text"].encode()) <= 100_000
    return {
        "Entities": [
            {"Type": "EMAIL", "Score": 0.75, "BeginOffset": each.start(), "EndOffset": each.end()}
            for each in ADDRESS.finditer(body["Text"])
        ]
    }


def medical(body):
    assert len(body["Text"].encode()) <= 20_000
    entities = comprehend(body)["Entities"]
    for each in entities:
        each["Text"] = body["Text"][each["BeginOffset"] : each["EndOffset"]]
    return {"Entities": entities, "ModelVersion": "1.1.0"}


def dlp(body):
    findings = []
    for each in ADDRESS.finditer(body["item"]["value"]):
        # Offsets are strings, and a zero is left out, as is an empty list.
        place = {"end": str(each.end())} | ({"start": str(each.start())} if each.start() else {})
        findings.append(
            {
                "infoType": {"name": "EMAIL_ADDRESS"},
                "likelihood": 4,
                "quote": each[0],
                "location": {"codepointRange": place},
            }
        )
    return {"result": {"findings": findings} if findings else {}}


def azure(body):
    (sent,) = body["analysisInput"]["documents"]
    assert 0 < len(sent["text"]) <= 5120
    assert body["parameters"]["stringIndexType"] == "UnicodeCodePoint"
    entities = [
        {
            "text": each[0],
            "category": "Email",
            "offset": each.start(),
            "length": len(each[0]),
            "confidenceScore": 0.75,
        }
        for each in ADDRESS.finditer(sent["text"])
    ]
    masked = ADDRESS.sub(lambda each: "*" * len(each[0]), sent["text"])
    document = {"id": sent["id"], "redactedText": masked, "entities": entities, "warnings": []}
    results = {"documents": [document], "errors": [], "modelVersion": "2023-09-01"}
    return {"kind": "PiiEntityRecognitionResults", "results": results}


KINDS = {
    "aws-comprehend": comprehend,
    "aws-medical": medical,
    "google-dlp": dlp,
    "azure-pii": azure,
}


@contextmanager
def cloud(kind, change=lambda reply: None, tls=None):
    """`change` edits the service's reply, or returns a status, a body and headers in its place."""

    def answer(request):
        reply = KINDS[kind](request.body)
        return *(change(reply) or (200, reply)), ("Content-Type", "application/json")

    with service(answer, tls) as server:
        server.url = server.url.removesuffix("/redact")
        yield server
