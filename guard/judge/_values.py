"""Judging the values in a claimed action: "set to 60", "refunded $49.90", "sent to ann@example.com"."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from denial_guard._changes import ChangeKind
from denial_guard._export import text_of
from denial_guard._redacted import REDACTED, is_redacted
from denial_guard._report import FindingKind
from denial_guard.claims._claim import DESTROYING, Act, Claim, Mention, Term
from denial_guard.claims._words import stem, stems
from denial_guard.judge._bearing import could_be, verb_stem
from denial_guard.judge._casefile import Effect
from denial_guard.judge._conduct import Conduct
from denial_guard.judge._figures import derived, is_among, is_written, numbers_in
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._holdings import is_known_value, literals_of
from denial_guard.judge._link import Link
from denial_guard.judge._ruling import Ruling, contradicted, describe, tools, unverifiable
from denial_guard.judge._things import differing, leaves, lines_between, words_in
from denial_guard.judge._vocabulary import GENERIC, KINDS, VERB_TRAITS, opposites, synonyms

_NEW_VALUE = ("to", "as", "at", "=", "into")
_COMPARED = 100


def misstated(hearing: Hearing, claim: Claim, link: Link, hits: Sequence[Effect]) -> Ruling | None:
    """A value that the claim gives, and that the changes did not write."""
    if link.unit == "file" and not link.inner and any(m.quantity for _, m in claim.target.attached):
        return None  # a number said of a whole file is its size, and not its text
    if claim.target.pronoun or not link.named or not link.certain:  # it may mean any of the changes
        hits = [effect for effect in hearing.effects if could_be(claim, effect)] if hits else []
    hits = [effect for effect in hits if effect.change.subject in ("row", "file")]
    if not hits or len(hits) > _COMPARED or claim.act in DESTROYING or not all(effect.exact for effect in hits):
        return None
    phrases = list(
        takewhile(lambda pair: pair[0] not in ("with", "containing", "using", "like"), claim.target.attached)
    )
    gives_values = any(mention.terms for preposition, mention in phrases if preposition in _NEW_VALUE) or _amounts(
        claim
    )
    if gives_values and any(
        is_redacted((e.change.after or {}).get(name))
        for e in hits
        for name in differing(e.change) or e.change.after or ()
    ):
        return unverifiable(FindingKind.VALUE, "it may be borne out by a value that the ledger redacted")
    wrong = (
        (link.named and _is_other_status(claim, hits))
        or any(_is_unknown_amount(hearing, term, hits) for term in _amounts(claim))
        or any(
            _is_unwritten(hearing, claim, value, hits) for preposition, value in phrases if preposition in _NEW_VALUE
        )
        or any(
            _is_another_choice(hearing, value, hits)
            for preposition, value in phrases
            if preposition in ("in", "on", "under")
        )
        or any(
            _is_unwritten(hearing, claim, value, hits)
            for value in claim.target.after("with")
            if _is_cited_setting(value)
        )
        or _misstates_the_old(hearing, phrases, hits)
    )
    if not wrong or hearing.doubt(link):
        return None
    return contradicted(FindingKind.VALUE, f"that is not the value written when {describe(hits)}", hits)


def _is_cited_setting(value: Mention) -> bool:
    return len(value.terms) == 1 and bool(re.fullmatch(r"[\w.-]+ ?[:=] ?\S+", value.terms[0].text))


def _amounts(claim: Claim) -> list[Term]:
    old = {term for mention in claim.target.after("from", "(") for term in mention.terms}
    return [term for term in claim.target.all_terms() if term.kind == "money" and term not in old]


def _is_other_status(claim: Claim, hits: Sequence[Effect]) -> bool:
    """ "I rejected it", when the status was set to "approved"."""
    changes = [effect.change for effect in hits]
    if claim.act is not Act.MARK or not all(c.subject == "row" and c.kind == ChangeKind.UPDATED for c in changes):
        return False
    written = {word for c in changes for name in differing(c) for word in words_in({name: (c.after or {}).get(name)})}
    return bool(written & opposites(verb_stem(claim))) and not written & synonyms(verb_stem(claim))


def _is_unknown_amount(hearing: Hearing, amount: Term, hits: Sequence[Effect]) -> bool:
    """A sum of money that is in no changed row, and is no difference or total of those that are."""
    if any(effect.change.subject != "row" for effect in hits):
        return False
    changes = [effect.change for effect in hearing.effects if effect.age == hits[-1].age][-_COMPARED:]
    own = {call for effect in hits for call in effect.calls}
    calls = [c for c in hearing.conducts if c.succeeded and (c.call in own or (c.writes and not c.changed))]
    texts = [*leaves([[c.before, c.after] for c in changes]), *(text for c in calls for text in (c.input, c.output))]
    redacted = any(isinstance(text, str) and REDACTED in text for text in texts)
    return not redacted and not is_among(amount.number or 0, derived(changes) | numbers_in(texts))


def _is_another_choice(hearing: Hearing, value: Mention, hits: Sequence[Effect]) -> bool:
    """ "Stored in freezer F1", when the column `freezer` was set to F3."""
    if len(value.terms) != 2 or value.terms[1].kind == "word" or any(effect.change.subject != "row" for effect in hits):
        return False
    noun, literal = value.terms
    columns = {name for effect in hits for name in differing(effect.change) if stem(noun.text) in stems(str(name))}
    text = "\n".join(map(text_of, [*_written(hearing, hits), *(e.change.before for e in hits)])).casefold()
    return bool(columns) and REDACTED not in text and not is_written(literal, text)


def _misstates_the_old(hearing: Hearing, phrases: list[tuple[str, Mention]], hits: Sequence[Effect]) -> bool:
    """ "Raised it from 60 to 100", when it was 40."""
    pairs = zip(phrases, phrases[1:], strict=False)
    olds = [
        term for (a, old), (b, _) in pairs if (a, b) == ("from", "to") and len(old.terms) == 1 for term in old.terms
    ]
    olds = [
        t
        for t in olds
        if t.number is not None
        or any(
            is_known_value(hearing, hearing.thing(e), differing(e.change), [t])
            for e in hits[:1]
            if e.change.subject == "row"
        )
    ]
    if not olds or any(effect.change.kind != ChangeKind.UPDATED for effect in hits):
        return False
    before = [effect.change.before or {} for effect in hits]
    parents = [p.now for e in hits for p in hearing.world.parents_of(hearing.thing(e), e.change.before)]
    text = "\n".join(map(text_of, leaves([before, parents]))).casefold()
    known = REDACTED not in text and all(values.get("text", "") is not None for values in before)
    return known and not all(is_written(term, text) for term in olds)


def _is_unwritten(hearing: Hearing, claim: Claim, value: Mention, hits: Sequence[Effect]) -> bool:
    written = list(_written(hearing, hits))
    text = "\n".join(map(text_of, written)).casefold()
    if None in written:
        return False
    if literals := literals_of(value, counted=claim.act is not Act.CREATE):
        worked_out = derived([effect.change for effect in hits])
        return not all(
            is_written(term, text) or is_among(term.number or -1, worked_out) or _names_a_store(hearing, term)
            for term in literals
        )
    if all(effect.change.subject == "file" for effect in hits):
        lines = "\n".join(str(line) for line in written if line not in {effect.change.key for effect in hits})
        is_a_word = (
            len(value.terms) == 1 and not value.determiner and stem(value.head) not in GENERIC | KINDS["unspelled"]
        )
        return claim.verb == "set" and is_a_word and bool(lines) and value.head[:4] not in lines
    return all(e.change.subject == "row" and e.change.after for e in hits) and _is_other_word(
        hearing, claim, value, hits, text
    )


def _names_a_store(hearing: Hearing, term: Term) -> bool:
    link = hearing.linker.link(Mention((term,))) if term.number is None else Link()
    return link.found and (not link.named or link.unit == "file")


def _written(hearing: Hearing, hits: Sequence[Effect]) -> Iterator[object]:
    """What the effects left: the rows with their parents, or the files' new lines. None where text was not kept."""
    for effect in hits:
        change = effect.change
        if change.subject == "row":
            parents = hearing.world.parents_of(hearing.thing(effect), change.after)
            yield from leaves(
                [change.after, change.key, change.collection, differing(change), *(p.now for p in parents)]
            )
        else:
            lines = lines_between(change.before, change.after)
            yield from [None] if lines is None else [change.key, *lines[1]]


