"""Faker surrogates in place of real labels. With `-s`, this prints the figures in the docs."""

import random
from datetime import timedelta

import pytest
from faker import Faker

import leakbench
from leakbench.judging.ranges import replace_ranges
from leakbench.metrics.pseudonyms import RATES
from leakbench.spelling.dates import parse_date
from leakbench.taxonomy import canonical_type

SHIFTS = [timedelta(days) for days in range(-30, 31) if days]
PROVIDERS = {"NAME": "name", "LOCATION": "city", "ADDRESS": "street_address", "EMAIL": "email"}


def pseudonymise(case, is_consistent, fake, chance):
    shift, seen, spans, replacements = chance.choice(SHIFTS), {}, [], []
    fake.unique.clear()
    for label in sorted(case.identifiers, key=lambda each: (each.start, -each.end)):
        if spans and label.start < spans[-1][1]:
            continue
        kind, value = canonical_type(label.type), case.text[label.start : label.end]
        if kind in ("DATE", "DOB") and (days := parse_date(value)):
            day = max(days, key=lambda each: value.lstrip("0").startswith(str(each.day)))
            day += shift if is_consistent else chance.choice(SHIFTS)
            new = f"{day:%d/%m/%Y}" if "/" in value else f"{day.day} {day:%B %Y}"
        elif not (new := is_consistent and seen.get((kind, value.lower()))):
            new = seen[kind, value.lower()] = getattr(fake.unique, PROVIDERS.get(kind, "swift8"))()
        spans.append((label.start, label.end))
        replacements.append(new)
    return leakbench.Output(id=case.id, text=replace_ranges(case.text, spans, replacements))


@pytest.mark.parametrize("is_consistent", [True, False])
@pytest.mark.parametrize(
    "corpus, locale", [("tab/test31.json", "en_GB"), ("meddocan/gold-brat", "es_ES")]
)
def test_faker_surrogates(corpora, corpus, locale, is_consistent):
    cases, fake, chance = (
        list(leakbench.load_suite(corpora / corpus)),
        Faker(locale),
        random.Random(1),
    )
    fake.seed_instance(1)
    outputs = [pseudonymise(case, is_consistent, fake, chance) for case in cases]
    metrics = leakbench.score(cases, outputs, policy="pseudonymised").scorecard.metrics
    rates = [metrics[name] for name in RATES]
    print(corpus, is_consistent, *(f"{each.numerator} of {each.denominator} |" for each in rates))
    consistency, distinctness, intervals = (each.value for each in rates)
    assert distinctness > 0.95
    if is_consistent:
        assert consistency > 0.95 and intervals == 1
    else:
        assert consistency < 0.1 and intervals < 0.1
