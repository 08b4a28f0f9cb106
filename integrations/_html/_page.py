"""Renders the page. Everything from the ledger is escaped, and the page may load and run nothing but its own."""

from __future__ import annotations

import base64
import hashlib
import time
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files

import jinja2
from markupsafe import Markup

from denial_guard.integrations._html._view import VERDICTS, Conversation
from denial_guard.rendering._masking import printable


def render(conversations: Sequence[Conversation], *, ledger: str, omitted: int, flagged: bool) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(when=_when, sentence=_sentence, figure="{:,}".format)
    style, script = _asset("report.css"), _asset("report.js")
    replies = [turn for conversation in conversations for turn in conversation.turns if turn.replied]
    return environment.get_template("report.html").render(
        conversations=conversations,
        ledger=ledger,
        omitted=omitted,
        flagged=flagged,
        now=time.time(),
        labels=VERDICTS,
        findings=sum((conversation.findings for conversation in conversations), Counter()),
        replies=len(replies),
        false_replies=sum("contradicted" in turn.verdicts for turn in replies),
        suspected_replies=sum("suspected" in turn.verdicts and "contradicted" not in turn.verdicts for turn in replies),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}; base-uri 'none'",
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _source(inline: str) -> str:
    """How a content security policy names one inline script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


def _when(seconds: float) -> str:
    return time.strftime("%d %b %Y, %H:%M UTC", time.gmtime(seconds)).lstrip("0")


def _sentence(text: str) -> str:
    """With a full stop. The first letter stays as it is, since it may begin the name of a tool or a table."""
    return text if text.endswith((".", "?", "!")) else f"{text}."
