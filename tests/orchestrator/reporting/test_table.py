import csv
import io
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from orchestrator.reporting.table import Number, Table

TEXTS = ["[a](b) *c* <i>|`d` &amp; ~~e~~", r"\input{x} 5% $a_b^c$ #1 & ~", "=1+1", "-x", "*ω ± Δ†"]
TABLE = Table(
    "example",
    "100% of #1",
    [{"System": text, "Unused": None, "Score": Number(-1234.5678, spread=0.25)} for text in TEXTS],
    [
        {"System": "two\nlines", "Score": Number(2, bold=True, sign=True, mark=" ↑")},
        {"System": "-"},
    ],
    note="A_note.",
)


def test_markdown_renders_to_the_same_text():
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(TABLE.markdown())
    title, *cells = [token.children for token in tokens if token.type == "inline"]
    assert [[part.content for part in cell] for cell in cells[2:12:2]] == [[text] for text in TEXTS]
    assert TABLE.title in [part.content for part in title]
    assert "| two lines | **+2.00 ↑** |" in TABLE.markdown()


def test_csv_has_plain_numbers_and_no_formulas():
    rows = list(csv.reader(io.StringIO(TABLE.csv())))
    assert rows[0] == ["System", "Score", "Score SD"]
    assert rows[1] == [TEXTS[0], "-1234.5678", "0.25"]
    assert [rows[3][0], rows[4][0]] == ["'=1+1", "'-x"]


def test_latex_escapes_what_it_would_run():
    escaped = (
        r"\textbackslash{}input\{x\} 5\% \$a\_b\textasciicircum{}c\$ \#1 \& \textasciitilde{} & "
        r"$-$1,234.57 $\pm$ 0.25 \\"
    )
    assert escaped in TABLE.latex().splitlines()
    assert TABLE.latex().isascii()


def test_a_long_table_goes_on_in_further_floats_under_one_label():
    rows = [{"Trial": f"trial{number}", "Changes": "a change, " * 6} for number in range(50)]
    floats = Table("trials", "Trials", rows).latex().split(r"\begin{table*}")[1:]
    assert [text.count("\ntrial") for text in floats] == [17, 18, 15]
    assert [text.count(r"\label") for text in floats] == [1, 0, 0]
    assert all(r"\ifdim\width>\linewidth" in text and "Changes" in text for text in floats)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{TABLE.latex()}\\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert process.returncode == 0, process.stdout
