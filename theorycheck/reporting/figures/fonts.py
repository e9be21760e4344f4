"""Installed fonts for the characters that the style's own font lacks."""

import warnings
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.text import Text

PLACEHOLDERS = "Last Resort"  # matplotlib's font of boxes, which has every character


def add_fallback_fonts(artist: Artist) -> set[str]:
    """Returns the characters that no installed font has."""
    lacking: set[str] = set()
    for text in artist.findobj(Text):
        if text.get_text().isascii():
            continue
        own = font_manager.get_font(font_manager.findfont(text.get_fontproperties()))
        found = {char: _font_with(char) for char in text.get_text() if char > "~" and not own.get_char_index(ord(char))}
        lacking |= {char for char, family in found.items() if family is None}
        if families := sorted(set(filter(None, found.values()))):
            # Beside a formula, matplotlib sets all text in the first font.
            with_formula = "$" in text.get_text().replace(r"\$", "") and text.get_parse_math()
            own_families = text.get_fontfamily()
            text.set_fontfamily([*families, *own_families] if with_formula else [*own_families, *families])
    return lacking


@cache
def _font_with(char: str) -> str | None:
    fonts = (font for font in _installed() if PLACEHOLDERS not in font.name)
    return next((font.name for font in fonts if font_manager.get_font(font.fname).get_char_index(ord(char))), None)


@cache
def _installed() -> list[font_manager.FontEntry]:
    """With those that came after matplotlib made its list, which it never renews. Upright ones come first."""
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError, NotImplementedError):  # as matplotlib skips a font that it cannot read
            manager.addfont(path)
    return sorted(manager.ttflist, key=lambda font: (font.style != "normal", font.weight != 400, font.name, font.fname))


def warn_of(lacking: set[str]) -> None:
    if lacking:
        shown = "".join(sorted(lacking)[:20])
        warnings.warn(f"no installed font has the characters {shown}, so figures show boxes for them", stacklevel=1)
