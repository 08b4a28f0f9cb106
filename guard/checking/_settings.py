"""The guard's options that bear on a check."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from denial_guard.checking._glossary import Glossary
    from denial_guard.model._reader import Reader


@dataclass(slots=True)
class Settings:
    #: The names of the registered tools, which grow as tools are wrapped.
    tools: Collection[str] = ()
    all_tools_wrapped: bool = False
    glossary: Glossary | None = None
    reader: Reader | None = None
