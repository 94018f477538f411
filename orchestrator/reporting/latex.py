"""Write tables as LaTeX floats that fit the page, with labels that are unique to an experiment."""

import re
import textwrap
from collections.abc import Iterator, Sequence

MOST_LINES = 36  # of a float: a longer table goes on in another, since floats do not break

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    # A row that starts with [ or * would become an argument of the line break before it.
    | {"[": "{[}", "*": "{*}", "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"±": r"$\pm$", "−": "$-$", "×": r"$\times$", "Δ": r"$\Delta$", "ω": r"$\omega$"}
    | {"↑": r"$\uparrow$", "↓": r"$\downarrow$", "≈": r"$\approx$", "†": r"\dag{}"}
)


def escape(text: str) -> str:
    return text.translate(_ESCAPES)


def cell(text: str, width: int = 40, align: str = "l", anchor: str = "t") -> str:
    """Escape a text, and break it between words into lines of about `width` characters."""
    lines = textwrap.wrap(
        " ".join(text.split()), width, break_long_words=False, break_on_hyphens=False
    )
    if len(lines) < 2:
        return escape("".join(lines))
    body = r"\\".join(map(escape, lines))
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{align}@{{}}}}{body}\end{{tabular}}"


def label(*names: str) -> str:
    """Join names into a label. Other characters are spelled by number, so no two names collide."""
    safe = (re.sub(r"[^A-Za-z0-9_-]", lambda sign: f".{ord(sign[0]):x}.", name) for name in names)
    return ":".join(["tab", *safe])


def floats(
    headings: Sequence[str],
    alignment: str,
    blocks: Sequence[Sequence[Sequence[str]]],
    title: str,
    note: str,
    key: str,
) -> str:
    """Write a table. `blocks` has rows of cells that are LaTeX already, and `key` is its label."""
    head = _row(
        [cell(text, 10, align, "b") for text, align in zip(headings, alignment, strict=True)]
    )
    lines = [r"% Needs \usepackage{booktabs,graphicx} and \usepackage[T1]{fontenc}."]
    for number, body in enumerate(_pages(blocks)):
        caption = f"{title}, continued." if number else f"{title}. {note}"
        lines += [
            r"\begin{table*}",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            r"\providecommand{\resizebox}[3]{#3}% without graphicx, a wide table stays wide",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            head,
            *body,
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\caption{{{escape(' '.join(caption.split()))}}}",
        ]
        if number == 0:
            lines.append(rf"\label{{{key}}}")
        lines.append(r"\end{table*}")
    return "\n".join(lines) + "\n"


def _pages(blocks: Sequence[Sequence[Sequence[str]]]) -> Iterator[list[str]]:
    """Divide the rows among floats, with a rule above each block."""
    page: list[str] = []
    height = 0.0
    for block in blocks:
        for number, row in enumerate(block):
            lines = 1.0 + max(text.count(r"\\") for text in row)
            if number == 0:
                lines += 0.5  # for the rule
            if page and height + lines > MOST_LINES:
                yield page
                page, height = [], 0
            if number == 0 or not page:
                page.append(r"\midrule")
            page.append(_row(row))
            height += lines
    yield page


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
