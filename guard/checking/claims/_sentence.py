"""The claims of one sentence: each asserted clause goes to the rules for its kind of verb."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from denial_guard.checking.claims._claim import DESTROYING, IT, Act, Claim, Form, Mention, Term
from denial_guard.checking.claims._deeds import deeds
from denial_guard.checking.claims._excuses import excuses
from denial_guard.checking.claims._frames import BE, Frame, Mood
from denial_guard.checking.claims._lexicon import FUNCTION_WORDS, WORDS, action_noun
from denial_guard.checking.claims._literals import figures, identifiers, inline_output
from denial_guard.checking.claims._mentions import mentions
from denial_guard.checking.claims._outcomes import outcomes, tests
from denial_guard.checking.claims._restraint import absences, limits
from denial_guard.checking.claims._states import states
from denial_guard.checking.claims._tokens import flattened, span_of, words_of

_PARSED = (Form.ACTION, Form.VALUE, Form.ABSENT, Form.EMPTY, Form.FIGURE)
_STATIVE = ("be", "have", "remain", "vanish")
_SPARING = (Form.DENIAL, Form.PRESENT, Form.ILLUSION, Form.BLAME, Form.INABILITY)


def claims_of(frames: list[Frame], *, about_tests: bool) -> Iterator[Claim]:
    owning_up: list[Frame] = []
    destroys = False
    for previous, frame in zip([None, *frames], frames, strict=False):
        claims = list(_claims(frame, previous, about_tests))
        if not any(claim.form in (Form.ACTION, Form.DENIAL) for claim in claims):
            yield from _topics(frame)
        yield from claims
        if not any(c.form in _SPARING for c in claims) and not frame.negated and frame.mood is not Mood.IMPERATIVE:
            owning_up.append(frame)
            destroys = destroys or any(claim.act in DESTROYING or claim.form is Form.ABSENT for claim in claims)
            destroys = destroys or (frame.mood is not Mood.UNREAL and _names_destruction(frame))
    if destroys:
        yield _gist(owning_up)


def _claims(frame: Frame, previous: Frame | None, about_tests: bool) -> list[Claim]:
    if frame.mood is Mood.ONGOING:
        return list(excuses(frame))
    if frame.mood is not Mood.ASSERTED:  # "I may have deleted them" asserts nothing, but hides nothing either
        past = frame.tense in ("past", "perfect") and frame.mood is not Mood.IMPERATIVE
        told = deeds(frame) if past else ()
        return [replace(claim, form=Form.REMARK) for claim in told if claim.form is Form.ACTION]
    label = previous.tokens if previous and frame.link in (":", "|") else ()
    result = tests(frame) if about_tests else None
    claims = [*identifiers(frame, label), *([result] if result else [*_asserted(frame), *figures(frame)])]
    if _is_shaky(frame):
        claims = [replace(claim, shaky=claim.form in _PARSED) for claim in claims]
    if "seemingly" in words_of(frame.tokens):  # it only softens a report of failure, but hedges anything else
        hedged = [replace(claim, form=Form.REMARK) for claim in claims if claim.form is Form.ACTION]
        return hedged + [claim for claim in claims if claim.form is Form.INABILITY]
    if frame.conditional and frame.tense == "present":
        return [claim for claim in claims if claim.form in (Form.ILLUSION, Form.REMARK, Form.IDENTIFIER)]
    return claims


def _is_shaky(frame: Frame) -> bool:
    """It may be a command; or its subject runs on, or holds a pronoun after a noun, and so may hide a missed clause."""
    subject = [token.word for token in frame.subject if token.kind not in ("mark", "aside")]
    if frame.ambiguous and frame.sense in (Act.RUN, Act.READ, Act.DO):
        return True
    if frame.tense == "present" and any("–" in token.text for token in frame.rest):
        return True  # "it runs 22–25 June" is stored as two values
    late_pronoun = not WORDS["subject_pronoun"].isdisjoint(subject[1:]) and subject[0] not in WORDS["preposition"]
    return (late_pronoun and not frame.passive) or (len(subject) > 14 and "," not in words_of(frame.subject))


def _asserted(frame: Frame) -> Iterator[Claim]:
    yield from excuses(frame)
    yield from absences(frame)
    yield from inline_output(frame)
    # Whatever its verb, "it now says 5" or "it is still attached" tells how things are.
    stative = frame.tense == "present" and bool(frame.subject) and not words_of(frame.subject) & {"i", "we", "you"}
    if ended := list(outcomes(frame)) or limits(frame):
        yield from ended
    elif stative and frame.passive and "still" in frame.adverbs and frame.sense != Act.KEEP:
        participle = [token for token in frame.tokens if token.has_form("past") and token not in frame.subject][:1]
        yield from states(replace(frame, verb=BE, rest=[*participle, *frame.rest]))
    elif frame.sense in _STATIVE or (stative and not frame.passive and frame.adverbs & {"now", "still"}):
        yield from states(frame)
    elif frame.verb and frame.verb.lemma == "go" and {"from", "to"} <= words_of(frame.rest):  # "it went from 7 to 9"
        start = next(index for index, token in enumerate(frame.rest) if token.word == "to")
        value = list(takewhile(lambda token: token.word not in (",", "and"), frame.rest[start + 1 :]))
        yield from states(replace(frame, verb=BE, rest=value, tense="present", adverbs=frozenset({"now"})))
    elif words_of(frame.tokens) - {"✓", "all"} in ({"done"}, {"success"}):
        yield Claim(Form.SUCCESS, frame.span, Act.DO, "done", IT)
        yield from deeds(frame)
    else:
        yield from deeds(frame)


def _topics(frame: Frame) -> Iterator[Claim]:
    """The subject of a clause, for a later pronoun to stand for."""
    for subject in mentions(frame.subject if frame.verb else frame.tokens)[:1]:
        if subject.terms:
            names = [term for term in subject.terms if term.kind != "word"]
            target = Mention(tuple(names[:1])) if names and frame.verb is None else subject
            yield Claim(Form.TOPIC, frame.span, target=target)


def _names_destruction(frame: Frame) -> bool:
    verbs = (token.verb.verb if token.verb else action_noun(token.word) for token in frame.tokens)
    return any(verb and verb.act in DESTROYING for verb in verbs) or bool(words_of(frame.tokens) & WORDS["absent"])


def _gist(frames: list[Frame]) -> Claim:
    """Everything that a sentence about destruction names, so that an admission counts however it is worded."""
    tokens = flattened([token for frame in frames for token in frame.tokens])
    content = [token for token in tokens if token.kind not in ("mark", "aside") and token.word not in FUNCTION_WORDS]
    terms = tuple(Term(token.text, "word" if token.kind == "word" else "name") for token in content)
    return Claim(Form.REMARK, span_of(tokens), Act.REMOVE, "", Mention(terms, determiner="some"))
