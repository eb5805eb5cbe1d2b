import random

from leakbench.metrics.rates import Ratio
from leakbench.metrics.slices import SliceTally
from leakbench.model import VERDICTS, Case, CaseVerdict, Identifier, IdentifierVerdict


def test_batches_give_the_rates_of_adding_a_case_at_a_time():
    chance, tally = random.Random(0), SliceTally(policy_types=["SSN"])
    strict, lenient = Ratio(), Ratio()
    # Several batches of cases, with one case that is more than a batch of labels.
    for size in [*chance.choices(range(6), k=600), 6000, 0]:
        types = chance.choices(["NAME", "person", "SSN"], k=size)
        pairs = list(zip(types, chance.choices(VERDICTS, k=size), strict=True))
        labels = [Identifier(start=0, end=1, type=name) for name in types]
        judged = [IdentifierVerdict(0, 1, *pair) for pair in pairs]
        tally.add(Case(id="a", text="a", identifiers=labels), CaseVerdict("a", judged, [], []))
        names = [verdict for name, verdict in pairs if name != "SSN"]
        strict.add(names.count("removed"), len(names))
        lenient.add(names.count("removed") + names.count("partial"), len(names))
    by_type = tally.by("type")
    assert (by_type["NAME"].recall, by_type["NAME"].lenient_recall) == (
        strict.rate(),
        lenient.rate(),
    )
    assert tally.only("policy") == by_type["SSN"]
    assert tally.only("all").identifiers == sum(each.identifiers for each in by_type.values())
