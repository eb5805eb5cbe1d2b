"""Says what a reviewer is to mark under a profile, and which key stands for each type."""

from string import ascii_lowercase, digits

from msgspec import Struct

from leakbench.taxonomy import bundled_table

_COMMAND_KEYS = "wxz"  # page.js uses them to widen, to select characters and to undo
_CATCH_ALL = "ID"


class TypeButton(Struct):
    """A type that can be marked. `key` is empty once every key is taken."""

    type: str
    label: str
    key: str


class Guide(Struct):
    title: str
    rules: list[str]
    types: list[TypeButton]


def guide_for(profile: str | None, types: list[str]) -> Guide:
    """Return the guide to a profile and its types, or the general one if none was chosen."""
    table = bundled_table("guide", __package__)
    own = {"title": f"the profile {profile}", **table["own_profile"]}
    entry = table["profiles"].get(profile, own) if profile else table["general"]
    names = [*(types or table["general"]["types"]), _CATCH_ALL]
    return Guide(entry["title"], entry["rules"], _buttons(names, table["types"]))


def _buttons(names: list[str], known: dict[str, list[str]]) -> list[TypeButton]:
    """Give each type its usual key or, if it has none or that is taken, a free one."""
    free = [key for key in digits[1:] + ascii_lowercase if key not in _COMMAND_KEYS]
    buttons = []
    for name in dict.fromkeys(names):
        usual, label = known.get(name, ["", name.replace("_", " ").capitalize()])
        key = usual if usual in free else next(iter(free), "")
        free = [each for each in free if each != key]
        buttons.append(TypeButton(name, label, key))
    return buttons
