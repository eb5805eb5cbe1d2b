"""Lists the targets, and opens the one that a SPEC names."""

import difflib
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from leakbench.config import CONFIG_NAME, Config
from leakbench.errors import LeakbenchError
from leakbench.targets.target import Setup, Target
from leakbench.taxonomy import bundled_table

ENTRY_POINT_GROUP = "leakbench.targets"


class TargetKind(Struct, frozen=True, forbid_unknown_fields=True):
    """Describes a built-in target, as a table of `data/targets.toml` does."""

    adapter: str
    description: str
    rest: str = ""
    packages: tuple[str, ...] = ()
    install: str | None = None


@dataclass(frozen=True)
class TargetListing:
    spec: str
    description: str
    installed: bool = True
    version: str | None = None
    install: str | None = None


@cache
def built_in_kinds() -> dict[str, TargetKind]:
    return msgspec.convert(bundled_table("targets"), dict[str, TargetKind])


def plugins() -> dict[str, metadata.EntryPoint]:
    """Return the plug-ins' entry points by name, without any that has a built-in target's name."""
    points = metadata.entry_points(group=ENTRY_POINT_GROUP)
    return {point.name: point for point in points if point.name not in built_in_kinds()}


def list_targets(config: Config) -> list[TargetListing]:
    """Return every target, and whether it is installed, without importing any engine."""
    kinds = {name: _built_in_listing(name, kind) for name, kind in built_in_kinds().items()}
    kinds |= {name: _plugin_listing(point) for name, point in sorted(plugins().items())}
    named = [
        _named_listing(name, str(table.get("spec", name)).partition(":")[0], kinds)
        for name, table in config.targets.items()
        if "spec" in table or name not in kinds
    ]
    return [*kinds.values(), *named]


def _installed_version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _built_in_listing(name: str, kind: TargetKind) -> TargetListing:
    versions = [_installed_version(package) for package in kind.packages]
    return TargetListing(
        spec=f"{name}:{kind.rest}" if kind.rest else name,
        description=kind.description,
        installed=all(versions),
        version=versions[0] if versions else None,
        install=kind.install,
    )


def _plugin_listing(point: metadata.EntryPoint) -> TargetListing:
    assert point.dist is not None  # true of every entry point that was found installed
    return TargetListing(point.name, f"added by {point.dist.name}", version=point.dist.version)


def _named_listing(name: str, kind: str, kinds: dict[str, TargetListing]) -> TargetListing:
    """List a target from the settings by its kind alone, since its SPEC can hold a secret."""
    if kind not in kinds:
        return TargetListing(name, f"in {CONFIG_NAME}, with no known `spec`", installed=False)
    base = kinds[kind]
    description = f"{base.spec}, as set in {CONFIG_NAME}"
    return TargetListing(name, description, base.installed, base.version, base.install)


def open_target(
    spec: str | Callable[..., Any],
    *,
    config: Config,
    timeout: float,
    python: Path | None = None,
    options: Mapping[str, Any] | None = None,
    log: Path | None = None,
) -> Target:
    """Find a target and check its options. Nothing is loaded until the target is entered.

    `options` override those of a `[targets.NAME]` table. What the target prints is added to `log`.
    """
    given = {**(options or {}), **({"python": str(python)} if python else {})}
    if not callable(spec) and not isinstance(spec, str):
        raise LeakbenchError(f"A target is a SPEC or a function, not {type(spec).__name__}.")
    settings = (config.targets.get(spec, {}) if isinstance(spec, str) else {}) | given
    safelist = settings.pop("safelist", None)
    if callable(spec):
        setup = Setup("a callable", "", settings, config.limits, timeout, log)
        target = _adapter("in_process:InProcess")(setup, spec)
    else:
        full_spec = settings.pop("spec", spec)
        if not isinstance(full_spec, str):
            raise LeakbenchError(
                f"`spec` under [targets.{spec}] in {CONFIG_NAME} must be a string."
            )
        kind, _, rest = full_spec.partition(":")
        target = _open(Setup(kind, rest, settings, config.limits, timeout, log), spec, config)
        if full_spec != spec:
            target.info.config["spec"] = target.info.name
            target.info.name = spec
    if safelist is not None:
        # It needs the judge, which each worker would otherwise import as it starts.
        from leakbench.targets.safelist import Safelist

        target.safelist = Safelist(safelist)
        target.info.config["safelist"] = target.safelist.stamp
    return target


def _open(setup: Setup, spec: str, config: Config) -> Target:
    if kind := built_in_kinds().get(setup.kind):
        if bool(kind.rest) != bool(setup.rest.strip()):
            form = f"{setup.kind}:{kind.rest}" if kind.rest else f"{setup.kind}, with no colon"
            raise LeakbenchError(f"Write this target as {form}.")
        return _adapter(kind.adapter)(setup)
    if entry_point := plugins().get(setup.kind):
        return _adapter("function:Plugin")(setup, entry_point)
    raise _unknown(setup.kind, spec, config)


def _adapter(name: str) -> Callable[..., Target]:
    """Import an adapter by name. This waits until use, since their libraries are slow to import."""
    adapter: Callable[..., Target] = pkgutil.resolve_name(f"leakbench.targets.{name}")
    return adapter


def _unknown(kind: str, spec: str, config: Config) -> LeakbenchError:
    # Only the first word is quoted: a mistyped URL or command can hold a secret.
    word = kind.replace("?", " ").replace("=", " ").strip().partition(" ")[0]
    if spec in config.targets:
        return LeakbenchError(
            f"[targets.{spec}] in {CONFIG_NAME} needs a `spec` that names a target, and "
            f"'{word}' is not one. `leakbench targets` lists them."
        )
    names = [f"{name}:" if known.rest else name for name, known in built_in_kinds().items()]
    close = difflib.get_close_matches(word.lower(), [*names, *plugins(), *config.targets])
    if word.endswith(".py"):
        close = [f"py:{word}:NAME"]
    hint = f" Did you mean {' or '.join(close)}?" if close else ""
    return LeakbenchError(f"Unknown target '{word}'.{hint} `leakbench targets` lists them.")
