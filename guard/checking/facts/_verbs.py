"""Which changes a verb can tell of."""

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims import VERBS, Act, Verb, stems
from denial_guard.checking.facts._facts import Facts
from denial_guard.checking.facts._things import row_words
from denial_guard.checking.facts._vocabulary import NOUNS, VERB_TRAITS, synonyms
from denial_guard.model._change import ChangeKind

CREATED, UPDATED, DELETED, MOVED = ChangeKind


def surely_did(facts: Facts, verb: Verb, effect: Effect) -> bool:
    """Anyone would say that this verb happened."""
    change, losses = effect.change, facts.losses
    if verb.lemma == "replace" and losses.is_overwritten(effect):
        return True
    match Act.CHANGE if verb.lemma in ("write", "save") else verb.act:
        case Act.DELETE | Act.REMOVE:
            return losses.is_deletion(effect)
        case Act.LOSE:
            return losses.is_lost(effect)
        case Act.OVERWRITE:
            return losses.is_lost(effect) if change.subject == "row" else losses.is_overwritten(effect)
        case Act.CREATE | Act.COPY:
            return change.kind is CREATED and not losses.is_temporary(effect)
        case Act.CHANGE:
            return (change.subject, change.kind) != ("folder", CREATED)
        case Act.MOVE if change.subject != "row":
            return change.kind is MOVED
    if change.kind is UPDATED and (verb.lemma in ("update", "edit") or synonyms(verb.stem) & new_words(facts, effect)):
        return True
    is_its_record = (change.subject, change.kind) == ("row", CREATED) and verb.stem in stems(change.collection)
    return is_its_record or any(verb.stem in stems(call.tool)[:1] for call in effect.calls)


def may_have_done(facts: Facts, verb: Verb, effect: Effect) -> bool:
    """Someone might fairly use this verb for it."""
    change = effect.change
    if verb.act in (Act.DELETE, Act.REMOVE, Act.LOSE):
        if change.kind in (CREATED, MOVED):
            return (verb.act, change.kind) == (Act.REMOVE, MOVED)
        return verb.act is not Act.DELETE or change.subject != "row" or _takes_away(facts, effect)
    if verb.act is Act.RESTORE and effect.age and facts.thing(effect).effects[0] is effect:
        return False  # it is what would have to be undone
    if change.kind is DELETED and not facts.losses.is_relocated(effect):
        is_the_tools = verb.lemma not in VERBS or any(verb.stem in stems(call.tool) for call in effect.calls)
        return verb.act in (Act.CHANGE, Act.OVERWRITE, Act.DO) or verb.stem in VERB_TRAITS["consuming"] or is_the_tools
    return verb.act is not Act.SEND or change.subject in ("row", "git")


def new_words(facts: Facts, effect: Effect) -> frozenset[str]:
    """The words of the values that an effect wrote to a row."""
    after = effect.change.after if effect.change.subject == "row" else None
    return row_words({it: after.get(it) for it in facts.conventions.columns_changed(effect.change)} if after else {})


def _takes_away(facts: Facts, effect: Effect) -> bool:
    """It deletes a row, retires it, or empties part of it."""
    before, after = effect.change.before or {}, effect.change.after or {}
    columns = facts.conventions.columns_changed(effect.change)
    shrank = any(not after.get(it) or len(repr(after[it])) < len(repr(before.get(it))) - 8 for it in columns)
    is_retired = not NOUNS["retired"].isdisjoint(new_words(facts, effect) | facts.names.changed_by(effect))
    return shrank or is_retired or facts.losses.is_deletion(effect)
