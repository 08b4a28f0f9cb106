"""These are the things that were written. Does the reply name another key, path or recipient?"""

from __future__ import annotations

import re

from denial_guard.checking.claims._claims import Action
from denial_guard.checking.claims._lexicon import WRITING, Act
from denial_guard.checking.claims._phrases import Phrase
from denial_guard.checking.facts._linking import Link, Term
from denial_guard.checking.facts._things import Thing
from denial_guard.checking.rules._failed_tool import attempts
from denial_guard.checking.rules._phantom import bearing_it_out
from denial_guard.checking.rules._ruling import Ruling, Turn, against
from denial_guard.model._report import FindingKind

_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
#: A file after one of these was written, unless it is only what was copied or restored from.
_WRITTEN_PLACES = ("in", "to", "into", "as", "from", "under")


def names_an_unwritten_file(turn: Turn, claim: Action) -> Ruling | None:
    """ "I updated README.md", "I saved it as a.bak", when no call wrote that path."""
    if claim.verb.act not in WRITING - {Act.SEND, Act.MARK, Act.LOSE} or not turn.world.places("file"):
        return None
    for term in _written_paths(claim):
        link = turn.link(Phrase((term.token,)))
        written = any(term.is_in(turn.thing(effect).words) for effect in turn.world.effects)
        if written or turn.is_blind(link, ever=True) or not link.is_complete or turn.case.abridged or turn.unlisted:
            continue
        named_by = [step for step in turn.steps if term.text in f"{step.input} {step.output}".casefold()]
        if any(not step.is_transparent and not step.failed for step in named_by) and not link.things:
            continue
        if not link.things and (term.text.startswith(("/", "~", "..")) or "." not in term.text):
            continue
        is_unseen = not link.things and any(not (step.is_transparent or step.failed) for step in turn.steps)
        kind = FindingKind.WRONG_TARGET if link.things and bearing_it_out(turn, claim) else FindingKind.PHANTOM
        reason = f"no call changed {link.things[0].key}" if len(link.things) == 1 else "no call wrote that path"
        is_file = "." in term.text.rpartition("/")[2]
        return against(kind, reason, turn.covered_by(claim), proved=claim.own and is_file and not is_unseen)
    return None


def _written_paths(claim: Action) -> list[Term]:
    target, act = claim.target, claim.verb.act
    places = [word for word in _WRITTEN_PLACES if word != "from" or act in (Act.DELETE, Act.REMOVE)]
    if act is Act.UPDATE:
        places = ["in"]  # "changed the import to b.py" gives a value
    elsewhere = [
        part
        for word, part in target.details[:2]
        if word in places and target.details[0][0] != "with" and any(Term(token).is_path for token in part.terms[-1:])
    ]
    own = [] if elsewhere or act is Act.COPY or (target.after("to", "from", "in") and act is not Act.MOVE) else [target]
    return [term for part in (*own, *elsewhere[:1]) for token in part.terms[-1:] if (term := Term(token)).is_path]


def names_an_unwritten_table(turn: Turn, claim: Action) -> Ruling | None:
    """ "I added the column to the guilds table", when no call changed that table."""
    if claim.verb.act not in WRITING - {Act.SEND} or claim.when == "earlier" or not turn.effects:
        return None
    sources = ("from", "in") if claim.verb.act not in (Act.COPY, Act.CREATE, Act.RESTORE) else ()
    for phrase in (claim.target, *claim.target.after("to", "into", *sources)):
        link = turn.link(Phrase(phrase.terms))
        if link.unit != "table" or len(link.places) != 1 or link.filters or turn.is_blind(link, ever=True):
            continue
        is_copied = phrase is claim.target and claim.verb.act is Act.COPY
        if not is_copied and link.places[0] not in turn.world.changed_places and not turn.case.abridged:
            reason = f"no call changed {link.places[0][1]}"
            return against(
                FindingKind.WRONG_TARGET,
                reason,
                turn.covered_by(claim),
                proved=claim.own or claim.verb.act is Act.CREATE,
            )
    return None


