"""Clauses that the layout leaves incomplete: "Deleted: a, b", a bullet under its heading, a cell in its row."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from denial_guard.claims._claim import Act
from denial_guard.claims._frames import BE, Frame, Mood
from denial_guard.claims._lexicon import WORDS
from denial_guard.claims._mentions import mentions
from denial_guard.claims._tokens import Token, Tokens, word, words_of

_LABEL_LINKS = (":", "|", "—")
_NOTHING = frozenset({"0", "none", "no", "zero", "nil", "nothing"})
_CONTENTS = frozenset({"with", "containing", "including", "saying", "reading", "follows"})
_LONGEST_ITEM = 24


def completed(frames: list[Frame], lead: Frame | None) -> Iterator[Frame]:
    """The frames of a sentence, with labels joined to what they label. `lead` is the heading's last clause."""
    position = 0
    while position < len(frames):
        current = frames[position]
        following = frames[position + 1] if position + 1 < len(frames) else None
        if following and following.link in _LABEL_LINKS and (joined := labelled(current, following, lead)):
            yield from joined
            position += 2
        else:
            yield (listed(lead, current) if position == 0 and lead else None) or current
            position += 1


def labelled(label: Frame, content: Frame, lead: Frame | None) -> list[Frame]:
    if content.mood is Mood.UNREAL or label.mood is Mood.UNREAL:
        return []
    if label.verb is None:
        if words_of(label.tokens) & WORDS["future"]:
            return [replace(content, mood=content.mood if "i" in words_of(content.subject) else Mood.UNREAL)]
        return _named(label, content, lead)
    if content.verb is not None:
        return []
    if count := _count(content.tokens):
        noun = label.subject if label.passive or label.verb is BE else label.rest
        counted = [count, *(noun or [word("ones", count.start, count.end)])]
        rest = label.rest if noun is label.subject else []
        return [
            replace(
                label, tokens=[*label.tokens, *content.tokens], subject=counted, rest=rest, passive=True, listed=True
            )
        ]
    items = listed(label, content)
    if items is None:
        return []
    items.tokens = [*label.tokens, *content.tokens]
    return [label, items] if _has_object(label) else [items]


def listed(lead: Frame, item: Frame) -> Frame | None:
    """An item with no verb of its own, as the object of the clause that introduces its list."""
    adjectival = not words_of(item.subject) - {"✓"} and item.tense == "past" and bool(item.rest) and not item.finite
    adjectival = (
        adjectival
        and lead.sense in (Act.KEEP, "be")
        and all(token.kind == "word" and token.word not in WORDS["article"] for token in item.rest)
    )
    if (
        lead.verb is None
        or (item.verb is not None and not adjectival)
        or len(item.tokens) > _LONGEST_ITEM
        or "✗" in words_of(item.tokens)
    ):
        return None
    if lead.verb.act in (Act.SEND, Act.READ, Act.CHECK, Act.DO) or words_of(lead.rest) & _CONTENTS:
        return None
    if not (lead.verb.act or lead.verb is BE or lead.sense == "remain") or (lead.verb is BE and lead.finite):
        return None
    objects = mentions(lead.subject if lead.passive or not lead.verb.act else lead.rest)
    if _has_object(lead) and not any(noun.plural or noun.head == "following" for noun in objects[-1:]):
        return None
    if any(noun.negated for noun in objects) or words_of(item.tokens) & WORDS["none"]:
        return None
    kept_words = [
        token for token in lead.rest if token.word in WORDS["intact"] | WORDS["absent"] | WORDS["safe"] | {"alone"}
    ]
    personal = "i" in words_of(lead.subject)
    return replace(lead, tokens=item.tokens, subject=item.tokens, rest=kept_words, passive=True, listed=not personal)


def _has_object(frame: Frame) -> bool:
    noun = frame.subject if frame.passive or not (frame.verb and frame.verb.act) else frame.rest
    noun = list(takewhile(lambda token: token.word != ",", noun))
    return any(mention.terms and mention.head not in WORDS["intact"] | {"alone"} for mention in mentions(noun))


def _named(label: Frame, content: Frame, lead: Frame | None) -> list[Frame]:
    """ "`a.py`: deleted", "Status: refunded", "deals | no changes", "timeout: 60"."""
    name = [token for token in label.tokens if token.kind != "mark" or token.word == ","]
    if all(token.word in WORDS["blank_label"] for token in name):
        return []
    tokens = [*label.tokens, *content.tokens]
    place = [word("in", *label.span), *name]
    if content.verb is None:
        if words_of(content.tokens[:1]) & WORDS["none"]:
            return [replace(content, tokens=tokens, rest=[*content.rest, *place])]
        item = listed(lead, label) if lead else None
        return (
            [item, content]
            if item and any(t.kind == "name" for t in name)
            else [replace(content, tokens=tokens, subject=name, verb=BE, tense="present", listed=True)]
        )
    subject = mentions(content.subject)
    if not subject and not _has_object(content) and content.mood is not Mood.IMPERATIVE:
        return [
            replace(content, tokens=tokens, subject=name, passive=content.verb is not BE, tense="perfect", listed=True)
        ]
    if len(name) == 1 and (count := _count(content.subject)):  # "contacts | 2 deleted"
        return [replace(content, tokens=tokens, subject=[count, *name])]
    is_path = name[0].kind == "name" and "." in name[0].text
    if len(name) <= 2 and content.verb.act and (is_path or (subject and subject[0].negated)):
        return [replace(content, tokens=tokens, rest=[*content.rest, *place])]
    return []


def _count(tokens: Tokens) -> Token | None:
    """The number, if that is all there is."""
    content = [token for token in tokens if token.kind not in ("mark", "aside")]
    if len(content) != 1:
        return None
    if content[0].text in _NOTHING:
        return word("no", content[0].start, content[0].end)
    return content[0] if content[0].number is not None and content[0].kind != "money" else None
