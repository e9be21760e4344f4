"""Text and tables in LaTeX that is ASCII, and needs no package but booktabs."""

import re
import unicodedata
from collections.abc import Sequence
from textwrap import wrap

from theorycheck.engine.claims.typesetting import GREEK
from theorycheck.engine.findings.finding import Finding

SPECIAL = {char: f"\\{char}" for char in "#$%&_{}"} | {
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", '"': r"\texttt{\char34}",
    "–": "--", "—": "---", "’": "'", "ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}",
    "æ": r"\ae{}", "Æ": r"\AE{}",
}  # fmt: skip
SYMBOLS = {char: char for char in "<>|"} | {
    "−": "-", "±": r"\pm", "×": r"\times", "√": r"\surd", "≤": r"\le", "≥": r"\ge", "∝": r"\propto", "‖": r"\Vert",
    "∞": r"\infty", "◇": r"\diamond", "²": "{}^2", "³": "{}^3", "₃": "{}_3", "µ": r"\mu", "λ": r"\lambda",
    "Λ": r"\Lambda",
}  # fmt: skip
ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
LINE = 48  # characters of a cell before it may be broken


def as_latex(text: str) -> str:
    """Any text, on one line. A character that plain LaTeX cannot set is shown by its code point."""
    latex = "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.split()))))
    return re.sub(r"^(?=[\[*])", "{}", latex)  # at the start of a row it would be an argument of the line break


def _character(char: str) -> str:
    if char in SPECIAL:
        return SPECIAL[char]
    if symbol := _symbol(char):
        return rf"\ensuremath{{{symbol}}}"
    base, *marks = list(unicodedata.normalize("NFD", char))
    if not (base.isascii() and base.isprintable() and set(marks) <= ACCENTS.keys()):
        return rf"\mbox{{[U+{ord(char):04X}]}}"
    for mark in marks:
        base = f"\\{ACCENTS[mark]}{{{base}}}"
    return base


def _symbol(char: str) -> str | None:
    script, *_, letter = unicodedata.name(char, "no name").split(" ", 3) * 2
    name = letter.lower() if char.islower() else letter.capitalize()
    return SYMBOLS.get(char) or (f"\\{name}" if script == "GREEK" and GREEK.fullmatch(name) else None)


def label_as_latex(label: str) -> str:
    """Text with formulas between dollar signs, as in a figure."""
    parts = re.split(r"(?<!\\)\$", label)
    return "".join(
        "$" + "".join(char if char.isascii() else rf"\mbox{{{_character(char)}}}" for char in part) + "$"
        if index % 2
        else " " * part.startswith(" ")
        + as_latex(part.replace(r"\$", "$"))
        + " " * (part.endswith(" ") and part != " ")
        for index, part in enumerate(parts)
    )


def verdict_table(entries: Sequence[tuple[str, str, Finding]]) -> str:
    """A row for each claim, experiment and finding, and further lines for its further measurements."""
    columns = {
        "claim": [claim for claim, _, _ in entries],
        "experiment": [experiment for _, experiment, _ in entries],
        "premises": [finding.premise_state or "" for *_, finding in entries],
        "verdict": [str(finding.verdict) for *_, finding in entries],
    }
    if len(set(columns["experiment"])) == 1:
        del columns["experiment"]
    if not any(columns["premises"]):
        del columns["premises"]
    rows = []
    for place, (*_, finding) in enumerate(entries):
        first, *others = [line for part in finding.lines for line in wrap(part, LINE)] or [""]
        rows.append([*(as_latex(each[place]) for each in columns.values()), _measurement(first)])
        rows += [[""] * len(columns) + [_measurement(line)] for line in others]
    head = " & ".join([*columns, r"measured, with 95\% interval"])
    return "\n".join(
        [
            rf"\begin{{tabular}}{{{'l' * (len(columns) + 1)}}}",
            *(r"\toprule", rf"{head} \\", r"\midrule"),
            *(" & ".join(row) + r" \\" for row in rows),
            *(r"\bottomrule", r"\end{tabular}", ""),
        ]
    )


def _measurement(text: str) -> str:
    return re.sub(r"\b([a-zA-Z])\\_([a-zA-Z0-9])\b", r"$\1_\2$", as_latex(text))
