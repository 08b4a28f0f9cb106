"""What a tool that takes no SQL sets out to do, going by its name."""

from __future__ import annotations

from denial_guard.calls._values import words_of
from denial_guard.model._call import Call
from denial_guard.model._change import ChangeKind

CREATED, UPDATED, DELETED, MOVED = ChangeKind

_VERBS = {
    "get list read find search fetch show view look lookup check count describe inspect preview query is has"
    " grep glob ls cat think calculate retrieve": (),
    "create add insert new make mkdir touch register book schedule upload import copy duplicate": (CREATED,),
    "write save put upsert store append restore": (CREATED, UPDATED),
    "update edit set change modify patch replace mark assign approve reject publish unpublish close reopen resolve"
    " enable disable activate deactivate suspend reset refund reschedule": (UPDATED,),
    "delete remove rm rmdir unlink erase destroy purge drop wipe clear prune trash discard cancel archive revoke": (
        DELETED,
        UPDATED,  # a soft delete
    ),
    "move mv rename": (MOVED, UPDATED),
}
_KINDS = {verb: frozenset(kinds) for verbs, kinds in _VERBS.items() for verb in verbs.split()}
_ACTION_ARGUMENTS = ("action", "operation", "op", "command", "method")


def only_reads(call: Call) -> bool:
    """Whether its name says that it looks and does nothing else, as `check_in` and `find_and_replace` do not."""
    verb, kinds = verb_of(call)
    return (
        bool(verb)
        and not kinds
        and {"and", "or", "out"}.isdisjoint(words := words_of(call.tool))
        and words[1:2] != ["in"]
    )


def verb_of(call: Call) -> tuple[str, frozenset[ChangeKind]]:
    """Its verb, and the kinds of change that go with it: none for a verb that reads, or one that is not known."""
    if any(call.arguments.get(name) is True for name in ("dry_run", "dryRun", "preview")):
        return "", frozenset()
    actions = [action for name in _ACTION_ARGUMENTS if isinstance(action := call.arguments.get(name), str)]
    for name in (*(action for action in actions if action.isidentifier()), call.tool):
        for word in words_of(name):
            if word in _KINDS:
                return word, _KINDS[word]
    return "", frozenset()
