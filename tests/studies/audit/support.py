"""A corpus whose identifiers a pattern can find, and a reviewer who finds them all."""

import json
import re
from pathlib import Path
from random import Random

IDENTIFIER = re.compile(r"(?P<NAME>Ada Quill|Bo Thale)|(?P<PHONE>555-\d{4})")
_WORDS = ["the", "patient", "rested", "well", "and", "then", "walked", "to", "a", "ward"]


def documents(count=60, words=150, seed=0):
    random, made = Random(seed), {}
    for number in range(count):
        text = random.choices(_WORDS, k=words)
        for at in random.sample(range(words), words // 25):
            text[at] = random.choice(["Ada Quill", "Ada Quill", "Bo Thale", f"555-{at:04}"])
        made[f"mrn-{7000 + number}"] = " ".join(text)
    return made


def write_lines(path, records):
    Path(path).write_text("".join(json.dumps(each) + "\n" for each in records), "utf-8")


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def write_texts(path, texts):
    write_lines(path, ({"id": id, "text": text} for id, text in texts.items()))


def redact(text):
    """Remove all but one of the names."""
    return IDENTIFIER.sub(lambda found: found[0] if found[0] == "Bo Thale" else "[PII]", text)


def redact_all(text):
    return IDENTIFIER.sub("[PII]", text)


def labelled(folder="a"):
    return [
        {
            **passage,
            "identifiers": [
                {"start": found.start(), "end": found.end(), "type": found.lastgroup}
                for found in IDENTIFIER.finditer(passage["text"])
            ],
        }
        for passage in read_lines(Path(folder, "private", "passages.jsonl"))
    ]


def review(folder="a", reviewer="kim", passages=None):
    labels = Path(folder, "private", "labels")
    labels.mkdir(exist_ok=True)
    write_lines(labels / f"{reviewer}.jsonl", labelled(folder) if passages is None else passages)


def scorecard(folder="a"):
    return json.loads(Path(folder, "scorecard.json").read_bytes())
