"""For MkDocs: the manual takes in the pages beside `docs/` that it links to, and shows formulas without a network."""

import re
from html import unescape
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
OUTSIDE = ["CHANGELOG.md", "report.md", "appendix.md", "figures/*.png", "figures/*.csv"]


def on_files(files, config):
    for path in (path for pattern in OUTSIDE for path in ROOT.glob(pattern)):
        files.append(File.generated(config, path.relative_to(ROOT).as_posix(), abs_src_path=str(path)))
    return files


def on_page_markdown(markdown, **_):
    flat = re.sub(r"\]\((\.\./|docs/)", "](", markdown)
    return re.sub(r"^```math\n(.*?)^```", r"$$\n\1$$", flat, flags=re.DOTALL | re.MULTILINE)


def on_page_content(html, **_):
    """Browsers render MathML themselves."""

    def mathml(match):
        return convert(unescape(match[2]), display="block" if match[1] == "div" else "inline")

    return re.sub(r'<(div|span) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', mathml, html, flags=re.DOTALL)
