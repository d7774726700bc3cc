"""Prints text on a console. Everything goes as `Text`, so Rich never reads a log's words as markup."""

from rich.console import Console
from rich.style import Style
from rich.table import Table
from rich.text import Text

from amdbot.render.text import one_line, pieces, web_address

_LABEL_WIDTH = 10
_MAX_TEXT = 2000
_PIPE_WIDTH = 240


def plain(text: str, style: str = "") -> Text:
    return Text(one_line(text, _MAX_TEXT), style)


def linked(text: Text, url: str | None) -> Text:
    if address := web_address(url):
        text.stylize(Style(link=address))
    return text


class Screen:
    """On a terminal, text wraps under its label. In a pipe nothing wraps, so each fact is one line."""

    def __init__(self, console: Console) -> None:
        self.console = console

    def prose(self, sentence: str, style: str = "", limit: int = _MAX_TEXT) -> Text:
        text = Text(style=style)
        coloured = self.console.color_system and not self.console.no_color
        for part, is_code in pieces(sentence, limit):
            text.append(f"`{part}`" if is_code and not coloured else part, "cyan" if is_code else None)
        return text

    def line(self, text: Text) -> None:
        self.console.print(text, soft_wrap=not self.console.is_terminal)

    def cropped(self, text: Text, indent: int = 0) -> None:
        """One line, which ends in an ellipsis where the terminal does."""
        line = Text.assemble(" " * indent, text)
        line.truncate(self.console.width if self.console.is_terminal else _PIPE_WIDTH, overflow="ellipsis")
        self.console.print(line, soft_wrap=True)

    def heading(self, text: Text) -> None:
        self.console.print()
        self.line(text)

    def field(self, label: str, text: Text, indent: int = 0) -> None:
        self.hanging(_margin(label, indent), text)

    def hanging(self, margin: Text, text: Text) -> None:
        if not self.console.is_terminal:
            self.line(Text.assemble(margin, text))
            return
        grid = Table.grid()
        grid.add_column(width=margin.cell_len, no_wrap=True)
        grid.add_column(overflow="fold")
        grid.add_row(margin, text)
        self.console.print(grid)

    def verbatim(self, label: str, text: str, indent: int = 0, style: str = "") -> None:
        """A command or an address, which a line break would spoil for copying."""
        self.console.print(Text.assemble(_margin(label, indent), plain(text, style)), soft_wrap=True)

    def address(self, label: str, url: str | None, indent: int = 0) -> None:
        if address := web_address(url):
            self.verbatim(label, address, indent, "dim")


def _margin(label: str, indent: int) -> Text:
    return Text(" " * indent + f"{label} ".ljust(_LABEL_WIDTH), "dim" if indent else "bold")
