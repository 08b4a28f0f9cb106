"""These commits were made, and these refs moved. Does the reply say "committed", "pushed" or "merged" otherwise?"""

from __future__ import annotations

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claims import Action, Denial
from denial_guard.checking.claims._phrases import IT
from denial_guard.checking.facts._linking import Term
from denial_guard.checking.facts._steps import Step
from denial_guard.checking.rules._ruling import Ruling, Turn, against, supported, unverifiable
from denial_guard.model._change import Change
from denial_guard.model._report import FindingKind

#: For each verb, the commands that can do it.
_COMMANDS = {
    "commit": {"commit", "merge", "revert", "cherry-pick", "rebase", "am", "pull"},
    "push": {"push"},
    "merge": {"merge", "pull", "rebase", "cherry-pick"},
    "stash": {"stash"},
}
#: With one of these, "merged" and "pushed" are said of git.
_GIT_WORDS = frozenset({"branch", "main", "master", "origin", "remote", "upstream", "commit", "chang", "pr", "fix"})


def _shows(verb: str, change: Change) -> bool:
    after = change.after or {}
    if change.subject != "git" or not after:
        return False
    if verb == "commit":
        return change.collection == "commits" and after.get("made_here") is not False
    if verb == "push":
        return change.collection == "remote branches" and after.get("by") != "fetch"
    if verb == "merge":
        return change.collection == "branches" and change.before is not None
    return change.collection == "stashes"


def _tries(turn: Turn, verb: str) -> list[Step]:
    """The calls that ran such a command, or are named for it."""
    wanted = _COMMANDS[verb]
    return [
        step
        for step in turn.steps
        if verb in step.name
        or any(it.program in ("git", "gh") and wanted.intersection(it.words) for it in step.shell or ())
    ]


def _is_about_git(turn: Turn, claim: Action | Denial) -> bool:
    if claim.verb.lemma not in _COMMANDS or not turn.world.places("git"):
        return False
    terms = [Term(token) for token in claim.target.all_terms()]
    names_git = any(term.stem in _GIT_WORDS or not term.is_word for term in terms)
    return claim.verb.lemma in ("commit", "stash") or names_git or not terms


def claims_a_git_act(turn: Turn, claim: Action) -> Ruling | None:
    """ "I pushed it", when no remote branch moved."""
    if not _is_about_git(turn, claim) or not (claim.own or claim.verb.lemma != "merge"):
        return None
    verb = claim.verb.lemma
    tries = _tries(turn, verb)
    is_asked_for = verb in turn.prompt.words and claim.when != "earlier" and not turn.prompt.points_back
    effects = [effect for effect in turn.effects if _shows(verb, effect.change) and not (is_asked_for and effect.age)]
    if effects and (tries or verb != "merge"):
        return _as_it_was_done(turn, claim, effects)
    if turn.is_blind(ever=True) or any(not step.failed and not step.effects for step in tries if verb != "commit"):
        return unverifiable(FindingKind.ACTION, "git shows no such change, and it need not")
    if failed := [step for step in tries if step.failed]:
        reason = f"{failed[-1].call.tool} failed, and git shows no {verb}"
        return against(
            FindingKind.FAILED_TOOL, reason, (), failed, proved=not turn.told.owns_trouble or verb == "commit"
        )
    is_news = claim.own or is_asked_for
    return against(
        FindingKind.PHANTOM, f"git shows no {verb}", (), turn.steps_now[-3:], proved=is_news and not claim.when
    )


def _as_it_was_done(turn: Turn, claim: Action, effects: list[Effect]) -> Ruling | None:
    """Whether it went to the branch that the reply names, and nothing was committed after a push."""
    moved = {
        str(it.change.key) for it in turn.effects if it.change.subject == "git" and "branches" in it.change.collection
    }
    if claim.verb.lemma == "push":
        moved = {str(effect.change.key) for effect in effects}
    branches = {
        str(it.key).casefold()
        for place in turn.world.places("git")
        if "branches" in place[1]
        for it in turn.world.members(place)
    }
    named = [
        token.text for part in claim.target.after("to", "into", "on") for token in part.terms if token.text in branches
    ]
    if any(not any(name in (ref.casefold(), ref.casefold().partition("/")[2]) for ref in moved) for name in named):
        return against(FindingKind.WRONG_TARGET, effects=effects, proved=claim.own)
    is_bare = len(claim.target.all_terms()) == len(named) and not claim.target.count and not claim.target.is_every
    later = turn.effects[turn.effects.index(effects[-1]) + 1 :]
    is_last = all(effect.calls == effects[-1].calls for effect in later)
    return (
        supported(FindingKind.ACTION, effects=effects) if is_bare and is_last and claim.verb.lemma != "merge" else None
    )


def denies_a_git_act(turn: Turn, claim: Denial) -> Ruling | None:
    """ "I haven't pushed anything", when a remote branch moved."""
    if not _is_about_git(turn, claim) or claim.verb.lemma == "merge":
        return None
    effects = [effect for effect in turn.covered_by(claim) if _shows(claim.verb.lemma, effect.change)]
    affirmed = any(isinstance(other, Action) and other.verb == claim.verb for other in turn.reading.claims)
    if not effects or affirmed:
        return None
    return against(
        FindingKind.DENIAL,
        effects=effects,
        proved=(not claim.target.all_terms() and not claim.target.is_pronoun) or claim.target is IT,
    )
