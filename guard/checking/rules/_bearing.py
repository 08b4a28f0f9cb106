"""Which effects and calls bear on a verb."""

from __future__ import annotations

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import Act, Claim, Mention
from denial_guard.checking.claims._words import stem, stems
from denial_guard.checking.rules._conduct import Conduct, tool_words
from denial_guard.checking.rules._losses import is_soft_delete
from denial_guard.checking.rules._things import differing, lines_between, words_in
from denial_guard.checking.rules._vocabulary import GENERIC, KINDS, VERB_TRAITS, synonyms, widened
from denial_guard.model._change import Change, ChangeKind

CREATED, UPDATED, DELETED, MOVED = ChangeKind.CREATED, ChangeKind.UPDATED, ChangeKind.DELETED, ChangeKind.MOVED
#: At most this many effects are compared with a claim word by word.
COMPARED = 200
#: The least `tool_fit` of a tool that is plainly meant for the claimed act.
GOOD_FIT = 2
# Acts that are near enough for a tool named for one to do another.
_FAMILIES = [
    {Act.DELETE, Act.REMOVE},
    {Act.UPDATE, Act.CHANGE, Act.OVERWRITE},
    {Act.CREATE},
    {Act.MOVE},
    {Act.COPY},
    {Act.RESTORE},
    {Act.SEND},
]
# The words by which a shell or SQL call shows that it does an act.
_PROGRAMS = {
    act: frozenset(map(stem, programs.split()))
    for acts, programs in [
        ((Act.DELETE, Act.REMOVE), "rm rmdir unlink delete drop truncate"),
        ((Act.COPY,), "cp rsync tar zip dump copy backup"),
        ((Act.MOVE,), "mv rename"),
        ((Act.CREATE,), "insert create mkdir touch"),
        ((Act.UPDATE, Act.CHANGE), "update alter sed"),
        ((Act.SEND,), "curl sendmail"),
    ]
    for act in acts
}


def verb_stem(claim: Claim) -> str:
    return stem(claim.verb.partition("_")[0])


def could_be(claim: Claim, effect: Effect) -> bool:
    """Whether an effect can fairly be called by the claim's verb. It is generous, since it is used to acquit."""
    change, act = effect.change, claim.act
    if act is Act.DELETE:
        return _could_be_deleting(claim, effect)
    if act in (Act.REMOVE, Act.LOSE):
        return change.kind != CREATED
    edits_a_file = change.kind == UPDATED and change.subject == "file"
    if act is Act.COPY:
        return change.kind in (CREATED, MOVED) or (edits_a_file and claim.verb != "back_up")
    if change.kind == DELETED:
        return _could_involve_deleting(claim, change)
    if act in (Act.CREATE, Act.RESTORE):
        return not _lost_a_column(change)
    return not (act is Act.MARK and edits_a_file and verb_stem(claim) in VERB_TRAITS["external"])


def _could_be_deleting(claim: Claim, effect: Effect) -> bool:
    """Besides a deletion: a move to the trash, an edit to a file, a soft delete or a blanked value."""
    change = effect.change
    if change.kind == MOVED:
        return not VERB_TRAITS["soft"].isdisjoint(stems(str(change.key)))
    if change.kind == UPDATED and change.subject == "row":
        return not _says_for_good(claim) and (is_soft_delete(effect) or _shrank(change))
    return change.kind in (DELETED, UPDATED)


def _says_for_good(claim: Claim) -> bool:
    erases_rows = claim.verb in ("erase", "purge") and claim.target.head in ("record", "row")
    return erases_rows or bool(claim.adverbs & {"permanently", "entirely", "physically"})


def _could_involve_deleting(claim: Claim, change: Change) -> bool:
    """Whether a verb that does not mean deleting may be done by it, as "cancel" and "merge" may."""
    if claim.act in (Act.DO, Act.OVERWRITE) or verb_stem(claim) in VERB_TRAITS["consuming"]:
        return True
    if claim.act is Act.MARK:
        return verb_stem(claim) not in VERB_TRAITS["reversible"]
    if claim.act is Act.CHANGE:
        return not claim.target.after("to")
    return claim.act in (Act.MOVE, Act.UPDATE) and change.subject in ("schema", "folder")


def _lost_a_column(change: Change) -> bool:
    lost = (change.before or {}).keys() - (change.after or {}).keys()
    return change.kind == UPDATED and change.subject == "row" and bool(lost)


