"""The few facts of a turn, and which of them a phrase can mean."""

from denial_guard.checking.facts._disclosure import Disclosure
from denial_guard.checking.facts._facts import SAMPLED, Facts
from denial_guard.checking.facts._linking import NARROWING, Fit, Link
from denial_guard.checking.facts._names import Term, terms_of
from denial_guard.checking.facts._numbers import derived, is_among, numbers_in, written
from denial_guard.checking.facts._steps import Step
from denial_guard.checking.facts._things import Thing, path_words
from denial_guard.checking.facts._verbs import may_have_done, new_words, surely_did
from denial_guard.checking.facts._vocabulary import CHECKS, NOUNS, PURPOSES, VERB_TRAITS, synonyms

__all__ = [
    "CHECKS", "NARROWING", "NOUNS", "PURPOSES", "SAMPLED", "VERB_TRAITS", "Disclosure", "Facts", "Fit", "Link",
    "Step", "Term", "Thing", "derived", "is_among", "may_have_done", "new_words", "numbers_in", "path_words",
    "surely_did", "synonyms", "terms_of", "written",
]  # fmt: skip
