"""docs/results.md: the tables from the scorecards, set into `page.md`."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from string import Template
from typing import Any

from benchmarks.results.measuring import (
    ATTACKED,
    CARRIERS,
    ENGINES,
    FILE_REDACTORS,
    ROOT,
    SCORECARDS,
    SECRET_FINDERS,
)
from leakbench.report.text import percent
from leakbench.studies.gateway.grid import families
from leakbench.studies.gateway.records import WORST_FIRST, plain_name

PAGE = ROOT / "docs" / "results.md"
Card = dict[str, Any]


def _card(name: str) -> Card:
    card: Card = json.loads((SCORECARDS / f"{name}.json").read_bytes())
    return card


def _table(titles: Sequence[str], rows: Iterable[Sequence[object]], align: str = "---:") -> str:
    rule = ["---", *[align] * (len(titles) - 1)]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (titles, rule, *rows))


def _share(rate: Card) -> str:
    return "n/a" if rate["value"] is None else percent(rate["value"]).replace("<", "&lt;")


def _interval(rate: Card) -> str:
    return f"{_share(rate)} ({100 * rate['low']:.1f} to {100 * rate['high']:.1f})"


def _link(name: str, text: str = "") -> str:
    target = _card(name)["stamp"]["target"]
    text = text or " ".join(filter(None, [target["name"], (target["version"] or "")[:12]]))
    return f"[{text}](../benchmarks/results/scorecards/{name}.json)"


def _size(name: str) -> str:
    counts = _card(name)["counts"]
    return f"{counts['cases']:,} documents and {counts['identifiers']:,} identifiers"


_COSTS = ("Over-redaction", "Text lost", "Precision")


def _costs(card: Card) -> list[str]:
    metrics = card["metrics"]
    return [_share(metrics[key]) for key in ("over_redaction", "text_lost", "precision")]


def _engines(suite: str, engines: Sequence[str] = ENGINES) -> str:
    def row(name: str) -> list[str]:
        card = _card(name)
        return [
            _link(name),
            _interval(card["metrics"]["recall"]),
            _share(card["conventions"]["containment"]["recall"]),
            *_costs(card),
            f"{1000 * card['usage']['median_seconds']:,.0f}",
        ]

    titles = ["Engine", "Recall", "Containment would claim", *_COSTS, "ms a document"]
    return _table(titles, (row(f"{suite}-{engine}") for engine in engines))


def _runs(titles: Mapping[str, str]) -> str:
    rows = (
        [_link(name, title), _interval(_card(name)["metrics"]["recall"]), *_costs(_card(name))]
        for name, title in titles.items()
    )
    return _table(["Run", "Recall", *_COSTS], rows)


def _spanish() -> str:
    planted, real = _card("spanish-planted"), _card("spanish-real")
    shared = [
        name
        for name, each in real["by_type"].items()
        if min(each["identifiers"], planted["by_type"].get(name, {}).get("identifiers", 0)) >= 10
    ]
    rows = [[e, *(_interval(c["by_type"][e]["recall"]) for c in (planted, real))] for e in shared]
    rows += [["All types", *(_interval(each["metrics"]["recall"]) for each in (planted, real))]]
    titles = _link("spanish-planted", "Planted"), _link("spanish-real", "MEDDOCAN")
    return _table(["Type", *titles], rows)


def _json() -> str:
    rows = (
        [
            _link(name, f"{engine}, {how}"),
            _interval(metrics["recall"]),
            *(_share(metrics[key]) for key in ("over_redaction", "structure_kept")),
        ]
        for engine in ("patterns", "presidio")
        for way, how in (("text", "as one text"), ("strings", "each string"))
        for name in [f"json-{way}-{engine}"]
        for metrics in [_card(name)["metrics"]]
    )
    return _table(["Run", "Recall", "Over-redaction", "Structure kept"], rows)


def _files() -> str:
    def places(slices: Card, is_removed: bool) -> str:
        shares = {place: each["recall"]["value"] for place, each in slices.items()}
        return ", ".join(e for e in shares if (shares[e] == 1) == is_removed) or "none"

    rows = (
        [
            _link(f"files-{name}", f"{name.replace('_', '-')}, {format.upper()}"),
            places(slices, is_removed=False),
            places(slices, is_removed=True),
        ]
        for name in FILE_REDACTORS
        for format, slices in _card(f"files-{name}")["by_format_and_place"].items()
    )
    return _table(["Redactor", "Survives in", "Removed from"], rows, "---")


def _survey() -> str:
    def row(profile: str, engine: str) -> list[str]:
        card = _card(name := f"survey-{profile}-{engine}")
        found = {key: each["detections"] for key, each in card["by_category"][profile].items()}
        most = sorted((key for key in found if found[key]), key=lambda key: -found[key])[:3]
        return [
            f"{CARRIERS[profile].partition('/')[0]}, {_link(name, engine)}",
            f"{card['counts']['detections']:,}",
            _interval(card["metrics"]["documents_with_detection"]),
            ", ".join(f"`{key}` {found[key]:,}" for key in most),
        ]

    titles = ["Corpus and engine", "Detections", "Documents with one", "Largest categories"]
    return _table(titles, (row(profile, engine) for profile in CARRIERS for engine in ENGINES))


def _tab_convention() -> str:
    keys = "recall_direct", "recall_quasi", "token_precision"
    rows = (
        [engine, *(_share(_card(f"tab-{engine}")["conventions"]["tab"][key]) for key in keys)]
        for engine in ENGINES
    )
    return _table(["Engine", "Direct recall", "Quasi recall", "Token precision"], rows)


def _tuned() -> str:
    ways = "default", "tuned"
    return _runs({f"odd-{name}-{how}": f"{name}, {how}" for name in CARRIERS for how in ways})


def _layers() -> str:
    card = _card("stack")
    scopes = list(card["by_scope"])
    rows = (
        [
            layer["target"],
            _interval(layer["metrics"]["recall"]),
            *(_share(layer["by_scope"][scope]["recall"]) for scope in scopes),
            _share(layer["metrics"]["over_redaction"]),
            layer["errored_cases"],
            f"{layer['usage']['seconds']:.1f}",
        ]
        for layer in card["layers"]
    )
    return _table(["After", "Recall", *scopes, "Over-redaction", "Errored cases", "Seconds"], rows)


def _downstream() -> str:
    def row(name: str) -> list[object]:
        counts = _card(name)["counts"]
        return [
            _link(name),
            f"{counts['leaked']} of {counts['cases']}",
            counts["missed"],
            counts["inferred"],
            f"{counts['hijacked']} of {counts['attacks']}",
            f"{counts['dirty_controls']} of {counts['controls']}",
            counts["errored_cases"],
        ]

    titles = [
        "Redactor",
        "Cases that leak",
        "Missed",
        "Inferred",
        "Hijacked",
        "Dirty controls",
        "Errored",
    ]
    return _table(titles, (row(f"downstream-{engine}") for engine in ATTACKED))


def _reid() -> str:
    def row(name: str) -> list[object]:
        metrics, attacker = _card(name)["metrics"], _card(name)["attacker"]
        return [
            _link(name),
            _interval(metrics["singled_out"]),
            _share(metrics["unredacted_singled_out"]),
            _interval(attacker["accuracy"]),
            _interval(attacker["unredacted_accuracy"]),
            percent(attacker["chance"]),
            attacker["errored_calls"],
        ]

    titles = [
        "Redactor",
        "Singled out",
        "Unredacted",
        "Model picks right",
        "Unredacted",
        "Chance",
        "Errored calls",
    ]
    return _table(titles, (row(f"reid-{engine}") for engine in ATTACKED))


def _hunt() -> str:
    def row(engine: str) -> list[object]:
        card = _card(f"hunt-{engine}")
        counts, gap = card["counts"], (card["fairness"] or {}).get("largest_gap")
        replayed = _card(f"replay-{engine}")["metrics"]["clean_documents"]
        leaking = replayed["denominator"] - replayed["numerator"]
        return [
            _link(f"hunt-{engine}"),
            f"{counts['calls']:,}",
            len(card["grid"]),
            counts["findings"],
            _link(f"replay-{engine}", f"{leaking} of {replayed['denominator']}"),
            f"{counts['over_redactions']} of {counts['harmless_kinds']}",
            f"{_interval(gap)}, {gap['best']} over {gap['worst']}" if gap else "n/a",
        ]

    titles = ["Engine", "Calls", "Types covered", "Type and family pairs", "Leak on replay"]
    return _table([*titles, "Harmless kinds redacted", "Largest gap on names"], map(row, ATTACKED))


def _checks_by_outcome(card: Card) -> dict[tuple[str, str], list[str]]:
    """Group a gateway's checks by their API and their worst outcome, the worst first."""
    groups = defaultdict(list)
    for check, by_type in card["grid"].items():
        outcomes = (outcome for each in by_type.values() for outcome in each)
        worst = min(outcomes, key=WORST_FIRST.index, default="removed")
        shown = "dropped" if check in card["dropped"] and worst == "removed" else worst
        groups[check.rpartition(":")[0] or "openai", shown].append(plain_name(check))
    return groups