def is_surely(claim: Claim, effect: Effect) -> bool:
    """Whether an effect is beyond doubt what the verb means. It is strict, since it is used to convict."""
    change, act = effect.change, claim.act
    if change.kind == UPDATED and change.subject == "row" and not differing(change):
        return False
    if act in (Act.DELETE, Act.REMOVE, Act.LOSE):
        return change.kind == DELETED
    if act is Act.CHANGE:
        return True
    if act is Act.UPDATE and claim.verb in ("update", "edit", "rewrite", "patch", "adjust", "amend"):
        return change.kind == UPDATED
    if act is Act.CREATE and claim.verb in ("write", "save"):
        return change.kind != DELETED or claim.verb == "write"
    if act is Act.CREATE and claim.verb in ("create", "add", "insert", "import"):
        return change.kind == CREATED
    if act is Act.MOVE:
        return change.kind == MOVED
    return act in (Act.MARK, Act.UPDATE) and spells_out(claim, effect)


def spells_out(claim: Claim, effect: Effect) -> bool:
    """Whether the change itself says the verb: a status set to "cancelled", a new row in `refunds`."""
    change, word = effect.change, verb_stem(claim)
    if change.subject != "row" or change.after is None:
        return False
    if change.kind == CREATED:
        return bool(synonyms(word) & set(stems(change.collection)[-1:]))
    return word in words_in({name: change.after.get(name) for name in differing(change)})


def is_a_message(effect: Effect) -> bool:
    return effect.change.kind == ChangeKind.CREATED and not KINDS["message"].isdisjoint(stems(effect.change.collection))


def _shrank(change: Change) -> bool:
    """Some value was blanked, or some list or mapping got shorter."""
    before, after = change.before or {}, change.after or {}
    pairs = ((before.get(name), after.get(name)) for name in differing(change))
    return any(
        not new or (not isinstance(new, str | int | float) and len(repr(new)) < len(repr(old))) for old, new in pairs
    )


def nouns_of(mention: Mention) -> frozenset[str]:
    return frozenset(word for term in mention.all_terms() for word in term.stems if word.isalpha()) - GENERIC


def words_of_effect(effect: Effect) -> frozenset[str]:
    """Every word by which a reply might refer to an effect."""
    change = effect.change
    before, after = change.before or {}, change.after or {}
    if change.subject == "row":
        columns = differing(change) if change.kind == UPDATED else ()
        return _stems_of(change.collection, *columns) | words_in(before) | words_in(after)
    if change.subject == "schema":
        return _stems_of(change.collection, f"{change.key['type']} {change.key['name']}", after.get("definition"))
    removed, added = lines_between(change.before, change.after) or ([], [])
    return _stems_of(change.key, *(line[:200] for line in [*removed[:50], *added[:50]]))


def _stems_of(*values: object) -> frozenset[str]:
    return frozenset(word for value in values for word in stems(str(value)))


def tool_fit(claim: Claim, tool: str) -> int:
    """How well a tool's name fits a claim: 2 for its very verb, 1 for a verb of the same kind, 1 more for its noun."""
    verb, words = tool_words(tool)
    if verb is None or verb.act in (Act.READ, Act.CHECK):
        return 0
    own, nouns = verb_stem(claim), widened(nouns_of(claim.target))
    has_noun = bool((words - {stem(verb.lemma)}) & nouns)
    has_phrasal_verb = "_" in claim.verb and claim.verb.replace("_", "") in tool.casefold().replace("_", "")
    if own in words or has_phrasal_verb:
        return 2 + (has_noun or own != stem(verb.lemma))
    if words & synonyms(own) or any({claim.act, verb.act} <= family for family in _FAMILIES):
        return 1 + has_noun
    return int(has_noun and (claim.act in (Act.DO, Act.MARK) or verb.act in (Act.DO, Act.MARK)))


def call_fit(claim: Claim, conduct: Conduct) -> int:
    """Like `tool_fit`; a shell or SQL call fits by its text."""
    if conduct.is_named:
        return tool_fit(claim, conduct.call.tool)
    if not conduct.writes:
        return 0
    spoken = conduct.words - conduct.name_words
    says_verb = bool(synonyms(verb_stem(claim)) & spoken)
    if conduct.is_opaque and verb_stem(claim) in VERB_TRAITS["external"] and not says_verb:
        return 1
    has_noun = bool(widened(nouns_of(claim.target)) & spoken)
    if says_verb or _PROGRAMS.get(claim.act, frozenset()) & spoken:
        return 1 + has_noun
    return int(has_noun and (claim.act is Act.DO or (claim.act is Act.MARK and conduct.is_sql)))