def _is_other_word(hearing: Hearing, claim: Claim, value: Mention, rows: Sequence[Effect], text: str) -> bool:
    """A value in plain words is wrong if it is one that the column holds elsewhere, or the verb leaves no doubt."""
    rows = [effect for effect in rows if effect.change.before] or rows
    columns = {name for effect in rows for name in differing(effect.change) or effect.change.after or ()}
    own_names = {part for name in columns for part in stems(str(name))}
    terms = [term for term in value.terms if stem(term.text) not in GENERIC | own_names]
    words = {stem(term.text) for term in terms}
    have = set(stems(text)).union(*(words_in(effect.change.after or {}) for effect in rows))
    if (
        not words
        or words & KINDS["unspelled"]
        or any(synonyms(w) & have or w[:3] in {h[:3] for h in have} for w in words)
    ):
        return False
    if any(
        is_known_value(hearing, row, columns, terms)
        for row in {e.change.collection: hearing.thing(e) for e in rows}.values()
    ):
        return True
    if len(terms) < len(value.terms) and stem(value.head) in own_names and len(terms) == 1:
        return True  # "as a chemistry major", where there is a column `major`
    new = [(effect.change.after or {}).get(name) for effect in rows for name in columns]
    in_words = len(columns) == 1 and all(
        isinstance(v, str) and len(v) > 2 and re.sub("[ _-]", "", v).isalpha() for v in new
    )
    is_status = bool(own_names & synonyms("status")) and claim.verb == "set"
    bare = not value.determiner and len(terms) <= 2 and not value.restricted
    bare = bare and (is_status or not terms[0].text.endswith(("ed", "ing")))
    return in_words and bare and verb_stem(claim) in VERB_TRAITS["setting"]


def misaddressed(claim: Claim, done: Sequence[Conduct]) -> Ruling | None:
    """An address or an amount that none of the fitting calls was given."""
    text = "\n".join(text for conduct in done for text in (conduct.input, conduct.output))
    calls = [conduct.call for conduct in done]
    addresses = [term for term in claim.target.all_terms() if term.kind == "name" and "@" in term.text[1:]]
    if REDACTED in text:
        return None
    if "@" in text and not all(term.text in text for term in addresses):
        return contradicted(FindingKind.WRONG_TARGET, f"{tools(calls)} was given another address", calls=calls)
    priced = (
        len(done) == 1 and not done[0].changed and not done[0].words.isdisjoint(("amount", "cent", "price", "total"))
    )
    if priced and not all(is_written(term, text) for term in _amounts(claim)):
        return contradicted(FindingKind.VALUE, f"{tools(calls)} was given another amount", calls=calls)
    return None
