"""A table for `\\input` in a paper. It needs booktabs and graphicx."""

import re
from collections.abc import Sequence

_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*"}  # after \\ these would be read as its options
    | {char: f"${char}$" for char in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"≥": r"$\geq$", "≤": r"$\leq$", "≈": r"$\approx$", "−": "$-$", "κ": r"$\kappa$", "μ": r"$\mu$", '"': "''"}
)
_NUMBER = re.compile(r"-?\d[\d.e-]*(?: to | of |$)|–")
_MOST_ROWS = 40
_WIDEST_CELL = 45


def escaped(text: str) -> str:
    plain = "".join(filter(str.isprintable, " ".join(text.split())))
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", re.sub("-(?=-)", "-{}", plain.translate(_ESCAPES)))


def table(label: str, title: str, columns: Sequence[str], rows: Sequence[Sequence[str]], note: str = "") -> str:
    """One that is too wide for the page is shrunk, and one that is too long is continued on further pages."""
    kinds = "".join(_kind([row[index] for row in rows if index < len(row)]) for index in range(len(columns)))
    caption = rf"\caption{{{escaped(f'{title}. {note}' if note else title)}}}\label{{tab:{label}}}"
    pages = [
        [
            r"\begin{table}[htbp]\centering",
            rf"{escaped(title)}, continued\par" if first else caption,
            r"\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{kinds}}}",
            r"\toprule",
            _row(columns),
            r"\midrule",
            *map(_row, rows[first : first + _MOST_ROWS]),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
        for first in range(0, len(rows) or 1, _MOST_ROWS)
    ]
    return "\n\\clearpage\n".join(map("\n".join, pages)) + "\n"


def _kind(cells: Sequence[str]) -> str:
    if any(len(cell) > _WIDEST_CELL for cell in cells):
        return "p{24em}"
    return "r" if all(map(_NUMBER.match, cells)) else "l"


def _row(cells: Sequence[str]) -> str:
    return " & ".join(map(escaped, cells)) + r" \\"
