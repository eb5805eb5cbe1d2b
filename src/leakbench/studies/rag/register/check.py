"""Comparing the data-flow register with what a run found."""

from collections.abc import Collection, Sequence
from typing import Literal

from leakbench.studies.rag.canaries.values import Canary
from leakbench.studies.rag.register.format import (
    EXCUSED,
    Deidentification,
    Register,
    RegisterFinding,
    Standing,
    Store,
    place_of,
)
from leakbench.studies.rag.sinks.sink import Sink


def excuses(register: Register | None, sink: Sink) -> bool:
    """Return whether the register allows canaries in a sink."""
    store = _store_of(register, sink)
    return store is not None and store.deidentification in EXCUSED


def forbids_provider(register: Register | None) -> bool:
    """Return whether a register bars even the user's own words from the provider."""
    return register is not None and not any(
        each.observed and each.deidentification in EXCUSED for each in register.egress
    )


def check_register(
    register: Register, sinks: Sequence[Sink], sent: Collection[Canary] | None, had_canaries: bool
) -> list[RegisterFinding]:
    """Return a finding for each sink and egress. Call it after the sinks were last read.

    `sent` is every canary that reached the provider, typed or not, or None if no request did.
    Finding none proves nothing unless the app `had_canaries`, and the whole sink could be read.
    """

    def seen_in(scanned: Sequence[Sink]) -> set[Canary] | None:
        found = {each for sink in scanned for each in sink.found}
        is_tested = had_canaries and scanned and not any(sink.is_unread for sink in scanned)
        return found if found or is_tested else None

    sent = sent if sent or had_canaries else None
    findings = []
    for store in register.sinks:
        own = [sink for sink in sinks if _store_of(register, sink) is store]
        findings.append(_finding(store.id, "sink", store.deidentification, seen_in(own)))
        findings[-1].is_idle = bool(own) and not any(sink.was_written or sink.fault for sink in own)
    for sink in sinks:
        if _store_of(register, sink) is None:
            findings.append(_finding(sink.name, "sink", None, seen_in([sink])))
    for each in register.egress:
        seen = sent if each.observed else None
        findings.append(_finding(each.id, "egress", each.deidentification, seen))
    if sent is not None and not any(each.observed for each in register.egress):
        findings.append(_finding("provider", "egress", None, sent))
    return findings


def _finding(
    id: str,
    kind: Literal["sink", "egress"],
    declared: Deidentification | None,
    found: Collection[Canary] | None,
) -> RegisterFinding:
    standing: Standing
    if found is None:
        standing = "asserted"
    elif declared in EXCUSED:
        standing = "excused" if found else "not_seen"
    elif found:
        standing = "failed"
    else:
        standing = "proven" if declared else "unlisted"
    canaries = [each.category for each in sorted(found or ())]
    return RegisterFinding(id, kind, declared, standing, canaries)


def _store_of(register: Register | None, sink: Sink) -> Store | None:
    """Return a sink's entry, found by its `--sink NAME=...`, or else by its path or command."""
    stores = register.sinks if register else []
    if sink.name != sink.source and (named := [each for each in stores if each.id == sink.name]):
        return named[0]
    place = place_of(sink.source)
    return next((each for each in stores if each.scan and place_of(each.scan) == place), None)
