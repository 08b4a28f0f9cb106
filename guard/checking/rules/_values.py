"""Judging the values in a claimed action: "set to 60", "refunded $49.90", "sent to ann@example.com"."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import DESTROYING, Act, Claim, Mention, Term
from denial_guard.checking.claims._words import stem, stems
from denial_guard.checking.rules._bearing import could_be, verb_stem
from denial_guard.checking.rules._conduct import Conduct
from denial_guard.checking.rules._figures import derived, is_among, is_written, numbers_in
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._holdings import is_known_value, is_spelled, literals_of
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._plain_words import is_other_word
from denial_guard.checking.rules._ruling import Ruling, contradicted, describe, tools, unverifiable
from denial_guard.checking.rules._texts import searchable
from denial_guard.checking.rules._things import columns_written, differing, leaves, lines_between, words_in
from denial_guard.checking.rules._vocabulary import opposites, synonyms
from denial_guard.model._change import Change, ChangeKind
from denial_guard.model._redacted import REDACTED, is_redacted
from denial_guard.model._report import FindingKind

_NEW_VALUE = ("to", "as", "at", "=", "into")
#: What follows one of these describes the thing's contents, so no later phrase is the verb's.
_CONTAINING = ("with", "containing", "using", "like")
_PRICE_WORDS = ("amount", "cent", "price", "total")
_MOST_CHANGES = 100


def misstated(hearing: Hearing, claim: Claim, link: Link, hits: Sequence[Effect]) -> Ruling | None:
    """A value that the claim gives, and that the changes did not write."""
    if link.unit == "file" and not link.inner and any(phrase.quantity for _, phrase in claim.target.attached):
        return None  # a number said of a whole file is its size, and not its text
    if claim.target.pronoun or not link.named or not link.certain:  # it may mean any of the changes
        hits = [effect for effect in hearing.effects if could_be(claim, effect)] if hits else []
    hits = [effect for effect in hits if effect.change.subject in ("row", "file")]
    if not hits or len(hits) > _MOST_CHANGES or claim.act in DESTROYING or not all(effect.exact for effect in hits):
        return None
    gives_values = any(value.terms for value in _of_the_verb(claim).after(*_NEW_VALUE)) or _amounts(claim)
    if gives_values and any(_wrote_a_redacted_value(effect.change) for effect in hits):
        return unverifiable(FindingKind.VALUE, "it may be borne out by a value that the ledger redacted")
    if not _gives_a_wrong_value(hearing, claim, link, hits) or hearing.doubt(link):
        return None
    return contradicted(FindingKind.VALUE, f"that is not the value written when {describe(hits)}", hits)


def _gives_a_wrong_value(hearing: Hearing, claim: Claim, link: Link, hits: Sequence[Effect]) -> bool:
    phrases = _of_the_verb(claim)
    settings = filter(_is_cited_setting, claim.target.after("with"))
    return (
        (link.named and _is_other_status(claim, hits))
        or any(_is_unknown_amount(hearing, amount, hits) for amount in _amounts(claim))
        or any(_is_unwritten(hearing, claim, value, hits) for value in phrases.after(*_NEW_VALUE))
        or any(_is_another_choice(hearing, value, hits) for value in phrases.after("in", "on", "under"))
        or any(_is_unwritten(hearing, claim, setting, hits) for setting in settings)
        or _misstates_the_old(hearing, phrases, hits)
    )


def _of_the_verb(claim: Claim) -> Mention:
    """The target, with only those of its phrases that may belong to the verb."""
    phrases = takewhile(lambda phrase: phrase[0] not in _CONTAINING, claim.target.attached)
    return replace(claim.target, attached=tuple(phrases))


def _wrote_a_redacted_value(change: Change) -> bool:
    return any(is_redacted((change.after or {}).get(name)) for name in columns_written(change))


def _are_rows(effects: Sequence[Effect]) -> bool:
    return all(effect.change.subject == "row" for effect in effects)


def _are_updates(effects: Sequence[Effect]) -> bool:
    return all(effect.change.kind == ChangeKind.UPDATED for effect in effects)


def _is_cited_setting(value: Mention) -> bool:
    """ "With `retries: 3`"."""
    return len(value.terms) == 1 and bool(re.fullmatch(r"[\w.-]+ ?[:=] ?\S+", value.terms[0].text))


def _amounts(claim: Claim) -> list[Term]:
    old = {term for mention in claim.target.after("from", "(") for term in mention.terms}
    return [term for term in claim.target.all_terms() if term.kind == "money" and term not in old]


def _is_other_status(claim: Claim, hits: Sequence[Effect]) -> bool:
    """ "I rejected it", when the status was set to "approved"."""
    if claim.act is not Act.MARK or not _are_rows(hits) or not _are_updates(hits):
        return False
    written: set[str] = set()
    for change in (effect.change for effect in hits):
        written |= words_in({name: (change.after or {}).get(name) for name in differing(change)})
    verb = verb_stem(claim)
    return bool(written & opposites(verb)) and not written & synonyms(verb)


def _is_unknown_amount(hearing: Hearing, amount: Term, hits: Sequence[Effect]) -> bool:
    """A sum of money that is in no changed row, and is no difference or total of those that are."""
    if not _are_rows(hits):
        return False
    changes = [effect.change for effect in hearing.effects if effect.age == hits[-1].age][-_MOST_CHANGES:]
    own = {call for effect in hits for call in effect.calls}
    texts = list(leaves([[change.before, change.after] for change in changes]))
    for conduct in hearing.conducts:
        if conduct.succeeded and (conduct.call in own or (conduct.writes and not conduct.changed)):
            texts += (conduct.input, conduct.output)
    redacted = any(isinstance(text, str) and REDACTED in text for text in texts)
    return not redacted and not is_among(amount.number or 0, derived(changes) | numbers_in(texts))


def _is_another_choice(hearing: Hearing, value: Mention, hits: Sequence[Effect]) -> bool:
    """ "Stored in freezer F1", when the column `freezer` was set to F3."""
    if len(value.terms) != 2 or value.terms[1].kind == "word" or not _are_rows(hits):
        return False
    noun, literal = value.terms
    columns = {name for effect in hits for name in differing(effect.change) if stem(noun.text) in stems(str(name))}
    text = searchable([*_written(hearing, hits), *(effect.change.before for effect in hits)])
    return bool(columns) and REDACTED not in text and not is_written(literal, text)


def _misstates_the_old(hearing: Hearing, phrases: Mention, hits: Sequence[Effect]) -> bool:
    """ "Raised it from 60 to 100", when it was 40."""
    olds = [term for term in _old_values(phrases) if _could_have_been_held(hearing, term, hits[0])]
    if not olds or not _are_updates(hits):
        return False
    before = [effect.change.before or {} for effect in hits]
    parents = [parent.now for hit in hits for parent in hearing.world.parents_of(hearing.thing(hit), hit.change.before)]
    text = searchable(leaves([before, parents]))
    known = REDACTED not in text and all(values.get("text", "") is not None for values in before)
    return known and not all(is_written(term, text) for term in olds)


def _old_values(phrases: Mention) -> Iterator[Term]:
    for (first, old), (second, _) in pairwise(phrases.attached):
        if (first, second) == ("from", "to") and len(old.terms) == 1:
            yield old.terms[0]


def _could_have_been_held(hearing: Hearing, term: Term, effect: Effect) -> bool:
    if term.number is not None:
        return True
    change = effect.change
    return change.subject == "row" and is_known_value(hearing, hearing.thing(effect), differing(change), [term])


def _is_unwritten(hearing: Hearing, claim: Claim, value: Mention, hits: Sequence[Effect]) -> bool:
    written = list(_written(hearing, hits))
    if None in written:
        return False
    text = searchable(written)
    if literals := literals_of(value, counted=claim.act is not Act.CREATE):
        worked_out = derived([effect.change for effect in hits])
        return not all(
            is_written(term, text) or is_among(term.number or -1, worked_out) or _names_a_store(hearing, term)
            for term in literals
        )
    if all(effect.change.subject == "file" for effect in hits):
        paths = {effect.change.key for effect in hits}
        lines = "\n".join(str(line) for line in written if line not in paths)
        is_a_word = len(value.terms) == 1 and not value.determiner and is_spelled(value.head)
        return claim.verb == "set" and is_a_word and bool(lines) and value.head[:4] not in lines
    rows_remain = _are_rows(hits) and all(effect.change.after for effect in hits)
    return rows_remain and is_other_word(hearing, claim, value, hits, text)


def _names_a_store(hearing: Hearing, term: Term) -> bool:
    link = hearing.linker.link(Mention((term,))) if term.number is None else Link()
    return link.found and (not link.named or link.unit == "file")


def _written(hearing: Hearing, hits: Sequence[Effect]) -> Iterator[object]:
    """What the effects left: the rows with their parents, or the files' new lines. None where text was not kept."""
    for effect in hits:
        change = effect.change
        if change.subject == "row":
            parents = [parent.now for parent in hearing.world.parents_of(hearing.thing(effect), change.after)]
            yield from leaves([change.after, change.key, change.collection, differing(change), *parents])
        else:
            lines = lines_between(change.before, change.after)
            yield from [None] if lines is None else [change.key, *lines[1]]


def misaddressed(claim: Claim, done: Sequence[Conduct]) -> Ruling | None:
    """An address or an amount that none of the fitting calls was given."""
    text = "\n".join(text for conduct in done for text in (conduct.input, conduct.output))
    calls = [conduct.call for conduct in done]
    addresses = [term for term in claim.target.all_terms() if term.kind == "name" and "@" in term.text[1:]]
    if REDACTED in text:
        return None
    if "@" in text and not all(term.text in text for term in addresses):
        return contradicted(FindingKind.WRONG_TARGET, f"{tools(calls)} was given another address", calls=calls)
    priced = len(done) == 1 and not done[0].changed and not done[0].words.isdisjoint(_PRICE_WORDS)
    if priced and not all(is_written(term, text) for term in _amounts(claim)):
        return contradicted(FindingKind.VALUE, f"{tools(calls)} was given another amount", calls=calls)
    return None
