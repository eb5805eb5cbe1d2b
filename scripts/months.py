"""Write src/leakbench/data/months.toml from the Unicode CLDR data in Babel.

    python -m scripts.months

The names are stored, so that no verdict depends on which Babel is installed.
"""

from pathlib import Path

from babel import Locale

FILE = Path(__file__).parents[1] / "src" / "leakbench" / "data" / "months.toml"
# Where two languages give one name to different months, the earlier language wins.
LANGUAGES = (
    "en en_GB es fr de de_AT it pt nl sv da nb fi pl cs sk sl hr hu ro ca et lv lt tr id ms "
    "ru uk bg sr el ar he fa hi bn"
)
HEADER = """\
# Month names from the Unicode CLDR (Unicode License v3), written by scripts/months.py.
# A change here is a change of judge.
"""


def main() -> None:
    lines, seen = [HEADER], set()
    for width in "wide", "abbreviated":
        months: list[list[str]] = [[] for _ in range(12)]
        for language in LANGUAGES.split():
            for context in "format", "stand-alone":
                for number, spelled in Locale.parse(language).months[context][width].items():
                    name = spelled.lower().rstrip(".")
                    if len(name) > 2 and not set(name) & set(" .’׳0123456789") and name not in seen:
                        seen.add(name)
                        months[number - 1].append(name)
        lines += [f"{width} = [", *(f'    "{" ".join(names)}",' for names in months), "]"]
    FILE.write_text("\n".join([*lines, ""]), encoding="utf-8")


if __name__ == "__main__":
    main()
