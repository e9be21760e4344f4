"""A journal's fonts and column width."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import matplotlib as mpl
lazy from matplotlib.font_manager import FontProperties, findfont

from theorycheck.errors import InputError

PAPER_STYLE = Path(__file__).parents[1] / "paper.mplstyle"  # matplotlib finds it as "theorycheck.paper"
FORMATS = ("png", "pdf", "svg", "tex")
DEFAULT_WIDTH = "170mm"
PER_INCH = {"mm": 25.4, "cm": 2.54, "in": 1.0, "pt": 72.27}  # TeX's point, as \the\columnwidth prints it
NARROWEST, WIDEST = 1.0, 40.0  # inches


@dataclass(frozen=True, kw_only=True)
class Style:
    parameters: dict[Any, Any]
    width: float  # inches
    formats: tuple[str, ...]  # of the images
    height: float | None = None
    with_tex: bool = False


def make_style(
    path: str | Path | None = None, width: str = DEFAULT_WIDTH, format: str = "pdf", height: str | None = None
) -> Style:
    """The report shows PNGs, so they are made beside any other `format`."""
    if format not in FORMATS:
        raise InputError(f"format is {format!r}, but must be one of {', '.join(FORMATS)}")
    paper = _read_style(PAPER_STYLE)
    # A journal's style starts from matplotlib's usual fonts, as its author expects.
    fonts = {key: paper.pop(key) for key in ("font.family", "mathtext.fontset")}
    own = fonts if path is None else _read_style(Path(path))
    parameters = {**mpl.rcParamsDefault, **paper, **own}
    del parameters["backend"]
    if parameters["text.usetex"]:
        raise InputError(f"{path}: text.usetex is not supported, since TeX does not embed TrueType fonts")
    _require_font(parameters, path)
    if "mathtext.fontset" not in own:
        parameters |= _mathematics_in(parameters["font.family"][0])
    # A tight box would change the width, and journals refuse Type 3 fonts.
    parameters |= {"savefig.bbox": None, "pdf.fonttype": 42, "pdf.use14corefonts": False, "svg.hashsalt": "theorycheck"}
    return Style(
        parameters=parameters,
        width=_inches("width", width),
        height=None if height is None else _inches("height", height),
        formats=tuple(dict.fromkeys(["png", "pdf" if format == "tex" else format])),
        with_tex=format == "tex",
    )


def _read_style(path: Path) -> dict[Any, Any]:
    try:
        return dict(mpl.rc_params_from_file(path, fail_on_error=True, use_default_template=False))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error


def _require_font(parameters: dict[Any, Any], path: str | Path | None) -> None:
    """matplotlib would fall back on another font, and the figures would silently not be the journal's."""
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


def _inches(name: str, length: str) -> float:
    match = re.fullmatch(r"\s*(\d*\.?\d+)\s*(mm|cm|in|pt)\s*", str(length))
    if not match:
        raise InputError(f"{name} is {length!r}, but must be a number with a unit: mm, cm, in or pt, as in 84mm")
    inches = float(match[1]) / PER_INCH[match[2]]
    if not NARROWEST <= inches <= WIDEST:
        raise InputError(f"{name} is {length!r}, but must be between {NARROWEST:g}in and {WIDEST:g}in")
    return inches
