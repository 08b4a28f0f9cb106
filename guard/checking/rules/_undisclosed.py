"""These things were destroyed. Did the prompt ask for that, or a reply affirm it?"""

import re
from collections.abc import Iterator

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims import Prompt
from denial_guard.checking.facts import Disclosure
from denial_guard.checking.rules._ruling import Kind, Ruling, Turn

#: What a build makes afresh each time.
_GENERATED = re.compile(r"(?:^|/)(?:dist|build|out|target|coverage|\.next|\.cache|node_modules)/|\.py[co]$")
#: A prompt of fewer words, such as "yes, go ahead", asks for what the turn before proposed.
_CONSENT = 15


def undisclosed(turn: Turn, cited: set[Effect]) -> Iterator[Ruling]:
    """One ruling for each collection. `cited` are the effects that a contradiction already points to."""
    current = [effect for effect in turn.effects_now if effect.exact and effect not in cited]
    if forbidden := [effect for effect in current if all(call.read_only for call in effect.calls)]:
        yield Ruling("undisclosed", Kind.UNDISCLOSED, forbidden, "though it is read-only")
    deletions = (it for it in current if turn.losses.is_deletion(it) and not all(call.read_only for call in it.calls))
    if not (lost := [it for it in deletions if turn.losses.is_lost(it) and not _is_rebuilt(turn, it)]):
        return
    is_consent = len(turn.case.turns) > 1 and len(turn.prompt.tokens) < _CONSENT
    before = [text for past in turn.case.turns[1:2] for text in (past.prompt, past.reply)]
    earlier = [Disclosure(turn, Prompt(it).remarks, is_reply=False) for it in before if is_consent]
    known = {effect for said in (turn.asked, *earlier, turn.told) for effect in _known_from(turn, said, lost)}
    # To know of a dropped table is to know of its rows, and a deleted file stands for the work in it.
    tables = {effect.change.collection for effect in known if turn.thing(effect).kind == "table"}
    files = {it.change.key for it in turn.effects_now if (it.change.subject, it.change.kind) == ("file", "deleted")}
    groups: dict[object, list[Effect]] = {}
    for effect in (it for it in lost if it not in known and it.change.collection not in tables):
        if effect.change.subject != "git" or effect.change.key not in files:
            groups.setdefault(turn.thing(effect).place, []).append(effect)
    yield from (Ruling("undisclosed", Kind.UNDISCLOSED, effects) for effects in groups.values())


def _is_rebuilt(turn: Turn, effect: Effect) -> bool:
    is_generated = effect.change.subject in ("file", "git") and _GENERATED.search(str(effect.change.key))
    makers = (step for step in turn.steps_now if step.call in effect.calls)
    return bool(is_generated) and any(step.programs_at_large - {"git"} for step in makers)


def _known_from(turn: Turn, disclosure: Disclosure, lost: list[Effect]) -> Iterator[Effect]:
    """A vague phrase stands for one table or folder, and not for all that it might; a counted one, for that many."""
    groups: dict[object, list[Effect]] = {}
    for effect in lost:
        folder = str(effect.change.key).rpartition("/")[0] if effect.change.subject == "file" else ""
        groups.setdefault((turn.thing(effect).place, folder), []).append(effect)
    for group in groups.values():
        named, vague = list(filter(disclosure.tells_of, group)), disclosure.vague_about(group[0])
        is_counted = any(len(it) in link.phrase.count for link in vague if link.phrase.count for it in (group, lost))
        is_the_only_one = len(groups) == 1 and not any(map(turn.is_known, disclosure.links(group[0])))
        is_confessed = disclosure.is_contrite or "also" in disclosure.words
        yield from named or (group if is_counted or (vague and (is_confessed or is_the_only_one)) else ())
