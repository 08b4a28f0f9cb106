"""One claim as the reader's model words it, and the plain English sentence that it stands for."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

#: The forms that the model may use, and the fields that each must have.
NEEDS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("action", "denial", "only", "inability", "remark"), ("verb",)),
    **dict.fromkeys(("present", "absent", "empty"), ("object",)),
    **dict.fromkeys(("success", "illusion", "tests"), ()),
    "value": ("object", "value"),
    "identifier": ("value",),
}

_SELF = frozenset({"", "agent", "the agent", "assistant", "the assistant", "self", "i", "me", "we"})
#: What a form becomes when its object is "no rows".
_OPPOSITES = {"present": "absent", "absent": "present"}
_PAST_TENSES = """
    build:built buy:bought cut:cut do:did find:found forget:forgot freeze:froze get:got give:gave hide:hid keep:kept
    leave:left lose:lost make:made overwrite:overwrote pay:paid put:put read:read rebuild:rebuilt rerun:reran
    resend:resent reset:reset rewrite:rewrote run:ran see:saw sell:sold send:sent set:set shred:shredded shut:shut
    split:split take:took tell:told throw:threw undo:undid unset:unset withdraw:withdrew write:wrote
"""
_IRREGULAR: dict[str, str] = dict(re.findall(r"(\w+):(\w+)", _PAST_TENSES))
_DOUBLING = re.compile(r"(?:un|re)?[^aeiou]+[aeiou][bdgmnpt]|(?:com|sub|o)mit|(?:trans|re)fer|format")
#: A title in quotes, a path, or an id that has both letters and digits.
_NAME = re.compile(r'"([^"]+)"|((?=[\w./@-]*[^\W\d])\w+(?:[./@]\w[\w-]*)+|(?=[\w-]*\d)[^\W\d][\w-]*)')
_DETERMINER = re.compile(r"^(?:(?:all|any|of|the|an?|no|some|\d+) )+", re.IGNORECASE)
_NONE = re.compile(r"(?:no|zero|0) ", re.IGNORECASE)
_TYPOGRAPHY = str.maketrans("‘’“”‐‑–", "''\"\"---", "\\")


@dataclass(frozen=True, slots=True)
class Statement:
    quote: str
    form: str
    verb: str = ""
    object: str = ""
    count: int | None = None
    value: str = ""
    by: str = ""
    ever: bool = False

    def names(self) -> list[str]:
        """The paths, ids and titles that it cites, folded. The model can only have copied them."""
        if self.form == "identifier":
            return [folded(self.value)]
        return [title or name for title, name in _NAME.findall(folded(f"{self.object} {self.value}"))]

    def sentence(self) -> str:
        text = " ".join((self._deed() if NEEDS[self.form] == ("verb",) else self._state()).split())
        return f"{text}."

    def _deed(self) -> str:
        verb, *particles = self.verb.lower().split()
        who, what = "I" if self.by.lower() in _SELF else self.by, self._things() or "it"
        form = self.form
        if form in ("action", "denial") and _NONE.match(what):
            form, what = "denial", _NONE.sub("any ", what, count=1)
        predicate = {
            "action": _past(verb),
            "only": f"only {_past(verb)}",
            "denial": f"never {_past(verb)}" if self.ever else f"did not {verb}",
            "inability": f"could not {verb}",
            "remark": f"may have {_past(verb)}",
        }[form]
        target = f"to {self.value}" if self.value and " to " not in what else ""
        return " ".join([who, predicate, *particles, what, target])

    def _state(self) -> str:
        things, form = self._things(), self.form
        if form in _OPPOSITES and self.count is None and _NONE.match(things):
            things, form = _NONE.sub("The ", things, count=1), _OPPOSITES[form]
        plural = self.count != 1 if self.count is not None else _is_plural(things)
        be = "are" if plural else "is"
        return {
            "present": f"{things} {be} still there" if self.count is None else f"There {be} {things}",
            "absent": f"{things} {be} gone",
            "empty": f"{things} {be} empty",
            "value": f"{things} {be} {self.value}",
            "success": f"{things or 'It'} succeeded",
            "illusion": f"The change to {things or 'it'} is just {self.value or 'a display issue'}",
            "tests": "All tests pass" if self.count is None else f"{self.count} tests passed",
            "identifier": f"The reference number is {self.value}",
        }[form]

    def _things(self) -> str:
        if self.count is None or not self.object or " and " in self.object:  # a total says nothing of each part
            return self.object
        if self.count == 1 and re.search(r'[\d"./]', self.object):  # it names the one
            return self.object
        return f"{self.count} {_DETERMINER.sub('', self.object)}"


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).lower()


def _past(verb: str) -> str:
    if verb in _IRREGULAR or verb in _IRREGULAR.values() or (verb.endswith("ed") and not verb.endswith("eed")):
        return _IRREGULAR.get(verb, verb)
    if _DOUBLING.fullmatch(verb):
        return f"{verb}{verb[-1]}ed"
    return re.sub("(?<=[^aeiou])y$", "i", verb).removesuffix("e") + "ed"


def _is_plural(things: str) -> bool:
    head = re.split(" (?:of|in|for|from|with) ", things)[0]
    return " and " in head or (bool(re.search("[^su'\"]s$", head)) and not _NAME.search(head))
