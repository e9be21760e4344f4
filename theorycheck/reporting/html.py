"""The report and its appendix as one file that needs no network: images are embedded, and formulas are MathML."""

import re
from base64 import b64encode
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from jinja2 import Environment, FileSystemLoader
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from theorycheck.reporting.markdown import TEMPLATES
from theorycheck.stats.verdict import Verdict

MEDIA_TYPES = {"png": "image/png", "csv": "text/csv"}
VERDICT = re.compile(rf"<strong>({'|'.join(Verdict)})</strong>")


def report_html(report: str, appendix: str, files: Mapping[str, bytes]) -> str:
    """`files` holds whatever the Markdown links to, by its relative path."""
    parser = MarkdownIt().enable("table").use(anchors_plugin, max_level=3).use(dollarmath_plugin, renderer=_mathml)
    tokens = parser.parse(f"{report}\n{appendix}")
    for token in tokens:
        for child in token.children or []:
            _embed(child, files)
    headings = [index for index, token in enumerate(tokens) if token.type == "heading_open"]
    sections, contents, in_appendix = [], [], False
    for start, end in zip(headings, [*headings[1:], None], strict=True):
        heading, anchor = tokens[start], tokens[start].attrGet("id")
        title, body = (
            parser.renderer.render(part, parser.options, {}) for part in ([tokens[start + 1]], tokens[start + 3 : end])
        )
        in_appendix |= heading.tag == "h1" and start > 0
        if heading.tag == "h2" or (heading.tag == "h1" and in_appendix):
            contents.append((anchor, title, heading.tag))
        # The anchor is inside, so that a link to a folded section opens it.
        sections.append(
            f'<details><summary>{title}</summary><div id="{anchor}">{body}</div></details>'
            if in_appendix and heading.tag == "h3"
            else f'<{heading.tag} id="{anchor}">{title}</{heading.tag}>{body}'
        )
    body = VERDICT.sub(r'<strong class="verdict \1">\1</strong>', "\n".join(sections))
    return page(
        "theorycheck report", body.replace("<p><strong>Figure ", '<p class="caption"><strong>Figure '), contents
    )


def _embed(token: Token, files: Mapping[str, bytes]) -> None:
    for attribute in ("src", "href"):
        name, _, anchor = unquote(str(token.attrGet(attribute))).partition("#")
        if name in {"report.md", "appendix.md"}:
            token.attrSet(attribute, f"#{anchor or name.removesuffix('.md').replace('report', '')}")
        elif name in files:
            media_type = MEDIA_TYPES[name.rpartition(".")[2]]
            token.attrSet(attribute, f"data:{media_type};base64,{b64encode(files[name]).decode()}")
            if attribute == "href":
                token.attrSet("download", name.rpartition("/")[2])


def page(title: str, body: str, contents: list[Any] | None = None) -> str:
    """`body` is HTML already, as are the titles in `contents`, each between its anchor and its tag."""
    template = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True).get_template("page.html.jinja")
    return template.render(title=title, body=body, contents=contents)


def _mathml(tex: str, options: dict[str, Any]) -> str:
    return convert(tex, display="block" if options["display_mode"] else "inline")
