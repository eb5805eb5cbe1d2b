"""Presidio behind the two routes that LiteLLM's guardrail calls, on loopback.

    python presidio_server.py PORT

It stands in for Presidio's own analyser and anonymiser containers, and runs the same libraries.
"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Left alone, the e-mail recogniser downloads the list of public suffixes.
os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""

import spacy
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import NlpEngineProvider
from presidio_anonymizer import AnonymizerEngine, RecognizerResult

MODEL = "en_core_web_sm"
FIELDS = ("entity_type", "start", "end", "score")

if not spacy.util.is_package(MODEL):
    sys.exit(f"{MODEL} is not installed. Run `make engines`.")
# Presidio's default configuration also says which entities to ignore and to rename.
provider = NlpEngineProvider()
provider.nlp_configuration["models"] = [{"lang_code": "en", "model_name": MODEL}]
nlp = provider.create_engine()
analyzer, anonymizer = AnalyzerEngine(nlp_engine=nlp), AnonymizerEngine()


def analyze(request):
    found = analyzer.analyze(request["text"], request["language"], request.get("entities"))
    spans = [{field: getattr(each, field) for field in FIELDS} for each in found]
    return sorted(spans, key=lambda span: (span["start"], span["end"], span["entity_type"]))


def anonymize(request):
    spans = [RecognizerResult(*map(each.get, FIELDS)) for each in request["analyzer_results"]]
    return json.loads(anonymizer.anonymize(request["text"], spans).to_json())


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = {"/analyze": analyze, "/anonymize": anonymize}[self.path]
        content = json.dumps(route(request)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


analyze({"text": "Warm up at first@example.com.", "language": "en"})
Server(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
