"""Reads the options of each third-party engine. Their calls are in `standalone/`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import asdict

from leakbench.files import read_text
from leakbench.model import Name, TargetInfo
from leakbench.targets.hosted import Hosted, HostedOptions
from leakbench.targets.stamping import digest, digest_of
from leakbench.targets.target import Setup


class Engine(Hosted):
    """Runs an engine whose options are plain values, which go to its loader and its stamp."""

    options_record: type[HostedOptions] = HostedOptions

    def __init__(self, setup: Setup) -> None:
        options = setup.read_options(self.options_record)
        own = _own_options(options)
        info = TargetInfo(setup.kind, config=dict(own))
        super().__init__(setup, options, info, setup.kind, own)


def _own_options(options: HostedOptions) -> dict[str, Any]:
    shared = HostedOptions.__struct_fields__
    return {name: value for name, value in asdict(options).items() if name not in shared}


class RedactaOptions(HostedOptions, frozen=True):
    safe_harbor: bool = False


class Redacta(Engine):
    options_record = RedactaOptions


Score = Annotated[float, Meta(ge=0, le=1)]


class PresidioOptions(HostedOptions, frozen=True):
    model: Name | None = None
    language: Name | None = None
    recognizers: Name | None = None
    allow_list: list[str] | Name | None = None
    threshold: Score = 0.0
    thresholds: dict[str, Score] = {}


class Presidio(Hosted):
    batch_size = 1

    def __init__(self, setup: Setup) -> None:
        options = setup.read_options(PresidioOptions)
        allowed = _allowed_values(options.allow_list)
        recognizers = read_text(Path(options.recognizers)) if options.recognizers else None
        plain: dict[str, Any] = {"threshold": options.threshold}
        if options.thresholds:
            plain["thresholds"] = dict(sorted(options.thresholds.items()))

        # Both lists can hold people's names, so only their hashes and counts are stamped.
        stamp: dict[str, Any] = dict(plain)
        if allowed:
            stamp |= {"allow_list_sha256": digest_of(allowed), "allow_list_count": len(allowed)}
        if options.recognizers:
            stamp["recognizers_sha256"] = digest(Path(options.recognizers).read_bytes())

        arguments: dict[str, Any] = {"model": options.model, "language": options.language}
        arguments |= {"recognizers": recognizers, "allow_list": allowed}
        info = TargetInfo("presidio", config=stamp)
        super().__init__(setup, options, info, "presidio", arguments | plain)


def _allowed_values(allow_list: list[str] | str | None) -> list[str]:
    if isinstance(allow_list, str):
        allow_list = [line.strip() for line in read_text(Path(allow_list)).splitlines()]
    return sorted({value for value in allow_list or () if value})


class HuggingFaceOptions(HostedOptions, frozen=True):
    revision: Name | None = None
    threshold: Score = 0.0
    ignore: tuple[str, ...] = ()
    aggregation: Literal["first", "simple", "average", "max", "viterbi"] | None = None


class HuggingFace(Hosted):
    batch_size = 1

    def __init__(self, setup: Setup) -> None:
        options = setup.read_options(HuggingFaceOptions)
        own = _own_options(options)
        name = Path(setup.rest).name if Path(setup.rest).is_dir() else setup.rest
        info = TargetInfo(f"hf:{name}", config=dict(own))
        super().__init__(setup, options, info, "hf", {"model": setup.rest, **own})
