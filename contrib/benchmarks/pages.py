"""Write tables into Markdown pages, between comments that name them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

Tables = Iterator[tuple[str, pd.DataFrame]]
_PLACE = re.compile(r"(?s)(<!-- table: (\w+) -->\n).*?(<!-- end -->)")


def shown(
    values: pd.Series, form: str = "{:.3f}", missing: str = "unfinished"
) -> pd.Series:
    """Format numbers, and name the gaps."""
    return values.map(lambda value: missing if pd.isna(value) else form.format(value))


def markdown(table: pd.DataFrame) -> str:
    """Write a table whose index is its first column."""
    header = [table.index.name or "", *table.columns]
    lines = [header, ["---", *["--:"] * len(table.columns)], *table.itertuples()]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def fill(pages: Iterable[Path], tables: dict[str, pd.DataFrame]) -> None:
    """Rewrite every table that the pages have a place for."""
    for page in pages:
        text = _PLACE.sub(
            lambda place: f"{place[1]}\n{markdown(tables[place[2]])}\n{place[3]}",
            page.read_text(encoding="utf-8"),
        )
        page.write_text(text, encoding="utf-8")


def write_report(page: Path, tables: dict[str, pd.DataFrame]) -> None:
    """Put all the tables on one new page."""
    parts = [f"## {name}\n\n{markdown(table)}" for name, table in tables.items()]
    page.write_text("\n".join(parts), encoding="utf-8")
