"""Words, numbers and formulas as Markdown."""

import re
from math import floor, log10

from theorycheck.stats.estimate import Estimate

# GitHub reads a formula as Markdown first, which drops a backslash before punctuation and takes * for emphasis.
PLAIN_TEX = {
    r"\|": r"\Vert ", r"\{": r"\lbrace ", r"\}": r"\rbrace ", r"\,": r"\thinspace ", r"\;": r"\thinspace ",
    r"\!": "", r"\_": r"\underline{\enspace}", "*": r"\ast ", "|": r"\vert ", "<": r"\lt ", ">": r"\gt ",
}  # fmt: skip
CODE_OR_FORMULA = re.compile(
    r"\\.|(?P<fence>`+).+?(?P=fence)|^\$\$\n(?P<block>(?s:.+?))\n\$\$$|\$(?P<inline>[^$]+)\$", re.MULTILINE
)


def as_text(text: str) -> str:
    """A user's text on one line, with nothing in it that Markdown, HTML or TeX would act on."""
    escaped = re.sub(r"[\\`*_\[\]<>|$&#~!]|^[-+=]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", escaped)


def with_symbols(text: str) -> str:
    """Our own Markdown, with subscripts and exponents set as such. What is quoted as code stays as it is."""

    def set_as_such(found: re.Match[str]) -> str:
        if found["fence"]:
            return found[0]
        return f"<sup>{found[0][1:]}</sup>" if found[0][0] == "^" else f"{found[0][0]}<sub>{found[0][-1]}</sub>"

    return re.sub(
        r"(?P<fence>(?<!\\)`+).+?(?P=fence)|\b[a-zA-Z]\\?_[A-Z](?![a-zA-Z])|[α-ω]\d|\^−?[\d.]*\d", set_as_such, text
    )


def as_plain(text: str) -> str:
    """A line of measurements, which may hold a user's text. Brackets around numbers are no link, and stay."""
    return with_symbols(re.sub(r"\\\[([^\\\[\]]*)\\\](?![(:])", r"[\1]", as_text(text)))


def label_as_text(label: str) -> str:
    """Text with formulas between dollar signs, as in a figure."""
    parts = re.split(r"(?<!\\)\$", label)
    return "".join(
        f"${part}$" if index % 2 else as_text(f"({part})".replace(r"\$", "$"))[1:-1] for index, part in enumerate(parts)
    )


def for_github(markdown: str) -> str:
    """With displayed formulas in fences, and the others free of what Markdown would act on."""

    def mended(found: re.Match[str]) -> str:
        if found["block"]:
            return f"```math\n{found['block']}\n```"
        if not found["inline"]:
            return found[0]
        tex = " ".join(found["inline"].split())
        for risky, plain in PLAIN_TEX.items():
            tex = tex.replace(risky, plain)
        tex = re.sub(r"(?<![^\W_])_|_(?![^\W_])", " _ ", tex)  # only inside a word is it no emphasis
        return f"${' '.join(tex.split())}$"

    return CODE_OR_FORMULA.sub(mended, markdown)


def rough(number: float | Estimate | None) -> str:
    """Two significant digits, or those that its error leaves meaningful."""
    if number is None:
        return ""
    if isinstance(number, Estimate):
        if not 1e-5 < number.stderr < 1e4:
            return rough(number.value)
        decimals = max(0, -floor(log10(number.stderr)))
        return f"{number.value:z,.{decimals}f}\u00a0±\u00a0{number.stderr:.{decimals}f}".replace("-", "−")
    if not number < float("inf"):
        return "∞"
    if 1e-4 <= number < 1e5 or not number:
        return f"{float(f'{number:.2g}'):,g}"
    mantissa, exponent = f"{number:.1e}".split("e")
    return f"{mantissa} × 10^{int(exponent)}".replace("-", "−")
