"""What `keygen`, `sign`, `verify` and `export` print.

Only a signature that was checked against the user's own key is called verified.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from shlex import quote

from leakbench.evidence.rejudging import Rejudged
from leakbench.model import Stamp
from leakbench.report.console import heading, say, table
from leakbench.report.text import SELF_REPORTED, plural
from leakbench.runs.gate_record import SignedGate

_MOST_SHOWN = 20


def print_keys(private: Path, public: Path, fingerprint: str) -> None:
    say(("Wrote ", "bold"), f"{private}. It signs: keep it secret, and out of git.")
    say(("Wrote ", "bold"), f"{public}. It checks: give it to your auditor.")
    say(f"Key: {fingerprint}")


def print_signed(path: Path, files: int, fingerprint: str, gate: SignedGate | None) -> None:
    say(("Signed ", "bold"), f"{path}: {plural(files, 'file')}. Nothing more is written into it.")
    say(f"Key: {fingerprint}")
    _print_gate(gate)
    say(f"Next: leakbench export {quote(str(path))} --out evidence.zip")


def print_exported(out: Path, files: int, signed: bool, left_out: Mapping[str, str]) -> None:
    how = "its signature among them" if signed else "with no signature"
    say(("Wrote ", "bold"), f"{out}: {plural(files, 'file')}, {how}.")
    if left_out:
        heading("Left out, as private/ always is")
        _print_some([f"{name} {why}." for name, why in left_out.items()])


def print_faults(path: Path, faults: Sequence[str]) -> None:
    say(("Failed: ", "bold red"), f"{path} cannot be relied on.")
    _print_some(faults)


def print_intact(path: Path, files: int, has_key: bool) -> None:
    if has_key:
        what = f"{path}: {plural(files, 'file')}, as this key signed them."
        say(("Signature verified ", "bold green"), "for ", what)
        return
    say(("Signer not checked: ", "bold yellow"), f"{path} matches its own signature.")
    say("Anybody can edit a run and sign it again. Name the key that you trust with --key.")


def print_attested(stamp: Stamp, signed_at: str, fingerprint: str, gate: SignedGate | None) -> None:
    say(f"Key: {fingerprint}")
    say(f"Target: {stamp.target.name}, run at {stamp.time} and signed at {signed_at}.")
    if stamp.self_reported:
        say((SELF_REPORTED, "bold yellow"))
    _print_gate(gate)


def print_rejudged(again: Rejudged) -> None:
    cases = plural(again.cases, "case")
    if again.not_done:
        say("The outputs were ", ("not judged again", "bold yellow"), f": {again.not_done}.")
    elif again.other_judge is None:
        say(f"Judged again: the outputs of {cases} give the signed verdicts.")
    else:
        say(
            f"Judged again by today's judge, since judge version {again.other_judge} gave these "
            f"verdicts: the outputs of {cases} do not plainly contradict them."
        )
    if again.worse:
        more = f"Today's judge finds more left of {plural(again.worse, 'identifier')}."
        say((more, "bold yellow"), " Run it again for today's result.")
    for caveat in again.caveats:
        say(("Note: ", "yellow"), caveat)


def _print_gate(gate: SignedGate | None) -> None:
    if gate is None:
        say("Gate: none was run.")
        return
    result = ("passed", "green") if gate.passed else ("not passed", "bold red")
    say("Gate: ", result, ", against a baseline." if gate.has_baseline else ", on floors alone.")
    if gate.accepted:
        say("Accepted losses:")
        table([each.case, each.date, each.reason] for each in gate.accepted)


def _print_some(lines: Sequence[str]) -> None:
    for line in lines[:_MOST_SHOWN]:
        say("  ", line)
    if len(lines) > _MOST_SHOWN:
        say(f"  And {len(lines) - _MOST_SHOWN:,} more.")
