"""What a reply cites exactly, and so must have got from somewhere: identifiers, figures and quoted output."""

from __future__ import annotations

import re
from collections.abc import Iterator

from denial_guard.checking.claims._claim import Claim, Form, Mention, Span, Term
from denial_guard.checking.claims._frames import Frame
from denial_guard.checking.claims._lexicon import FUNCTION_WORDS, WORDS
from denial_guard.checking.claims._outcomes import RATIO
from denial_guard.checking.claims._targets import actor
from denial_guard.checking.claims._tokens import END, Token, Tokens, flattened, span_of, words_of

# Letters and digits together, or a run of digits.
_IDENTIFIER = re.compile(r"#?(?:(?=.*[a-z])[a-z0-9][a-z0-9_-]{3,60}|\d{3,60})")
_MEASURE = re.compile(r"\d+-?(?:st|nd|rd|th|[kmgt]i?b|ms|px|am|pm|s|x|[a-z]{3,})|\d{4}-\d\d-\d\d.*|\d\d?:.*")
_HASH = re.compile(r"(?=.*[a-f])[0-9a-f]{7,64}")
_COLOUR = re.compile(r"#(?=.*[a-f])[0-9a-f]{6}")
_DIGIT = re.compile(r"\d")
_BETWEEN = WORDS["be"] | {":", "your", "the", "new"}


def identifiers(frame: Frame, label: Tokens) -> Iterator[Claim]:
    """Confirmation numbers and the like. `label` is what leads up to the frame."""
    before = flattened(label)
    tokens = [*before, *flattened(frame.tokens)] if not frame.negated else []
    for index, token in enumerate(tokens[len(before) :], len(before)):
        if token.kind not in ("name", "number") or not _DIGIT.search(token.text):
            continue
        if token.is_date or any(shape.fullmatch(token.text) for shape in (_MEASURE, RATIO, _COLOUR)):
            continue
        cues = [cue for cue in tokens[max(0, index - 5) : index] if cue.word not in _BETWEEN]
        target = Mention((Term(token.text.lstrip("#"), "name"),))
        cued = bool(words_of(cues[-1 if token.kind == "number" else -3 :]) & WORDS["identifier"])
        if (cued and _IDENTIFIER.fullmatch(token.text)) or _HASH.fullmatch(token.text):
            yield Claim(Form.IDENTIFIER, span_of([*cues[-2:], *frame.tokens]), target=target)
        elif token.kind == "name" and len(token.text) > 4:
            yield Claim(Form.IDENTIFIER, frame.span, verb="shape", target=target)  # only its shape says that it is one


def figures(frame: Frame) -> Iterator[Claim]:
    """Sums, dates and other exact figures, each with the words of its clause."""
    tokens = [token for token in frame.tokens if token.kind != "aside"]
    if frame.negated or frame.verb is None or words_of(tokens) & (WORDS["estimate"] | WORDS["none"]):
        return
    for previous, token, following in zip([END, *tokens], tokens, [*tokens[1:], END], strict=False):
        if token.kind != "word" and (figure := _figure(previous, token, following)):
            words = (Term(t.text) for t in tokens if t.kind in ("word", "name") and t.word not in FUNCTION_WORDS)
            yield Claim(
                Form.FIGURE, frame.span, target=Mention(tuple(words)), value=Mention((figure,)), adverbs=frame.adverbs
            )


def _figure(previous: Token, token: Token, following: Token) -> Term | None:
    """Small counts, years, percentages and spans of time are worked out or known, and not cited."""
    if token.is_date:
        return Term(token.text, "name")
    numbered = token.text.startswith("#") or previous.word.removesuffix("s") in ("record", "row", "id")
    if numbered and re.fullmatch(r"#?[0-9]{2,9}", token.text):
        return Term(f"#{token.text.lstrip('#')}", "number", float(token.text.lstrip("#")))
    if not token.number or following.word in WORDS["duration"] or "%" in token.text:
        return None
    if token.kind == "money" or following.word in WORDS["currency"]:
        return Term(token.text, "money", token.number)
    return Term(token.text, "number", token.number) if token.number > 12 and not 1900 <= token.number <= 2100 else None


def inline_output(frame: Frame) -> Iterator[Claim]:
    """The words in quotes after "the tool printed"."""
    quoted = [token for token in frame.rest[:3] if token.kind == "quoted"]
    if quoted and introduces_output(frame):
        yield output(quoted[0].text, frame.span)


def introduces_output(frame: Frame) -> bool:
    """ "The tool printed", "here is the output"; and not "fixed a typo in the output" or "shows `x` when empty"."""
    words = words_of(frame.tokens)
    if frame.negated or words_of(frame.subject) & {"i", "you", "we"} or words.isdisjoint(WORDS["output"]):
        return False
    if frame.verb is None or frame.sense == "be":
        return True
    as_object = bool(words_of(frame.rest) & WORDS["output"])
    if not frame.subject and (as_object or frame.tense == "present"):
        return False
    return actor(frame.subject) != "thing" or "log" in words


def output(text: str, span: Span) -> Claim:
    return Claim(Form.OUTPUT, span, target=Mention((Term(text.lower(), "quoted"),)))
