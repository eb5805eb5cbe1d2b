"""docs/results.md: the tables from the scorecards, set into `page.md`."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from string import Template
from typing import Any

from benchmarks.results.measuring import ATTACKED, CARRIERS, ENGINES, ROOT, SCORECARDS
from leakbench.report.text import percent
from leakbench.taxonomy import categories

PAGE = ROOT / "docs" / "results.md"
Card = dict[str, Any]


def _card(name: str) -> Card:
    card: Card = json.loads((SCORECARDS / f"{name}.json").read_bytes())
    return card


def _table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    rule = ["---", *["---:"] * (len(titles) - 1)]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (titles, rule, *rows))


def _share(rate: Card) -> str:
    return "n/a" if rate["value"] is None else percent(rate["value"]).replace("<", "&lt;")


def _interval(rate: Card) -> str:
    return f"{_share(rate)} ({100 * rate['low']:.1f} to {100 * rate['high']:.1f})"


def _link(name: str, text: str = "") -> str:
    target = _card(name)["stamp"]["target"]
    text = text or " ".join(filter(None, [target["name"], target["version"]]))
    return f"[{text}](../benchmarks/results/scorecards/{name}.json)"


def _size(name: str) -> str:
    counts = _card(name)["counts"]
    return f"{counts['cases']:,} documents and {counts['identifiers']:,} identifiers"


_COSTS = ("Over-redaction", "Text lost", "Precision")


def _costs(card: Card) -> list[str]:
    metrics = card["metrics"]
    return [_share(metrics[key]) for key in ("over_redaction", "text_lost", "precision")]


def _engines(suite: str) -> str:
    def row(name: str) -> list[str]:
        card = _card(name)
        return [
            _link(name),
            _interval(card["metrics"]["recall"]),
            _share(card["conventions"]["containment"]["recall"]),
            *_costs(card),
            f"{1000 * card['usage']['median_seconds']:.3g}",
        ]

    titles = ["Engine", "Recall", "Containment would claim", *_COSTS, "ms a document"]
    return _table(titles, (row(f"{suite}-{engine}") for engine in ENGINES))


def _by_category(profile: str) -> str:
    slices = [_card(f"{profile}-{engine}")["by_category"][profile] for engine in ENGINES]
    rows = (
        [
            f"`{name}`",
            slices[0][name]["identifiers"],
            *(_share(each[name]["recall"]) for each in slices),
        ]
        for name in categories(profile)
    )
    return _table(["Category", "Identifiers", *ENGINES], rows)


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
    rows = (
        [
            _link(name, f"{profile}, {how}"),
            _interval(_card(name)["metrics"]["recall"]),
            *_costs(_card(name)),
        ]
        for profile in CARRIERS
        for how in ("default", "tuned")
        for name in [f"odd-{profile}-{how}"]
    )
    return _table(["Presidio", "Recall", *_COSTS], rows)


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


def _gateway(name: str) -> str:
    card = _card(name)
    types = sorted(card["grid"]["user"])

    def cell(outcomes: Card) -> str:
        return ", ".join(
            f"**{count} {outcome}**" if outcome in ("bypassed", "wrong") else f"{count} {outcome}"
            for outcome, count in sorted(outcomes.items())
        )

    rows = (
        [f"`{check}`", *(cell(by_type.get(each, {})) for each in types)]
        for check, by_type in card["grid"].items()
    )
    return _table(["Check", *types], rows)


def _gateway_set_ups() -> str:
    def faults(card: Card, outcome: str) -> str:
        found = (each for each in card["faults"] if each["outcome"] == outcome)
        return ", ".join(f"`{each['check']}` {each['identifiers']}" for each in found) or "0"

    set_ups = {
        "litellm-openai": "As above",
        "litellm-anthropic": "Called as Anthropic Messages",
        "litellm-both": "`presidio_filter_scope: both`, the default, with `--filters-replies`",
        "litellm-down": "Presidio stopped, with `--detector-down`",
    }
    rows = (
        [
            _link(name, title),
            *(faults(card, outcome) for outcome in ("bypassed", "wrong", "unrestored")),
            card["counts"]["blocked"],
            card["counts"]["errored_cases"],
        ]
        for name, title in set_ups.items()
        for card in [_card(name)]
    )
    return _table(["Set-up", "Bypassed", "Wrong", "Unrestored", "Blocked", "Errored cases"], rows)


def render() -> str:
    tables = {
        **{suite: _engines(suite) for suite in (*CARRIERS, "tab", "asq")},
        **{f"{suite}_size": _size(f"{suite}-patterns") for suite in (*CARRIERS, "tab", "asq")},
        **{f"{profile}_categories": _by_category(profile) for profile in CARRIERS},
        "survey": _survey(),
        "tab_convention": _tab_convention(),
        "tuned": _tuned(),
        "layers": _layers(),
        "layers_link": _link("stack", _size("stack")),
        "downstream": _downstream(),
        "reid": _reid(),
        "hunt": _hunt(),
        "gateway": _gateway("litellm-openai"),
        "gateway_link": _link(
            "litellm-openai", _card("litellm-openai")["stamp"]["target"]["version"]
        ),
        "gateway_size": _size("litellm-openai"),
        "gateway_set_ups": _gateway_set_ups(),
    }
    return Template(Path(__file__).with_name("page.md").read_text(encoding="utf-8")).substitute(
        tables
    )
