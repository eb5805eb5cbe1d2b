"""What `inject` and `verify` print."""

from pathlib import Path
from shlex import quote

from leakbench.report.console import say, table
from leakbench.report.text import plural
from leakbench.suites.tables.columns import WHOLE_RECORD
from leakbench.synth.manifest import Injected, SuiteContents, Verification, manifest_path

_SHOWN_FAULTS = 10
_CROWDED, _ROOMY = 3, 10  # words of the user's text for each identifier


def print_injected(path: Path, injected: Injected) -> None:
    manifest, left_out, other_language = (
        injected.manifest,
        injected.left_out,
        injected.other_language,
    )
    suite, source = manifest.suite, manifest.source
    say(("Wrote ", "bold"), f"{path}: {_counts(suite)}.")
    by_count = sorted(suite.by_type.items(), key=lambda item: -item[1])
    table([(name, f"{count:,}") for name, count in by_count], "lr")
    if left_out:
        say(f"Not planted, since {manifest.recipe.locale} lacks them: {', '.join(left_out)}.")
    if other_language:
        say(
            ("Note: ", "yellow"),
            f"{other_language:,} of the {suite.cases:,} texts seem to be in another language than "
            "the planted sentences. Inject each language apart, with its own --locale.",
        )
    if source.synthetic:
        say("The texts are bundled ones, so the suite is synthetic and can be committed.")
    else:
        skipped = ", ".join(f"{count:,} {cause}" for cause, count in source.skipped.items())
        column = f" from `{source.column}`" if source.column else ""
        if source.column == WHOLE_RECORD:
            column = " as whole JSON records (--column reads one field)"
        say(f"Read {plural(source.total_rows, 'row')}{column}. Skipped: {skipped or 'none'}.")
        if injected.has_unread_fields:
            say("The records' other fields will not be sent. To send them whole, use --column .")
        say("The suite holds your text: it is as private as its source, and only partly labelled.")
        _suggest_density(
            suite.identifiers / suite.cases, manifest.recipe.density, injected.median_words
        )
    say(f"Manifest: {manifest_path(path)}")
    say(f"Next: leakbench run {quote(str(path))} --target patterns")


def print_copied(path: Path, flag: str) -> None:
    say(("Wrote ", "bold"), f"{path}. Change it, then:")
    say(f"  leakbench inject {flag} {quote(str(path))} --out suite.jsonl")


def print_verification(path: Path, verification: Verification) -> None:
    manifest, faults = verification.manifest, verification.faults
    if manifest and not faults:
        recipe = manifest.recipe
        # Not "verified": anybody can write a manifest.
        counts = _counts(manifest.suite)
        say(("Intact: ", "bold green"), f"{path} matches its manifest, with {counts}.")
        hash = f"{'keyed ' if manifest.key_id else ''}SHA-256 {manifest.suite.sha256}"
        locale = f", locale {recipe.locale}" if recipe.locale else ""
        say(f"  Profile {recipe.profile}{locale}, seed {recipe.seed}, {hash}")
        return
    say(("Failed: ", "bold red"), f"{path} and its manifest are not as `inject` wrote them.")
    for fault in faults[:_SHOWN_FAULTS]:
        say("  ", fault)
    if len(faults) > _SHOWN_FAULTS:
        say(f"  And {len(faults) - _SHOWN_FAULTS:,} more.")
    say("Restore both files, or inject again.")


def _counts(suite: SuiteContents) -> str:
    counts = {"case": suite.cases, "identifier": suite.identifiers, "harmless phrase": suite.keep}
    return ", ".join(plural(count, noun) for noun, count in counts.items())


def _suggest_density(per_row: float, density: float, words: float) -> None:
    better = max(0.1, round(density * words / _ROOMY / per_row, 1))
    if words < _CROWDED * per_row and better < density:
        say(
            ("Note: ", "yellow"),
            f"a typical row had {plural(round(words), 'word')}, so what was planted outweighs it. "
            f"Try --density {better:g}.",
        )
