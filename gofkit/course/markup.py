"""Markdown and TeX as HTML that needs no script and no network. HTML in the source stays text."""

import html
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

import mistune
from latex2mathml.converter import convert_to_element
from markupsafe import Markup

MAX_CHARACTERS = 20_000  # of one cell; some malformed Markdown takes a time that grows as their square
MATH_ATTRIBUTES = {"display", "mathvariant", "stretchy", "fence", "form", "accent", "linethickness", "width"}


class Renderer(mistune.HTMLRenderer):
    def __init__(self, pictures: dict[str, str]) -> None:
        super().__init__(escape=True)
        self.pictures = pictures

    def heading(self, text: str, level: int, **attributes: Any) -> str:
        """Not as a heading, or an answer could pass for the start of the next student's."""
        return f"<p><strong>{text}</strong></p>"

    def image(self, text: str, url: str, title: str | None = None) -> str:
        if picture := self.pictures.get(unquote(url)):
            return f'<img src="{html.escape(picture)}" alt="a picture in the answer">'
        return f"[a picture that is not shown: {html.escape(url[:100])}]"

    def inline_math(self, text: str) -> str:
        return _mathml(text, "inline")

    def block_math(self, text: str) -> str:
        return _mathml(text, "block")


def _mathml(tex: str, display: str) -> str:
    """The converter's own serialiser would let the HTML in a \\text{} through."""
    try:
        formula = convert_to_element(tex, display=display)
        for element in formula.iter():
            element.text = html.unescape(element.text or "")
            element.attrib = {name: value for name, value in element.items() if name in MATH_ATTRIBUTES}
        return ElementTree.tostring(formula, encoding="unicode", short_empty_elements=False)
    except Exception:  # it has no common class for its errors
        return f"<code>{html.escape(tex)}</code>"


def render(source: str, kind: str = "markdown", pictures: dict[str, str] | None = None) -> Markup:
    if len(source) > MAX_CHARACTERS:
        source = source[:MAX_CHARACTERS] + "\n\n[Cut short here. The rest is in the notebook.]"
    if kind != "markdown":
        return Markup("<pre>{}</pre>").format(source)
    markdown = mistune.create_markdown(renderer=Renderer(pictures or {}), plugins=["math", "table"])
    return Markup(markdown(source))
