"""The figures of runs, as SVG text that a page can hold. `charts.as_file` frames one for saving.

A `group` is `type`, `scope`, `surface`, `hipaa` or `glba`. Several runs come as a mapping from the
names to show to their scorecards.
"""

from collections.abc import Collection, Iterable, Mapping

from leakbench.model import Rate, Scorecard, Slice
from leakbench.report.charts import Bar, Point, as_file, bar_chart, grouped_bar_chart, scatter_chart
from leakbench.report.text import plural
from leakbench.runs.store import numbered
from leakbench.taxonomy import REGIMES, categories

COST_NAMES = {"over_redaction": "Over-redaction", "text_lost": "Text lost"}
INTERVALS = "Lines show 95% intervals."
_MOST_GROUPS = 40
_FEWEST_CATEGORIES = 5


def slices_of(card: Scorecard, group: str) -> dict[str, Slice]:
    """Return a group's slices. Categories come in their published order."""
    if group not in REGIMES:
        return {"type": card.by_type, "scope": card.by_scope, "surface": card.by_surface}[group]
    slices = card.by_category.get(group, {})
    return {name: slices[name] for name in (*categories(group), *slices) if name in slices}


def regimes_of(card: Scorecard) -> list[str]:
    """Return the regulations that a run is about: those with the most of its categories."""
    tested = {regime: len(slices_of(card, regime)) for regime in REGIMES}
    fewest = max(_FEWEST_CATEGORIES, 0.75 * max(tested.values()))
    return [regime for regime, count in tested.items() if count >= fewest]


def group_name(group: str) -> str:
    return f"{group.upper()} category" if group in REGIMES else group


def identifiers_left_out(card: Scorecard, slices: Iterable[Slice], group: str) -> str:
    """Count the identifiers that a breakdown lacks, since they may be the very ones that leak."""
    counts, shown = card.counts, list(slices)
    rest = counts.identifiers - sum(each.identifiers for each in shown)
    removed = counts.removed - sum(each.removed for each in shown)
    text = f"In no {group}: {plural(rest, 'identifier')}, {rest - removed:,} of them not removed."
    return text if rest > 0 else ""


def recall_by_category(name: str, card: Scorecard, group: str = "type") -> str:
    """Draw a run's recall in each slice of a group.

    The weakest come first, except that a regulation's categories keep their order.
    """
    rates = {label: [each.recall] for label, each in slices_of(card, group).items()}
    labels, left_out = _shown(rates, group)
    if rest := identifiers_left_out(card, slices_of(card, group).values(), group_name(group)):
        left_out.append(rest)
    return bar_chart(
        f"Recall by {group_name(group)}",
        [Bar(label, rates[label][0]) for label in labels],
        [f"{name} on {plural(card.counts.cases, 'case')}.", *left_out, *_caveats([card])],
    )


def shared_categories(runs: Mapping[str, Scorecard], group: str = "type") -> str:
    """Draw recall in the categories that every run has."""
    rates = _shared(runs.values(), group)
    labels, left_out = _shown(rates, group)
    return grouped_bar_chart(
        f"Recall by shared {group_name(group)}",
        [_marked(name, card) for name, card in runs.items()],
        {label: rates[label] for label in labels},
        [*left_out, *_caveats(runs.values())],
    )


def recall_against_cost(runs: Mapping[str, Scorecard]) -> str:
    cost = cost_metric(runs.values())
    points = [
        Point(_marked(name, card), card.metrics[cost], card.metrics["recall"])
        for name, card in runs.items()
    ]
    notes = ["The top left is best.", *_caveats(runs.values(), cost)]
    return scatter_chart("Recall against cost", COST_NAMES[cost], "Recall", points, notes)


