import json
from pathlib import Path

import msgspec

from leakbench.config import Config
from leakbench.judging import Judge
from leakbench.model import Case, Output
from leakbench.runs.calling import Calling
from leakbench.runs.folder import Destination
from leakbench.studies.hunt import job
from leakbench.suites import Reading


def hunt(target, calling=None, *, out=None, resume=False, budget=2000, **more):
    given = calling or Calling(), Reading(), Config(), Destination(out, resume=resume)
    return job.hunt(target, *given, budget=budget, **more)


def cases_in(done, name="findings.jsonl"):
    return msgspec.convert(lines(done.path / name), list[Case])


def findings(redactor, **settings):
    done = hunt(redactor, **settings)
    return cases_in(done, "private/" * (not done.scorecard.stamp.synthetic) + "findings.jsonl")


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
