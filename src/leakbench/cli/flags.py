"""The flags that several commands share, alone and in groups."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from leakbench.errors import LeakbenchError

if TYPE_CHECKING:
    from leakbench.config import Config
    from leakbench.runs.calling import Calling
    from leakbench.runs.folder import Destination
    from leakbench.runs.gate_limits import GateLimits
    from leakbench.suites import Reading

RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")]
Target = Annotated[
    str | None, Option(metavar="SPEC", help="The redactor; `leakbench targets` lists them.")
]
Then = Annotated[
    list[str] | None, Option(metavar="SPEC", help="A further layer, fed the last one's output.")
]
SafelistFile = Annotated[
    Path | None, Option("--safelist", metavar="FILE", help="Terms that no layer may remove.")
]
MaxCalls = Annotated[int | None, Option(metavar="N", help="Refuse to make more calls than this.")]
Workers = Annotated[
    int | None, Option(metavar="N", help="Calls at once; each loads the target. [default: 1]")
]
RateLimit = Annotated[
    str | None, Option(metavar="CALLS/UNIT", help="Over all workers, such as 5/s or 300/min.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Show the calls and hosts, and send nothing.")]
TargetOptions = Annotated[
    list[str] | None, Option("--option", metavar="KEY=VALUE", help="A target's option. Repeatable.")
]
Python = Annotated[
    str | None, Option(metavar="PATH", help="Run a py: target or an engine in this interpreter.")
]
Timeout = Annotated[float | None, Option(metavar="SECONDS", help="For each call. [default: 60]")]
AllowHosts = Annotated[
    list[str] | None,
    Option("--allow-host", metavar="HOST", help="Let text that is not synthetic go to this host."),
]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="The run's folder. [default: under leakbench-runs/]")
]
Force = Annotated[bool, Option("--force", help="Replace the run that --out holds.")]
PolicyName = Annotated[
    str | None,
    Option(
        "--policy", metavar="NAME|FILE", help="strict, safe-harbor, pci, pseudonymised or a file."
    ),
]
Conventions = Annotated[
    list[str] | None,
    Option(
        "--convention", metavar="NAME", help="Also score as gauntlet, tab, exact or containment."
    ),
]
Baseline = Annotated[Path | None, Option(metavar="FILE", help="Fail on any loss against it.")]
MinRecall = Annotated[
    list[str] | None, Option(metavar="[TYPE=]SHARE", help="Fail under this recall. Repeatable.")
]
MaxOverRedaction = Annotated[
    float | None,
    Option(metavar="SHARE", help="Fail if more than this share of harmless phrases is damaged."),
]
MinStructureKept = Annotated[
    float | None,
    Option(metavar="SHARE", help="Fail if fewer JSON cases still parse, with the same keys."),
]
By = Annotated[
    list[str] | None,
    Option(metavar="FIELD", help="Break the run down by a `meta` field or a column. Repeatable."),
]
ShowValues = Annotated[bool, Option("--show-values", help="Print text that is not synthetic.")]
Encoding = Annotated[str, Option(metavar="NAME", help="The encoding of the files that are read.")]
Offsets = Annotated[
    list[str] | None,
    Option(
        metavar="HOW",
        help="How the labels' offsets count: utf-16, bytes, inclusive, exclusive, one-based, lf, "
        "crlf, no-bom or trust. Repeatable. [default: code-points]",
    ),
]
Column = Annotated[
    str | None,
    Option(
        metavar="NAME|PATH", help="The column that holds the text, or . for whole JSON records."
    ),
]
Fields = Annotated[
    list[str] | None,
    Option(
        "--field",
        metavar="ROLE=PATH",
        help="Where a file has its id, text, labels, start, end, type, value or input; repeatable.",
    ),
]
ConfigFile = Annotated[
    Path | None, Option("--config", metavar="FILE", help="Settings. [default: leakbench.toml]")
]
Resume = Annotated[
    bool, Option("--resume", help="Go on with the run in --out, from the outputs it has.")
]
Rows = Annotated[int | None, Option(metavar="N", help="Run a sample of this many cases.")]
Seed = Annotated[int, Option(metavar="N", help="Chooses the sample.")]


@dataclass
class TargetFlags:
    """The redactor, and how it is called."""

    target: Target = None
    then: Then = None
    options: TargetOptions = None
    python: Python = None
    safelist: SafelistFile = None
    timeout: Timeout = None
    allow_hosts: AllowHosts = None

    def calling(self, **more: Any) -> "Calling":
        from leakbench.runs.calling import Calling

        return Calling(
            then=self.then or (),
            options=target_options(self.options, self.python),
            safelist=self.safelist,
            timeout=self.timeout,
            allow_hosts=self.allow_hosts or (),
            **more,
        )


@dataclass
class CallFlags:
    """How many calls are made, and how fast. The fields are those of `Calling`."""

    workers: Workers = None
    rate_limit: RateLimit = None
    max_calls: MaxCalls = None


@dataclass
class FolderFlags:
    """Where the run is written."""

    out: Out = None
    force: Force = False
    resume: Resume = False

    def destination(self) -> "Destination":
        from leakbench.runs.folder import Destination

        return Destination(self.out, self.force, self.resume)


@dataclass
class InputFlags:
    """The settings, and how a file of documents is read."""

    encoding: Encoding = "utf-8"
    column: Column = None
    fields: Fields = None
    config: ConfigFile = None

    @cached_property
    def settings(self) -> "Config":
        from leakbench.config import load_config

        return load_config(self.config)

    def field_names(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for role, _, path in (each.partition("=") for each in self.fields or ()):
            names.setdefault(role.strip().lower(), []).append(path.strip())
        return names

    def reading(self, offsets: list[str] | None = None) -> "Reading":
        from leakbench.suites.reading import Reading, field_pairs

        fields = field_pairs(self.field_names())
        return Reading(self.encoding, self.settings.limits, offsets or (), self.column, fields)


@dataclass
class GateFlags:
    """What a run is held to."""

    baseline: Baseline = None
    min_recall: MinRecall = None
    max_over_redaction: MaxOverRedaction = None
    min_structure_kept: MinStructureKept = None

    def limits(self) -> "GateLimits":
        from leakbench.runs.gate_limits import GateLimits

        return GateLimits(
            parse_floors(self.min_recall), self.max_over_redaction, self.min_structure_kept
        )


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of flags as one parameter, which Typer cannot do itself."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat += inspect.signature(groups[name]).parameters.values()
        else:
            flat.append(parameter)

    @wraps(command)
    def expanded(**given: Any) -> None:
        made = {
            name: group(**{field: given.pop(field) for field in group.__dataclass_fields__})
            for name, group in groups.items()
        }
        command(**given, **made)

    by_keyword = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in flat]
    expanded.__signature__ = inspect.Signature(by_keyword)  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in flat}
    return expanded


def target_options(pairs: list[str] | None, python: str | None) -> dict[str, Any]:
    """Parse each KEY=VALUE. A value is TOML where it is valid TOML, and otherwise a string."""
    import tomllib

    options: dict[str, Any] = {"python": python} if python else {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise LeakbenchError("Write --option as KEY=VALUE, such as --option threshold=0.4.")
        try:
            options[key] = tomllib.loads(f"value = {value}")["value"]
        except (ValueError, RecursionError):
            options[key] = value
    return options


def parse_floors(floors: list[str] | None) -> dict[str | None, float]:
    """Parse each [TYPE=]SHARE. Of two floors for one type, the higher holds."""
    from leakbench.runs.gate_limits import check_floors

    parsed: dict[str | None, float] = {}
    for floor in floors or ():
        type_name, _, text = floor.rpartition("=")
        try:
            share = float(text)
        except ValueError:
            share = -1
        check_floors({None: share})
        parsed[type_name or None] = max(share, parsed.get(type_name or None, 0))
    return parsed
