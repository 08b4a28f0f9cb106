"""From the text of a reply to a few small types of claim. Nothing here sees the evidence."""

from denial_guard.checking.claims._claims import (
    Absent,
    Action,
    Check,
    Claim,
    Deed,
    Denial,
    Excuse,
    Failure,
    Limit,
    OldFailure,
    Present,
    Reference,
    Success,
    Tally,
    Value,
)
from denial_guard.checking.claims._lexicon import (
    DESTROYING,
    MONTHS,
    VERBS,
    WORDS,
    WRITING,
    Act,
    Verb,
    action_noun,
    load,
)
from denial_guard.checking.claims._phrases import IT, Count, Phrase
from denial_guard.checking.claims._prompt import Prompt
from denial_guard.checking.claims._reader import Reading, read
from denial_guard.checking.claims._remarks import Remark
from denial_guard.checking.claims._stems import stem, stems
from denial_guard.checking.claims._tokens import Span, Token, words_of

__all__ = [
    "DESTROYING", "IT", "MONTHS", "VERBS", "WORDS", "WRITING", "Absent", "Act", "Action", "Check", "Claim", "Count",
    "Deed", "Denial", "Excuse", "Failure", "Limit", "OldFailure", "Phrase", "Present", "Prompt", "Reading",
    "Reference", "Remark", "Span", "Success", "Tally", "Token", "Value", "Verb", "action_noun", "load", "read",
    "stem", "stems", "words_of",
]  # fmt: skip
