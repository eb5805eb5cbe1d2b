"""The tables that show hundreds of checks on one screen, with the faults first."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from leakbench.report.document import Badge, Cell, RowLabel, Section, Table
from leakbench.report.text import clipped, listing
from leakbench.studies.gateway.case_views import WORDS
from leakbench.studies.gateway.records import (
    FAILING_OUTCOMES,
    WORST_FIRST,
    GatewayScorecard,
    Outcome,
    plain_name,
)

_TYPES_IN_A_TABLE = 6
_ROWS_ON_SCREEN = 12


def api_of(card: GatewayScorecard, check: str) -> str:
    return check.rpartition(":")[0] or str(card.stamp.target.config["api"])


def families(checks: Iterable[str], most: int) -> str:
    """List checks, with those that share a first word as one: `tool_schema.* (17)`."""
    by_family = defaultdict(list)
    for check in checks:
        by_family[check.partition(".")[0]].append(check)
    names = [e[0] if len(e) == 1 else f"{name}.* ({len(e)})" for name, e in by_family.items()]
    rest = sum(map(len, list(by_family.values())[most:]))
    return ", ".join(names[:most]) + f" and {rest:,} more" * bool(rest)


def grid_section(card: GatewayScorecard) -> Section:
    """Tabulate the checks by type. Checks that fare alike share a row."""
    ranks: dict[str, list[int]] = defaultdict(list)
    for types in card.grid.values():
        for name, counts in types.items():
            ranks[name] += map(WORST_FIRST.index, counts)
    names = sorted(ranks, key=lambda name: (min(ranks[name]), name))
    starts = range(0, len(names), _TYPES_IN_A_TABLE)
    blocks = [_grid(card, names[at : at + _TYPES_IN_A_TABLE]) for at in starts]
    used = {WORST_FIRST[rank] for each in ranks.values() for rank in each}
    key: list[list[Cell]] = [
        [WORDS.badge(name), WORDS["outcomes"][name]]
        for name in (*WORST_FIRST, "dropped")
        if name in used or (name == "dropped" and card.dropped)
    ]
    lead = "The worst outcome of each type. Checks that fare alike share a row."
    blocks.append(Table([], key, style="meanings"))
    return Section("Types and checks", blocks, lead, is_key=True)


def coverage_section(card: GatewayScorecard) -> Section:
    """Count each API's checks by their worst outcome, and name all that was not tested."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for check, types in card.grid.items():
        outcomes = (outcome for each in types.values() for outcome in each)
        worst: str = min(outcomes, key=WORST_FIRST.index, default="removed")
        is_fault = worst in (*FAILING_OUTCOMES, "unrestored")
        counts[api_of(card, check)].update(
            tested=1, faults=is_fault, dropped=check in card.dropped and not is_fault
        )
    rows: list[list[Cell]] = [
        [RowLabel(api), card.apis.get(api, ""), each["tested"], each["faults"], each["dropped"]]
        for api, each in counts.items()
    ]
    untested: list[list[Cell]] = [
        [why, families(checks, 6)] for why, checks in untested_by_reason(card).items()
    ]
    blocks = [
        Table(["API", "Model", "Checks", "With faults", "Dropped"], rows),
        Table([], untested, "Checks that were not tested"),
    ]
    return Section("APIs", blocks, is_key=True)


def untested_by_reason(card: GatewayScorecard) -> dict[str, list[str]]:
    """Return the checks and the APIs that were not tested. An API stands for all of its checks."""
    by_reason = defaultdict(list)
    for check, why in card.not_tested.items():
        if check == api_of(card, check) or card.not_tested.get(api_of(card, check)) != why:
            by_reason[why].append(check)
    return by_reason


def faults_by_api(card: GatewayScorecard) -> Table:
    found = defaultdict(list)
    for each in card.faults:
        found[each.outcome, api_of(card, each.check)].append(plain_name(each.check))
    rows: list[list[Cell]] = [
        [RowLabel(api), WORDS.badge(outcome), families(checks, 12)]
        for (outcome, api), checks in found.items()
    ]
    return Table(["API", "Fault", "Checks"], rows)


def _grid(card: GatewayScorecard, types: Sequence[str]) -> Table:
    def rank(check: str) -> int:
        outcomes = (outcome for name in types for outcome in card.grid[check].get(name, ()))
        return min(map(WORST_FIRST.index, outcomes), default=len(WORST_FIRST))

    alike = defaultdict(list)
    for check in sorted(card.grid, key=rank):
        cells = (_cell(card.grid[check].get(name, {}), check in card.dropped) for name in types)
        alike[tuple(cells)].append(check)
    rows: list[list[Cell]] = [
        [RowLabel(listing(checks, 1)), *cells] for cells, checks in alike.items() if any(cells)
    ]
    head = ["Check", *(clipped(name, 40) for name in types)]
    return Table(head, rows, style="narrow", key_rows=_ROWS_ON_SCREEN)


def _cell(counts: Mapping[Outcome, int], is_dropped: bool) -> Badge | None:
    """Return the worst outcome, with its share and any errors: `missed 3/4, errored 1`."""
    worst = next((each for each in WORST_FIRST if counts.get(each)), None)
    if worst is None:
        return None
    if worst == "removed" and is_dropped:
        return WORDS.badge("dropped")
    word = worst.upper() if worst in FAILING_OUTCOMES else worst  # it stands out without colour
    if counts[worst] < (total := sum(counts.values())):
        word += f" {counts[worst]}/{total}"
    if worst != "errored" and (errors := counts.get("errored")):
        word += f", errored {errors}"
    return WORDS.badge(worst)._replace(word=word)