def layers(name: str, card: Scorecard) -> str:
    """Draw recall, by scope too, and its cost after each layer of a stack."""
    cost = cost_metric([card])
    groups = {"Recall": [layer.metrics["recall"] for layer in card.layers]}
    for scope in card.by_scope if len(card.by_scope) > 1 else ():
        groups[f"Recall, {scope}"] = [layer.by_scope[scope].recall for layer in card.layers]
    groups[COST_NAMES[cost]] = [layer.metrics[cost] for layer in card.layers]
    errors = [
        f"{plural(layer.errored_cases, 'case')} had errored after layer {at}."
        for at, layer in enumerate(card.layers, 1)
        if layer.errored_cases
    ]
    return grouped_bar_chart(
        "After each layer",
        [f"+ {layer.target}" if at else layer.target for at, layer in enumerate(card.layers)],
        groups,
        [f"{name} on {plural(card.counts.cases, 'case')}.", *errors, *_caveats([card], cost)],
    )


def cost_metric(cards: Collection[Scorecard]) -> str:
    """Name the metric for cost: over-redaction, if every run has keep labels."""
    return "over_redaction" if all(card.counts.keep for card in cards) else "text_lost"


def figure_files(runs: Mapping[str, Scorecard]) -> dict[str, str]:
    """Draw every figure that these runs have data for, by file name."""
    charts = {"recall-against-cost": recall_against_cost(runs)}
    for group in ("type", *REGIMES):
        stem = group_name(group).lower().replace(" ", "-")
        if len(runs) > 1 and (group == "type" or _shared(runs.values(), group)):
            charts[f"shared-by-{stem}"] = shared_categories(runs, group)
        for at, (name, card) in enumerate(runs.items()):
            if group == "type" or slices_of(card, group):
                charts[numbered(f"recall-by-{stem}", at)] = recall_by_category(name, card, group)
    stacks = [(at, name, card) for at, (name, card) in enumerate(runs.items()) if card.layers]
    charts |= {numbered("layers", at): layers(name, card) for at, name, card in stacks}
    return {f"{stem}.svg": as_file(chart) for stem, chart in charts.items()}


def _shared(cards: Collection[Scorecard], group: str) -> dict[str, list[Rate]]:
    slices = [slices_of(card, group) for card in cards]
    return {
        label: [each[label].recall for each in slices]
        for label in (slices[0] if slices else ())
        if all(label in each for each in slices)
    }


def _shown(rates: Mapping[str, list[Rate]], group: str) -> tuple[list[str], list[str]]:
    """Return the labels to draw, and a note on any others."""
    if group in REGIMES:
        return list(rates), []
    # Chosen by the top of the interval, so that types with one identifier do not fill the chart.
    labels = sorted(rates, key=lambda label: min(rate.high for rate in rates[label]))
    shown = sorted(labels[:_MOST_GROUPS], key=lambda label: sum(r.value or 0 for r in rates[label]))
    return shown, [f"The weakest {len(shown)} of {len(labels):,}."] * (len(labels) > len(shown))


def _marked(name: str, card: Scorecard) -> str:
    return f"{name} (self-reported)" if card.stamp.self_reported else name


def _caveats(cards: Collection[Scorecard], cost: str = "") -> list[str]:
    some = "" if len(cards) == 1 else " for some runs"
    stamps = [card.stamp for card in cards]
    samples = {(each.suite_sha256, each.rows, each.rows and each.seed) for each in stamps}
    caveats = {
        INTERVALS: True,
        "The runs' cases differ, so this is no ranking.": len(samples) > 1,
        "The runs' policies differ.": len({each.policy.allow for each in stamps}) > 1,
        "The identifiers were planted.": any(card.counts.planted for card in cards),
        "Self-reported: the target graded itself.": any(each.self_reported for each in stamps),
        f"Recall is an upper bound{some}.": any("recall" in card.bounds for card in cards),
        f"Text lost is an upper bound{some}.": any(cost in card.bounds for card in cards),
        "Errored cases count against the target.": any(c.counts.errored_cases for c in cards),
    }
    return [caveat for caveat, applies in caveats.items() if applies]
