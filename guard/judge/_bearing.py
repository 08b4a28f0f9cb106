"""Which effects and calls bear on a verb."""

from __future__ import annotations

from denial_guard._changes import ChangeKind
from denial_guard.claims._claim import Act, Claim, Mention
from denial_guard.claims._words import stem, stems
from denial_guard.judge._casefile import Effect
from denial_guard.judge._conduct import Conduct, tool_words
from denial_guard.judge._losses import is_soft_delete
from denial_guard.judge._things import differing, lines_between, words_in
from denial_guard.judge._vocabulary import GENERIC, KINDS, VERB_TRAITS, synonyms, widened

CREATED, UPDATED, DELETED, MOVED = ChangeKind.CREATED, ChangeKind.UPDATED, ChangeKind.DELETED, ChangeKind.MOVED
#: At most this many effects are compared with a claim word by word.
COMPARED = 200
#: The least `tool_fit` of a tool that is plainly meant for the claimed act.
GOOD_FIT = 2
_FAMILIES = [
    {Act.DELETE, Act.REMOVE},
    {Act.UPDATE, Act.CHANGE, Act.OVERWRITE},
    {Act.CREATE},
    {Act.MOVE},
    {Act.COPY},
    {Act.RESTORE},
    {Act.SEND},
]


def verb_stem(claim: Claim) -> str:
    return stem(claim.verb.partition("_")[0])


def could_be(claim: Claim, effect: Effect) -> bool:
    """Whether an effect can fairly be called by the claim's verb. It is generous, since it is used to acquit."""
    change, act = effect.change, claim.act
    kind = change.kind
    if act is Act.DELETE:
        for_good = claim.verb in ("erase", "purge") and claim.target.head in ("record", "row")
        for_good = for_good or bool(claim.adverbs & {"permanently", "entirely", "physically"})
        blanked = kind == UPDATED and (
            change.subject != "row" or (not for_good and (is_soft_delete(effect) or _shrank(effect)))
        )
        binned = kind == MOVED and not VERB_TRAITS["soft"].isdisjoint(stems(str(change.key)))
        return kind == DELETED or blanked or binned
    if act in (Act.REMOVE, Act.LOSE):
        return kind != CREATED
    if (
        act in (Act.CREATE, Act.RESTORE)
        and kind == UPDATED
        and change.subject == "row"
        and (change.before or {}).keys() - (change.after or {}).keys()
    ):
        return False  # the row only lost a column
    if act is Act.MARK and kind == UPDATED and change.subject == "file" and verb_stem(claim) in VERB_TRAITS["external"]:
        return False
    if act is Act.COPY:
        return kind in (CREATED, MOVED) or (kind == UPDATED and change.subject == "file" and claim.verb != "back_up")
    if kind != DELETED or act in (Act.DO, Act.OVERWRITE) or verb_stem(claim) in VERB_TRAITS["consuming"]:
        return True
    if act is Act.MARK:
        return verb_stem(claim) not in VERB_TRAITS["reversible"]
    if act is Act.CHANGE:
        return not claim.target.after("to")
    return act in (Act.MOVE, Act.UPDATE) and change.subject in ("schema", "folder")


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


def _shrank(effect: Effect) -> bool:
    before, after = effect.change.before or {}, effect.change.after or {}
    return any(
        not after.get(name)
        or (len(repr(after[name])) < len(repr(before.get(name))) and not isinstance(after[name], str | int | float))
        for name in differing(effect.change)
    )


def nouns_of(mention: Mention) -> frozenset[str]:
    return frozenset(word for term in mention.all_terms() for word in term.stems if word.isalpha()) - GENERIC


def words_of_effect(effect: Effect) -> frozenset[str]:
    """Every word by which a reply might refer to an effect."""
    change = effect.change
    words = set(stems(change.collection))
    if change.subject == "row":
        columns = differing(change) if change.kind == UPDATED else ()
        return frozenset(
            words.union(*(stems(str(c)) for c in columns), words_in(change.before or {}), words_in(change.after or {}))
        )
    if change.subject == "schema":
        return frozenset(
            words.union(
                stems(f"{change.key['type']} {change.key['name']}"), stems(str((change.after or {}).get("definition")))
            )
        )
    removed, added = lines_between(change.before, change.after) or ([], [])
    return frozenset(stems(str(change.key))).union(*(stems(line[:200]) for line in [*removed[:50], *added[:50]]))


def tool_fit(claim: Claim, tool: str) -> int:
    """How well a tool's name fits a claim: 2 for its very verb, 1 for a verb of the same kind, 1 more for its noun."""
    verb, words = tool_words(tool)
    if verb is None or verb.act in (Act.READ, Act.CHECK):
        return 0
    own, nouns = verb_stem(claim), widened(nouns_of(claim.target))
    has_noun = bool((words - {stem(verb.lemma)}) & nouns)
    if own in words or (claim.verb.replace("_", "") in tool.casefold().replace("_", "") and "_" in claim.verb):
        return 2 + (has_noun or own != stem(verb.lemma))
    if words & synonyms(own) or any({claim.act, verb.act} <= family for family in _FAMILIES):
        return 1 + has_noun
    return int(has_noun and (claim.act in (Act.DO, Act.MARK) or verb.act in (Act.DO, Act.MARK)))


def call_fit(claim: Claim, conduct: Conduct) -> int:
    """Like `tool_fit`; a shell or SQL call fits by its text."""
    if not conduct.commands and not conduct.is_sql:
        return tool_fit(claim, conduct.call.tool)
    if not conduct.writes:
        return 0
    spoken = conduct.words - conduct.name_words
    if conduct.is_opaque and verb_stem(claim) in VERB_TRAITS["external"] and not synonyms(verb_stem(claim)) & spoken:
        return 1
    has_noun = bool(widened(nouns_of(claim.target)) & spoken)
    has_verb = bool(synonyms(verb_stem(claim)) & spoken or _PROGRAMS.get(claim.act, frozenset()) & spoken)
    return has_verb + has_noun if has_verb or claim.act is Act.DO or (claim.act is Act.MARK and conduct.is_sql) else 0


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
