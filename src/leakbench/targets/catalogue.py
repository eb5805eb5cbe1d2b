"""Lists the targets: those built in, added by other packages, and named in the settings."""

from dataclasses import dataclass
from functools import cache
from importlib import metadata

import msgspec
from msgspec import Struct

from leakbench.config import CONFIG_NAME, Config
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
