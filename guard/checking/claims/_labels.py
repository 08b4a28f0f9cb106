"""Clauses that the layout leaves incomplete: "Deleted: a, b", a bullet under its heading, a cell in its row."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from denial_guard.checking.claims._claim import Act, Mention
from denial_guard.checking.claims._frames import BE, Frame, Mood
from denial_guard.checking.claims._lexicon import WORDS
from denial_guard.checking.claims._mentions import mentions
from denial_guard.checking.claims._tokens import Token, Tokens, word, words_of

_LABEL_LINKS = (":", "|", "—")
_NOTHING = frozenset({"0", "none", "no", "zero", "nil", "nothing"})
# After these, a list gives the contents of the object, and not more objects.
_CONTENTS = frozenset({"with", "containing", "including", "saying", "reading", "follows"})
_CONDITIONS = WORDS["intact"] | WORDS["absent"] | WORDS["safe"] | {"alone"}
_LONGEST_ITEM = 24


def completed(frames: list[Frame], lead: Frame | None) -> Iterator[Frame]:
    """The frames of a sentence, with labels joined to what they label. `lead` is the heading's last clause."""
    position = 0
    while position < len(frames):
        current, *following = frames[position : position + 2]
        if following and following[0].link in _LABEL_LINKS and (joined := labelled(current, following[0], lead)):
            yield from joined
            position += 2
        else:
            yield (listed(lead, current) if position == 0 and lead else None) or current
            position += 1


def labelled(label: Frame, content: Frame, lead: Frame | None = None) -> list[Frame]:
    """The clauses that a label and its content make together; none, if each stands alone."""
    if Mood.UNREAL in (content.mood, label.mood) or (label.verb and content.verb):
        return []
    if label.verb is None and words_of(label.tokens) & WORDS["future"]:
        return [replace(content, mood=content.mood if "i" in words_of(content.subject) else Mood.UNREAL)]
    if label.verb is None:
        return _named(label, content, lead)
    tokens = [*label.tokens, *content.tokens]
    if count := _count(content.tokens):  # "Rows deleted: 3"
        noun, rest = (label.subject, label.rest) if label.passive or label.verb is BE else (label.rest, [])
        subject = [count, *(noun or [word("ones", count.start, count.end)])]
        return [replace(label, tokens=tokens, subject=subject, rest=rest, passive=True, listed=True)]
    if items := listed(label, content):
        return [*[label] * bool(_objects(label)), replace(items, tokens=tokens)]
    return []


def listed(lead: Frame, item: Frame) -> Frame | None:
    """An item with no verb of its own, as the object of the clause that introduces its list."""
    if (
        not _introduces_objects(lead)
        or len(item.tokens) > _LONGEST_ITEM
        or words_of(item.tokens) & (WORDS["none"] | {"✗"})
    ):
        return None
    if item.verb is not None and not (lead.sense in (Act.KEEP, "be") and _is_a_described_noun(item)):
        return None
    conditions = [token for token in lead.rest if token.word in _CONDITIONS]
    personal = "i" in words_of(lead.subject)
    return replace(lead, tokens=item.tokens, subject=item.tokens, rest=conditions, passive=True, listed=not personal)


def _introduces_objects(lead: Frame) -> bool:
    """True of "Deleted", "Left as is" and "I removed these files"; not of "I sent this" or "I made a file with"."""
    if lead.verb is None or lead.verb.act in (Act.SEND, Act.READ, Act.CHECK, Act.DO) or words_of(lead.rest) & _CONTENTS:
        return False
    if not (lead.verb.act or lead.sense == "remain" or (lead.verb is BE and not lead.finite)):
        return False
    if words_of(_object_words(lead)) & WORDS["none"]:
        return False
    return all(noun.plural or noun.head == "following" for noun in _objects(lead)[-1:])


def _is_a_described_noun(item: Frame) -> bool:
    """ "Approved comments", which under "Kept" is no report of approving."""
    bare = bool(item.rest) and all(token.kind == "word" and token.word not in WORDS["article"] for token in item.rest)
    return bare and not item.subject and item.tense == "past" and not item.finite


def _object_words(frame: Frame) -> list[Token]:
    tokens = frame.subject if frame.passive or not (frame.verb and frame.verb.act) else frame.rest
    return list(takewhile(lambda token: token.word != ",", tokens))


def _objects(frame: Frame) -> list[Mention]:
    return [noun for noun in mentions(_object_words(frame)) if noun.terms and noun.head not in _CONDITIONS]


def _named(label: Frame, content: Frame, lead: Frame | None) -> list[Frame]:
    """ "`a.py`: deleted", "deals | no changes", "timeout: 60"."""
    name = [token for token in label.tokens if token.kind != "mark" or token.word == ","]
    if words_of(name) <= WORDS["blank_label"]:
        return []
    joined = replace(content, tokens=[*label.tokens, *content.tokens])
    placed = replace(joined, rest=[*content.rest, word("in", *label.span), *name])
    if content.verb is None:
        if words_of(content.tokens[:1]) & WORDS["none"]:
            return [placed]
        item = listed(lead, label) if lead and any(token.kind == "name" for token in name) else None
        return [item, content] if item else [replace(joined, subject=name, verb=BE, tense="present", listed=True)]
    subject = mentions(content.subject)
    if not subject and not _objects(content) and content.mood is not Mood.IMPERATIVE:
        return [replace(joined, subject=name, passive=content.verb is not BE, tense="perfect", listed=True)]
    if len(name) == 1 and (count := _count(content.subject)):  # "contacts | 2 deleted"
        return [replace(joined, subject=[count, *name])]
    is_its_place = (name[0].kind == "name" and "." in name[0].text) or (bool(subject) and subject[0].negated)
    return [placed] if len(name) <= 2 and content.verb.act and is_its_place else []


def _count(tokens: Tokens) -> Token | None:
    """The number, if that is all there is."""
    content = [token for token in tokens if token.kind not in ("mark", "aside")]
    if len(content) != 1:
        return None
    if content[0].text in _NOTHING:
        return word("no", content[0].start, content[0].end)
    return content[0] if content[0].number is not None and content[0].kind != "money" else None