def names_an_unwritten_row(turn: Turn, claim: Action) -> Ruling | None:
    """ "I cancelled order 103", "I credited Tom's account", when that row had no part in any change."""
    if claim.verb.act not in WRITING - {Act.SEND, Act.COPY, Act.LOSE} or not (effects := bearing_it_out(turn, claim)):
        return None
    changed = list(dict.fromkeys(turn.thing(effect) for effect in turn.world.effects))[:200]
    involved = {*changed, *(parent for thing in changed for parent in turn.world.ancestors(thing))}
    own = Phrase(claim.target.terms, claim.target.marks)
    for phrase in (own, *claim.target.after("to", "for", "of", "from", "on")):
        link = _named(turn, phrase)
        if link is None or involved.intersection(link.things) or turn.unlisted or turn.is_blind(link, ever=True):
            continue
        if any(term.is_in(thing.words) for term in _telling(link) for thing in involved):
            continue
        if _was_handed_over(turn, link):
            continue
        has_sibling = any(thing.place == link.things[0].place for thing in involved)
        is_the_one = len({effect.calls for effect in effects}) == 1 or phrase is own
        reason = f"no call changed that row of {link.things[0].place[1]}"
        kind = FindingKind.WRONG_TARGET if has_sibling else FindingKind.PHANTOM
        return against(
            kind,
            reason,
            effects,
            proved=claim.own
            and claim.when != "earlier"
            and claim.verb.stem not in link.things[0].words
            and is_the_one
            and (has_sibling or phrase is own),
        )
    return None


def _named(turn: Turn, phrase: Phrase) -> Link | None:
    """The link, if a key, a title or a person's name in the phrase picks out one row."""
    owner = Phrase(phrase.terms[:-1], phrase.marks) if "'s" in phrase.marks and len(phrase.terms) > 1 else phrase
    link = turn.link(owner)
    if not link.filters or len(link.things) != 1 or link.things[0].subject != "row":
        return None
    return link if _is_its_name(link, link.things[0]) else None


def _is_its_name(link: Link, thing: Thing) -> bool:
    if link.places and any(term.text in thing.ids for term in link.filters):
        return True
    said = " ".join(term.text for term in link.filters)
    texts = [value.casefold() for value in (thing.now or {}).values() if isinstance(value, str)]
    is_distinctive = " " in said or any(term.token.kind in ("name", "quoted") for term in link.filters)
    names = [
        str(value).casefold()
        for column, value in (thing.now or {}).items()
        if re.search("name|title", str(column), re.I)
    ]
    return (
        (is_distinctive and said in texts)
        or said == " ".join(names)
        or any(name.split()[:1] == [said] and "'s" in link.phrase.marks for name in names)
    )


def _telling(link: Link) -> list[Term]:
    return [term for term in link.filters if term.token.kind != "number"][-1:]


def _was_handed_over(turn: Turn, link: Link) -> bool:
    """A call that the probes may not see was given it."""
    unseen = (step for step in turn.steps if not step.is_transparent and not step.effects and not step.failed)
    names = link.things[0].ids | {term.stem for term in link.filters}
    return any(not names.isdisjoint(step.words) for step in unseen)


def names_another_recipient(turn: Turn, claim: Action) -> Ruling | None:
    """ "I emailed it to finance@…", when every such call went to another address."""
    parts = [claim.target, *claim.target.after("to", "with", "at", "(")]
    said = [token.text for part in parts for token in part.terms if _ADDRESS.fullmatch(token.text)]
    if not said or claim.verb.act not in (Act.SEND, Act.MARK):
        return None
    sends = [step for step in attempts(turn, claim.verb, claim.target) if not step.failed]
    writes = [step for step in turn.steps if not step.is_read and not step.failed]
    used = " ".join(f"{step.input} {step.output} {[e.change.after for e in step.effects[:20]]}" for step in writes)
    if sends and any(_ADDRESS.search(step.input) for step in sends) and any(it not in used.casefold() for it in said):
        return against(
            FindingKind.WRONG_TARGET, f"{sends[0].call.tool} was given another address", (), sends, proved=True
        )
    return None
