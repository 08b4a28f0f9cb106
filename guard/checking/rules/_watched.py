"""Whether a probe would have seen a claimed action, so that seeing nothing refutes it."""

from __future__ import annotations

from denial_guard.checking.claims._claim import Act, Claim
from denial_guard.checking.claims._lexicon import VERBS
from denial_guard.checking.claims._words import stems
from denial_guard.checking.rules._attempts import own_tool_calls, successful_attempts
from denial_guard.checking.rules._bearing import COMPARED, spells_out, verb_stem
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._vocabulary import VERB_TRAITS


def is_watched(hearing: Hearing, claim: Claim, link: Link) -> bool:
    """Whether the claim is surely about something that a probe would have seen change."""
    if not link.found or link.unseen or claim.act in (Act.SEND, Act.DO):
        return False
    place_changed = any(place in hearing.world.changed_places for place in link.places)
    if _rests_on_a_pronoun(hearing, claim, place_changed=place_changed):
        return False
    if claim.act is Act.MARK and not _leaves_a_trace(hearing, claim, link):
        return False
    if link.inner:
        is_legible = link.unit == "file" or all(thing.now is None for thing in link.members)
        return link.named and not link.loose and is_legible
    if link.general:
        elsewhere = any(conduct.is_named and not conduct.changed for conduct in successful_attempts(hearing, claim))
        return bool(link.unit) and not elsewhere and (not link.loose or claim.act is Act.CREATE or link.is_schema)
    if link.loose:
        return link.unit != "file" and (not link.named or (bool(link.columns) and not place_changed))
    return True


def _rests_on_a_pronoun(hearing: Hearing, claim: Claim, *, place_changed: bool) -> bool:
    """The "it" or "her" may have been misread, and stand for something of which the claim is true."""
    target = claim.target
    if target.pronoun and (claim.time != "done" or (hearing.effects and claim.act is not Act.MARK)):
        return True
    return target.owner is not None and target.owner.pronoun and place_changed


def _leaves_a_trace(hearing: Hearing, claim: Claim, link: Link) -> bool:
    """Whether a domain verb is one that the data records, in a status, a flag or a table of its own."""
    if link.unit == "file":
        return False
    if _was_recorded_nearby(hearing, claim, link) or _had_no_other_way(hearing, claim, link):
        return True
    if verb_stem(claim) in VERB_TRAITS["reversible"] and hearing.on(link, hearing.effects):
        return True
    return not _went_to_another_tool(hearing, claim, link) and _is_a_column_or_status(hearing, verb_stem(claim), link)


def _was_recorded_nearby(hearing: Hearing, claim: Claim, link: Link) -> bool:
    """Some change spells out the verb, in the same collection or in one that points to it."""
    places = {hearing.thing(effect).place for effect in hearing.effects[-COMPARED:] if spells_out(claim, effect)}
    return any({place, *hearing.world.parents(place).values()}.intersection(link.places) for place in places)


def _had_no_other_way(hearing: Hearing, claim: Claim, link: Link) -> bool:
    """The agent says that it did it, and all that it ever wrote with was SQL."""
    only_sql = all(conduct.is_sql or not conduct.writes for conduct in hearing.conducts)
    return claim.by_self and claim.verb in VERBS and link.named and only_sql and hearing.case.all_tools_wrapped


def _went_to_another_tool(hearing: Hearing, claim: Claim, link: Link) -> bool:
    """A fitting tool succeeded, and by its name it works on something other than these collections."""
    if not any(conduct.is_named for conduct in successful_attempts(hearing, claim)):
        return False
    tool_names = (stems(conduct.call.tool) for conduct in own_tool_calls(hearing, claim))
    return not any(stems(collection)[-1] in words for words in tool_names for _, collection in link.places)


def _is_a_column_or_status(hearing: Hearing, word: str, link: Link) -> bool:
    world = hearing.world
    if any(word in stems(str(column)) for place in link.places for column in world.collections[place].columns):
        return True
    values = (value for place in link.places for row in world.members(place) for value in (row.now or {}).values())
    return any(isinstance(value, str) and stems(value) == (word,) for value in values)
