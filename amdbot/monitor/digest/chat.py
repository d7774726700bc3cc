"""Posts a digest to Slack as Block Kit, and to a Teams workflow as an Adaptive Card."""

import html
import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic import SecretStr

from amdbot.config import Settings
from amdbot.errors import AmdbotError
from amdbot.history.notes import About
from amdbot.history.queries.digest import Digest
from amdbot.monitor.digest.message import Line, Paragraph, Span, paragraphs
from amdbot.providers.webhook import check_webhook, post_webhook

Json = dict[str, Any]

SLACK_BLOCKS = 50
SLACK_SECTION = 3000
SLACK_CHARACTERS = 12_000
"""Slack documents no total, but has been seen to refuse about 13,000."""
TEAMS_BYTES = 20_000
"""Its limit is 28 KB after it has wrapped the card, which has been seen to add a fifth."""
_LIVE = re.compile(r"@(?=channel|here|everyone)|:(?=//)|\bwww(?=\.)|\{(?=\{)|<(?=/?at>)", re.IGNORECASE)


class Chat(NamedTuple):
    name: str
    variable: str
    address: SecretStr
    payload: Callable[[list[Paragraph]], Json | None]
    """None if the message is too large."""


def chats(settings: Settings) -> list[Chat]:
    """Those whose webhook is set."""
    known = [
        ("Slack", "AMDBOT_SLACK_WEBHOOK", settings.slack_webhook, _for_slack),
        ("Teams", "AMDBOT_TEAMS_WEBHOOK", settings.teams_webhook, _for_teams),
    ]
    found = [Chat(name, variable, address, payload) for name, variable, address, payload in known if address]
    if not found:
        raise AmdbotError(
            "--digest --post needs a webhook's address in AMDBOT_SLACK_WEBHOOK or AMDBOT_TEAMS_WEBHOOK"
        )
    for chat in found:
        check_webhook(chat.address, chat.variable)
    return found


def post_digest(chat: Chat, digest: Digest, about: About, most: int) -> None:
    """With as many entries of each section as fit."""
    payloads = (
        chat.payload(paragraphs(digest, about, shown)) for shown in range(min(most, SLACK_BLOCKS), -1, -1)
    )
    post_webhook(chat.address, chat.variable, next(filter(None, payloads)))


def _for_slack(message: list[Paragraph]) -> Json | None:
    texts = [text for paragraph in message for text in _sections(list(map(_mrkdwn_line, paragraph)))]
    if (
        len(texts) > SLACK_BLOCKS
        or sum(map(len, texts)) > SLACK_CHARACTERS
        or max(map(len, texts)) > SLACK_SECTION
    ):
        return None
    return {
        "text": _mrkdwn(message[0][0][0]._replace(style="plain")),
        # `verbatim` keeps Slack from making links and mentions of plain text.
        "blocks": [
            {"type": "section", "text": {"type": "mrkdwn", "text": t, "verbatim": True}} for t in texts
        ],
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _sections(lines: list[str]) -> list[str]:
    whole = "\n".join(lines)
    return [whole] if len(whole) <= SLACK_SECTION else lines


def _mrkdwn_line(line: Line) -> str:
    return "".join(map(_mrkdwn, line))


def _mrkdwn(span: Span) -> str:
    text = html.escape(_inert(span), quote=False).replace("`", "'")
    if span.url:
        return f"<{html.escape(span.url, quote=False)}|{text}>"
    mark = {"plain": "", "bold": "*", "heading": "*", "code": "`"}[span.style]
    # A mark works only right beside its word.
    return text.replace(text.strip(), f"{mark}{text.strip()}{mark}", 1) if text.strip() else text


def _for_teams(message: list[Paragraph]) -> Json | None:
    # Markdown is not read in a `TextRun`, as it would be in a `TextBlock`.
    body = [
        {
            "type": "RichTextBlock",
            "spacing": "None" if number else "Medium",
            "inlines": [_text_run(s) for s in line if s.text],
        }
        for paragraph in message
        for number, line in enumerate(paragraph)
    ]
    card = {
        "type": "AdaptiveCard",
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "version": "1.4",
    }
    content = card | {"msteams": {"width": "Full"}, "body": body}
    attachment = {
        "contentType": "application/vnd.microsoft.card.adaptive",
        "contentUrl": None,
        "content": content,
    }
    payload = {"type": "message", "attachments": [attachment]}
    return payload if len(json.dumps(payload, separators=(",", ":"))) <= TEAMS_BYTES else None


def _text_run(span: Span) -> Json:
    styles: dict[str, Json] = {
        "plain": {},
        "bold": {"weight": "Bolder"},
        "heading": {"weight": "Bolder", "size": "Medium"},
        "code": {"fontType": "Monospace"},
    }
    link = {"selectAction": {"type": "Action.OpenUrl", "url": span.url}} if span.url else {}
    return {"type": "TextRun", "text": _inert(span)} | styles[span.style] | link


def _inert(span: Span) -> str:
    """A zero-width space breaks what a client might make a mention, a link or a date of by itself."""
    return _LIVE.sub("\\g<0>\u200b", span.text)
