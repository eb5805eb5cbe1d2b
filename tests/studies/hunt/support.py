import json
from pathlib import Path

import msgspec

from leakbench.judging import Judge
from leakbench.model import Case, Output
from leakbench.studies.hunt.job import hunt


def findings(redactor, **settings):
    return [each.case for each in hunt(redactor, **settings).results.findings]


def lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def verdicts(case, redactor):
    judgement = Judge()(case, Output(text=redactor(case.text)))
    return [each.verdict for each in judgement.verdict.identifiers]


def assert_proves(case, redactor):
    assert verdicts(case, redactor)[0] in ("leaked", "partial")
    assert set(verdicts(msgspec.convert(case.meta["twin"], Case), redactor)) == {"removed"}


def recording(redactor):
    """The redactor, and the list of texts that it gets."""
    texts = []

    def redact(text):
        texts.append(text)
        return redactor(text)

    return redact, texts
