"""Reads a workbook from standard input, as a script whose argument caps its memory in bytes.

It writes each visible sheet's rows that are not blank, numbered, without their last empty cells.
Or it writes the library's error.
"""

import io
import pickle
import resource
import sys
from contextlib import suppress
from typing import Any

from python_calamine import CalamineWorkbook, SheetVisibleEnum


def read_sheets(content: bytes) -> dict[str, list[tuple[int, list[Any]]]]:
    sheets = {}
    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                grid = book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                sheets[sheet.name] = [
                    (number, _trimmed(row))
                    for number, row in enumerate(grid, 1)
                    if row.count("") < len(row)
                ]
    return sheets


def _trimmed(row: list[Any]) -> list[Any]:
    while row[-1] == "":
        row.pop()
    return row


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold the text
    with suppress(ValueError):  # there is a lower cap already, or this system has none
        resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
    sheets: object
    try:
        sheets = read_sheets(sys.stdin.buffer.read())
    except MemoryError:
        raise
    except BaseException as error:  # a panic in Rust is no `Exception`
        sheets = str(error)
    pickle.dump(sheets, sys.stdout.buffer)


if __name__ == "__main__":
    main()
