"""A journal's fonts and column width."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from theorycheck.errors import InputError

PAPER_STYLE = Path(__file__).with_name("paper.mplstyle")
# Kept out of the paper style, so that a journal's style starts from matplotlib's usual fonts, as its author expects.
OWN_FONTS = {"font.family": ["STIXGeneral"], "mathtext.fontset": "stix"}
FORMATS = ("png", "pdf", "svg")
DEFAULT_WIDTH = "170mm"
PER_INCH = {"mm": 25.4, "cm": 2.54, "in": 1.0, "pt": 72.27}  # TeX's point, as \the\columnwidth prints it
NARROWEST, WIDEST = 1.5, 40.0  # inches


@dataclass(frozen=True)
class Style:
    parameters: dict[Any, Any]
    width: float  # inches
    formats: tuple[str, ...]


def make_style(path: str | Path | None = None, width: str = DEFAULT_WIDTH, format: str = "pdf") -> Style:
    """The report shows PNGs, so they are made beside any other `format`."""
    import matplotlib as mpl

    if format not in FORMATS:
        raise InputError(f"format is {format!r}, but must be one of {', '.join(FORMATS)}")
    own = OWN_FONTS if path is None else _read_style(Path(path))
    parameters = {**mpl.rcParamsDefault, **_read_style(PAPER_STYLE), **own}
    del parameters["backend"]
    if parameters["text.usetex"]:
        raise InputError(f"{path}: text.usetex is not supported, since TeX does not embed TrueType fonts")
    _require_font(parameters, path)
    if "mathtext.fontset" not in own:
        parameters |= _mathematics_in(parameters["font.family"][0])
    # A tight box would change the width, and journals refuse Type 3 fonts.
    parameters |= {"savefig.bbox": None, "pdf.fonttype": 42, "pdf.use14corefonts": False, "svg.hashsalt": "theorycheck"}
    return Style(parameters, _inches(width), tuple(dict.fromkeys(["png", format])))


def _read_style(path: Path) -> dict[Any, Any]:
    import matplotlib as mpl

    try:
        return dict(mpl.rc_params_from_file(path, fail_on_error=True, use_default_template=False))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error


def _require_font(parameters: dict[Any, Any], path: str | Path | None) -> None:
    """matplotlib would fall back on another font, and the figures would silently not be the journal's."""
    import matplotlib as mpl
    from matplotlib.font_manager import FontProperties, findfont

    family = parameters["font.family"][0]
    with mpl.rc_context(parameters):
        try:
            findfont(FontProperties(family=[family]), fallback_to_default=False)
        except ValueError:
            names = parameters.get(f"font.{family}", [family])
            raise InputError(f"{path}: the font {', '.join(names)} is not installed") from None


def _mathematics_in(family: str) -> dict[str, str]:
    name = family.replace("-", r"\-")  # in a font pattern, a bare hyphen starts the size
    shapes = {"rm": "", "sf": "", "it": ":italic", "cal": ":italic", "bf": ":bold", "bfit": ":italic:bold"}
    return {"mathtext.fontset": "custom", **{f"mathtext.{key}": name + shape for key, shape in shapes.items()}}


def _inches(width: str) -> float:
    match = re.fullmatch(r"\s*(\d*\.?\d+)\s*(mm|cm|in|pt)\s*", str(width))
    if not match:
        raise InputError(f"width is {width!r}, but must be a number with a unit: mm, cm, in or pt, as in 84mm")
    inches = float(match[1]) / PER_INCH[match[2]]
    if not NARROWEST <= inches <= WIDEST:
        raise InputError(f"width is {width!r}, but must be between {NARROWEST:g}in and {WIDEST:g}in")
    return inches
