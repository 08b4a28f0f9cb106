"""A reviewer from the text of flags or settings."""

from __future__ import annotations

import os
import shlex
from typing import TYPE_CHECKING, Any

from denial_guard.model._errors import UsageError

if TYPE_CHECKING:
    from denial_guard.integrations._llm._reviewer import Reviewer

#: A flag would show the key in the shell's history and in the list of processes.
KEY_VARIABLE = "DENIAL_GUARD_API_KEY"


def reviewer_from(model: str | None, base_url: str | None, command: str | None, **settings: Any) -> Reviewer | None:
    """None if no reviewer was asked for."""
    if command and (model or base_url):
        raise UsageError("Give the reviewer either as a command, or as a model's name and URL, not both.")
    if base_url and not model:
        raise UsageError("The reviewer has a URL and no model. Give the model's name too.")
    if not (model or command):
        return None
    from denial_guard.integrations._llm._reviewer import Reviewer

    if command:
        return Reviewer(_words(command), **settings)
    if not (base_url or os.environ.get("OPENAI_BASE_URL")):
        raise UsageError("The reviewer has a model and no URL. Give one, such as http://localhost:11434/v1.")
    return Reviewer(model, base_url=base_url or None, api_key=os.environ.get(KEY_VARIABLE), **settings)


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise UsageError(f"The reviewer's command cannot be read: {str(error).lower()}.") from None
