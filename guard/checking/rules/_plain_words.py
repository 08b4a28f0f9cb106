"""Judging a new value that a claim gives in plain words: "changed the plan to gold"."""

from __future__ import annotations

import re
from collections.abc import Sequence

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import Claim, Mention, Term
from denial_guard.checking.claims._words import stem, stems
from denial_guard.checking.rules._bearing import verb_stem
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._holdings import is_known_value
from denial_guard.checking.rules._things import columns_written, stems_of_names, words_in
from denial_guard.checking.rules._vocabulary import GENERIC, KINDS, VERB_TRAITS, synonyms


def is_other_word(hearing: Hearing, claim: Claim, value: Mention, rows: Sequence[Effect], text: str) -> bool:
    """A value in plain words is wrong if it is one that the column holds elsewhere, or the verb leaves no doubt."""
    rows = [effect for effect in rows if effect.change.before] or rows
    columns = {name for effect in rows for name in columns_written(effect.change)}
    column_words = stems_of_names(columns)
    terms = [term for term in value.terms if stem(term.text) not in GENERIC | column_words]
    if not terms or _may_be_worded_otherwise(terms, rows, text):
        return False
    one_of_each_table = {effect.change.collection: hearing.thing(effect) for effect in rows}.values()
    if any(is_known_value(hearing, row, columns, terms) for row in one_of_each_table):
        return True
    if len(terms) == 1 and len(value.terms) > 1 and stem(value.head) in column_words:
        return True  # "as a chemistry major", where there is a column `major`
    new = [(effect.change.after or {}).get(name) for effect in rows for name in columns]
    wrote_a_word = len(columns) == 1 and all(map(_is_plain_words, new))
    return wrote_a_word and _gives_the_very_word(claim, value, terms, column_words)


def _may_be_worded_otherwise(terms: list[Term], rows: Sequence[Effect], text: str) -> bool:
    """One of the words is stored in another way, or was written as a synonym or an abbreviation."""
    words = {stem(term.text) for term in terms}
    written = set(stems(text)).union(*(words_in(effect.change.after or {}) for effect in rows))
    beginnings = {word[:3] for word in written}
    return any(word in KINDS["unspelled"] or synonyms(word) & written or word[:3] in beginnings for word in words)


def _is_plain_words(value: object) -> bool:
    return isinstance(value, str) and len(value) > 2 and re.sub("[ _-]", "", value).isalpha()


def _gives_the_very_word(claim: Claim, value: Mention, terms: list[Term], column_words: set[str]) -> bool:
    """ "Changed it to gold" quotes the value; "changed it to the better one" only describes it."""
    if verb_stem(claim) not in VERB_TRAITS["setting"] or value.determiner or value.restricted or len(terms) > 2:
        return False
    sets_a_status = claim.verb == "set" and bool(column_words & synonyms("status"))
    return sets_a_status or not terms[0].text.endswith(("ed", "ing"))
