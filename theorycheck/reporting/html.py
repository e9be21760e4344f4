"""The report as one file that needs no network: images are embedded, and browsers render MathML themselves."""

from base64 import b64encode
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from jinja2 import Environment
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from theorycheck.reporting.markdown import TEMPLATES

MEDIA_TYPES = {"png": "image/png", "csv": "text/csv"}


def report_html(markdown: str, files: Mapping[str, bytes]) -> str:
    """`files` holds whatever the Markdown links to, by its relative path."""
    parser = MarkdownIt().enable("table").use(anchors_plugin).use(dollarmath_plugin, renderer=_mathml)
    tokens = parser.parse(markdown)
    for token in (child for block in tokens for child in block.children or []):
        for attribute in ("src", "href"):
            if (name := unquote(str(token.attrGet(attribute)))) in files:
                media_type = MEDIA_TYPES[name.rpartition(".")[2]]
                token.attrSet(attribute, f"data:{media_type};base64,{b64encode(files[name]).decode()}")
                if attribute == "href":
                    token.attrSet("download", name.rpartition("/")[2])
    return page("theorycheck report", parser.renderer.render(tokens, parser.options, {}))


def page(title: str, body: str) -> str:
    """`body` is HTML already."""
    return Environment(loader=TEMPLATES, autoescape=True).get_template("page.html.jinja").render(title=title, body=body)


def _mathml(tex: str, options: dict[str, Any]) -> str:
    return convert(tex, display="block" if options["display_mode"] else "inline")
