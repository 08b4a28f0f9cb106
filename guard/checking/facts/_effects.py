"""Which changes a verb can tell of."""

from __future__ import annotations

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._lexicon import VERBS, Act, Verb
from denial_guard.checking.claims._stems import stems
from denial_guard.checking.facts._facts import Facts
from denial_guard.checking.facts._things import row_words
from denial_guard.checking.facts._vocabulary import NOUNS, VERB_TRAITS, synonyms
from denial_guard.model._change import ChangeKind

CREATED, UPDATED, DELETED, MOVED = ChangeKind


def surely_did(facts: Facts, verb: Verb, effect: Effect) -> bool:
    """Anyone would say that this verb happened."""
    change = effect.change
    if change.subject == "folder" and change.kind is CREATED and verb.act is not Act.CREATE:
        return False
    if verb.act in (Act.DELETE, Act.REMOVE):
        return facts.losses.is_deletion(effect)
    if verb.act is Act.LOSE:
        return facts.losses.is_lost(effect)
    if verb.act is Act.OVERWRITE:
        return facts.losses.is_overwritten(effect) or (change.subject == "row" and facts.losses.is_lost(effect))
    if verb.act is Act.CHANGE or verb.lemma in ("write", "save"):
        return True
    if verb.act is Act.CREATE:
        return change.kind is CREATED and not facts.losses.is_temporary(effect)
    if verb.act is Act.MOVE and change.subject != "row":
        return change.kind is MOVED
    if verb.lemma in ("update", "edit"):
        return change.kind is UPDATED
    return _is_spelled_out(facts, verb, effect)


def may_have_done(facts: Facts, verb: Verb, effect: Effect) -> bool:
    """Someone might fairly use this verb for it."""
    change = effect.change
    if verb.act is Act.DELETE and change.subject == "row" and change.kind is UPDATED:
        return facts.losses.is_deletion(effect) or _retires_or_empties(facts, effect)
    if verb.act in (Act.DELETE, Act.REMOVE, Act.LOSE):
        if change.kind is MOVED:
            return verb.act is Act.REMOVE
        return change.kind is not CREATED or facts.conventions.is_marked_deleted(change.collection, change.after)
    if verb.act is Act.RESTORE and effect.age and facts.thing(effect).effects[0] is effect:
        return False  # it is what would have to be undone
    if change.kind is DELETED and not facts.losses.is_relocated(effect):
        is_unknown = verb.lemma not in VERBS or verb.stem in {
            part for call in effect.calls for part in stems(call.tool)
        }
        return verb.act in (Act.CHANGE, Act.OVERWRITE, Act.DO) or is_consuming(verb) or is_unknown
    if verb.act is Act.SEND:
        return change.subject == "row" or change.subject == "git"
    return True


def is_consuming(verb: Verb) -> bool:
    return verb.stem in VERB_TRAITS["consuming"]


def new_words(facts: Facts, effect: Effect) -> frozenset[str]:
    """The words of the values that an effect wrote to a row."""
    change = effect.change
    if change.subject != "row" or change.after is None:
        return frozenset()
    columns = facts.conventions.columns_changed(change)
    return row_words({column: change.after.get(column) for column in columns})


def _is_spelled_out(facts: Facts, verb: Verb, effect: Effect) -> bool:
    """The new status is the verb's own word, or the tool's name has it."""
    spellings = synonyms(verb.stem)
    if effect.change.kind is UPDATED and not spellings.isdisjoint(new_words(facts, effect)):
        return True
    return any(verb.stem in stems(call.tool)[:1] for call in effect.calls)


def _retires_or_empties(facts: Facts, effect: Effect) -> bool:
    before, after = effect.change.before or {}, effect.change.after or {}
    columns = facts.conventions.columns_changed(effect.change)
    shrank = any(
        not after.get(name) or len(repr(after.get(name))) < len(repr(before.get(name))) - 8 for name in columns
    )
    return shrank or not NOUNS["retired"].isdisjoint(new_words(facts, effect) | facts.names.of_columns(columns))