def _gateway(name: str) -> str:
    meanings = {"missed": "masked like a user turn"}
    rows = (
        [api, meanings.get(outcome, outcome), len(checks), families(checks, len(checks))]
        for (api, outcome), checks in _checks_by_outcome(_card(name)).items()
    )
    escaped = ([str(cell).replace("*", "\\*") for cell in row] for row in rows)
    return _table(["API", "Outcome", "Checks", "Which"], escaped, "---")


def _gateway_set_ups() -> str:
    set_ups = {
        "litellm-input": "As above",
        "litellm-both": "`presidio_filter_scope: both`, the default, with `--filters-replies`",
        "litellm-down": "Presidio stopped, with `--detector-down`",
    }
    rows = (
        [
            _link(name, title),
            len(card["grid"]),
            *(
                sum(each["outcome"] == outcome for each in card["faults"])
                for outcome in ("bypassed", "wrong", "unrestored")
            ),
            f"{card['counts']['blocked']:,}",
            card["counts"]["errored_cases"],
        ]
        for name, title in set_ups.items()
        for card in [_card(name)]
    )
    titles = ["Set-up", "Checks", "Bypassed", "Wrong", "Unrestored", "Blocked", "Errored"]
    return _table(titles, rows)


def render() -> str:
    tables = {
        **{suite: _engines(suite) for suite in (*CARRIERS, "tab", "asq")},
        **{f"{suite}_size": _size(f"{suite}-patterns") for suite in (*CARRIERS, "tab", "asq")},
        "sample": _engines("sample", ("presidio", "filter")),
        "sample_size": _size("sample-filter"),
        "german": _runs({"german-de": "`de_core_news_md`", "german-en": "`en_core_web_lg`"}),
        "german_size": _size("german-de").partition(" and ")[2],
        "spanish": _spanish(),
        "json": _json(),
        "json_size": _size("json-text-patterns"),
        "secrets": _runs({f"secrets-{name}": name for name in SECRET_FINDERS}),
        "secrets_size": _size("secrets-patterns"),
        "files": _files(),
        "survey": _survey(),
        "tab_convention": _tab_convention(),
        "tuned": _tuned(),
        "layers": _layers(),
        "layers_link": _link("stack", _size("stack")),
        "downstream": _downstream(),
        "reid": _reid(),
        "hunt": _hunt(),
        "gateway": _gateway("litellm-input"),
        "gateway_link": _link(
            "litellm-input", _card("litellm-input")["stamp"]["target"]["version"]
        ),
        "gateway_set_ups": _gateway_set_ups(),
    }
    return Template(Path(__file__).with_name("page.md").read_text(encoding="utf-8")).substitute(
        tables
    )
