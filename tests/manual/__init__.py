"""The parts of the manual that are made from the code. `python -m tests.manual` writes them."""

import re
from pathlib import Path

from tests.manual.firmware import firmware_table

DOCS = Path(__file__).parents[2] / "docs"
TABLES = {"firmware": firmware_table}

_TABLE = re.compile(r"(<!-- Generated: (\w+) -->\n).*?(<!-- End -->)", re.DOTALL)


def regenerated(page):
    return _TABLE.sub(lambda it: it[1] + TABLES[it[2]]() + it[3], page.read_text())
