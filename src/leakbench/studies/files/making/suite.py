"""Writes the test files and their suite."""

from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import msgspec

from leakbench.errors import LeakbenchError
from leakbench.files import check_replaceable, write_atomically
from leakbench.studies.files.making import images, office, pdfs
from leakbench.studies.files.making.planting import Planter
from leakbench.studies.files.records import FileCase
from leakbench.studies.files.suite import SUITE_NAME

FORMATS: dict[str, dict[str, Callable[[Planter], bytes]]] = {
    "pdf": {
        "letter.pdf": pdfs.letter,
        "form.pdf": pdfs.form,
        "revised.pdf": pdfs.revised,
        "scan.pdf": pdfs.scanned,
    },
    "docx": {"report.docx": office.report},
    "xlsx": {"ledger.xlsx": office.ledger},
    "png": {"screenshot.png": images.screenshot},
    "jpeg": {"photo.jpg": images.photo},
}


def make_suite(
    folder: Path, formats: Sequence[str] = (), seed: int = 0, force: bool = False
) -> Path:
    """Write the files of these formats, or of all, and return the path of their suite."""
    wanted = {each.lower().lstrip(".").replace("jpg", "jpeg") for each in formats} or set(FORMATS)
    if unknown := sorted(wanted - FORMATS.keys()):
        raise LeakbenchError(f"There is no format {unknown[0]}. Use {', '.join(FORMATS)}.")
    makers = {name: each for key in FORMATS if key in wanted for name, each in FORMATS[key].items()}
    for name in *makers, SUITE_NAME:
        check_replaceable(folder / name, force)
    lines = []
    for name, make in makers.items():
        plant = Planter(Random(f"{seed} {name}"))
        write_atomically(folder / name, make(plant))
        labels = {"identifiers": plant.identifiers, "keep": plant.keep}
        case = FileCase(id=name.replace(".", "-"), file=name, synthetic=True, **labels)  # type: ignore[arg-type]
        lines.append(msgspec.json.encode(case) + b"\n")
    write_atomically(folder / SUITE_NAME, b"".join(lines))
    return folder / SUITE_NAME
