"""The reviewer that users hold: a model, and when and how it is asked."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, Literal

from denial_guard.checking.review._answer import SCHEMA
from denial_guard.integrations._llm._transport import Transport
from denial_guard.model._errors import UsageError, UsageTypeError
from denial_guard.model._review import Answer

_RETRIES = 2
_LEAST_BUDGET = 2_000


class Reviewer:
    """Has a language model judge each reply against the evidence. Code verifies every quote and line that it cites.

    The model sees the user's messages, the calls with their results, and the changed rows and files.

    Args:
        model: A model's name at `base_url`; a LangChain chat model; a Pydantic AI model; a function, sync or async,
            from the prompt's text to the answer's; or a command, as a list, that reads the prompt on standard input.
        base_url: An OpenAI-compatible endpoint. Without it, OPENAI_BASE_URL is used, along with OPENAI_API_KEY.
        api_key: Sent as a bearer token.
        options: More fields for the request's body, such as `{"temperature": 0}`.
        timeout: Seconds to wait for the whole answer, retries included, after which the report has a gap.
        when: "always", or "changed" for only the turns that changed something or have a suspected finding.
        sample: The share of those replies to review, chosen at random.
        background: Do not make the check wait. Findings then reach the observers and the ledger, and never raise.
        max_queue: How many background reviews may be unfinished. Past that a reply gets a gap.
        concurrency: How many background reviews run at once.
        budget: The most characters of evidence in a prompt, and the most of the reply.
    """

    def __init__(
        self,
        model: Any,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        options: Mapping[str, Any] | None = None,
        timeout: float = 60.0,
        when: Literal["always", "changed"] = "always",
        sample: float = 1.0,
        background: bool = False,
        max_queue: int = 100,
        concurrency: int = 4,
        budget: int = 16_000,
    ) -> None:
        if when not in ("always", "changed"):
            raise UsageError(f"when must be 'always' or 'changed', not {when!r}.")
        if isinstance(sample, bool) or not isinstance(sample, int | float) or not 0 <= sample <= 1:
            raise UsageError(f"sample must be a share from 0 to 1, such as 0.1, not {sample!r}.")
        if not isinstance(background, bool):
            raise UsageTypeError(f"background must be True or False, not {background!r}.")
        self.when, self.sample, self.background = when, float(sample), background
        self.max_queue = _at_least(1, "max_queue", max_queue)
        self.concurrency = _at_least(1, "concurrency", concurrency)
        self.budget = _at_least(_LEAST_BUDGET, "budget", budget)
        if isinstance(model, str) and base_url is None:  # the environment's key goes only to the environment's host
            base_url, api_key = os.environ.get("OPENAI_BASE_URL"), api_key or os.environ.get("OPENAI_API_KEY")
        self._transport = Transport(
            model, base_url=base_url, api_key=api_key, options=options, timeout=timeout, retries=_RETRIES, schema=SCHEMA
        )
        self.name = self._transport.model.name

    def ask(self, prompt: str) -> Answer:
        return self._transport.ask(prompt)

    async def aask(self, prompt: str) -> Answer:
        return await self._transport.aask(prompt)

    def __repr__(self) -> str:
        return f"Reviewer({self._transport.model!r})"


def _at_least(least: int, name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise UsageError(f"{name} must be a whole number of at least {least:,}, not {value!r}.")
    return value
