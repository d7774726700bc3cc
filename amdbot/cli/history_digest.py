"""The digest in the terminal."""

from rich.console import Console
from rich.text import Text

from amdbot.monitor.digest.message import Paragraph, Span

_STYLES = {"plain": "", "bold": "bold", "heading": "bold underline", "code": "cyan"}


def show_digest(message: list[Paragraph]) -> None:
    console = Console(soft_wrap=True)
    for paragraph in message:
        is_heading = paragraph[0][0].style == "heading"
        if is_heading and paragraph is not message[0]:
            console.print()
        for number, line in enumerate(paragraph):
            lead = "" if is_heading else "  " if number else "- "
            console.print(Text.assemble(lead, *(_text(span, console.is_terminal) for span in line)))


def _text(span: Span, has_links: bool) -> Text:
    """In a file or a mail, a link is written out."""
    if span.url and not has_links:
        return Text(f"{span.text} <{span.url}>")
    return Text(span.text, f"{_STYLES[span.style]} link {span.url}" if span.url else _STYLES[span.style])
