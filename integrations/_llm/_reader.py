"""Asking a model what a reply claims, within a time limit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from denial_guard.checking.review._answer import NoAnswer
from denial_guard.integrations._llm._reader_answer import reading_of
from denial_guard.integrations._llm._reader_prompt import passages_of, question
from denial_guard.integrations._llm._transport import Transport
from denial_guard.model._reader import Reading


class ModelReader:
    """Has a language model restate a reply in plain English, which the rules judge beside the reply itself.

    The model sees the reply and the names of collections and tools. It never sees the evidence, and decides nothing.

    Args:
        model: A model's name at `base_url`, or any other model that a Reviewer takes.
        base_url: An OpenAI-compatible endpoint, such as "http://localhost:11434/v1". There is no default.
        api_key: Sent as a bearer token. It is never taken from the environment.
        options: More fields for the request's body, such as `{"temperature": 0}`.
        timeout: Seconds to wait for the whole answer, after which the report has a gap.
    """

    def __init__(
        self,
        model: Any,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        options: Mapping[str, Any] | None = None,
        timeout: float = 30.0,
    ) -> None:
        self._transport = Transport(
            model, base_url=base_url, api_key=api_key, options=options, timeout=timeout, retries=0
        )

    def read(self, reply: str, collections: Sequence[str], tools: Sequence[str]) -> Reading:
        passages = passages_of(reply)
        if not passages:
            return Reading(unread=((0, len(reply)),))
        answer = self._transport.ask(question(reply, passages, collections, tools))
        if answer.failure is not None:
            raise NoAnswer(answer.failure)
        return reading_of(answer.text, reply, passages, names=[*collections, *tools])

    def __repr__(self) -> str:
        return f"ModelReader({self._transport.model!r})"
