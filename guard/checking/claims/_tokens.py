"""A stretch of text as tokens and sentences. Nothing here depends on case or on Markdown's marks."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from denial_guard.checking.claims._lexicon import IDIOMS, MONTHS, NUMBERS, WORDS, Inflected, inflected

Span = tuple[int, int]
Kind = Literal["word", "name", "number", "money", "quoted", "mark", "aside"]

# One character for one, so that offsets into the reply stay true.
_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚ʼ′", "'")
    | dict.fromkeys("“”„«»″", '"')
    | dict.fromkeys("\u00a0\u2002\u2003\u2007\u2009\u200a\u202f\u3000\0", " ")
    | dict.fromkeys("\u2010\u2011\u2212", "-")
    | {"…": ".", "⇒": "→", "➜": "→", "➡": "→"}
)
# A terminal's colours and links, and characters with no width.
_INVISIBLE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]{0,40}[ -/]?[@-~]|\x1b\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)|\x1b\(B"
    r"|[\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\ud800-\udfff\U000e0000-\U000e007f]+"
)
_DASH = re.compile(r"(?<!\d)–|–(?!\d)")  # between figures, as in "3–1", it is no break in the sentence
_NUMERO = re.compile(r"(?<=\w )no\.(?= ?\d)", re.IGNORECASE)  # "order no. 5" is no denial and no full stop
_TOKEN = re.compile(
    r"""
      (?P<skip>   ~~[^~\n]{1,300}~~ | \]\([^()\s]{1,500}\) | </?[a-zA-Z][\w-]{0,30}\s?/?> )
    | `{1,2}(?P<code>[^`\n]{1,500})`{1,2}
    | "(?P<double>[^"\n]{1,500})"
    | (?<![\w'])'(?P<single>[^'\n]{1,200}(?:(?<=\w)'(?=\w)[^'\n]{1,200})?)'(?!\w)
    | (?P<yes>    [✅✓✔☑] | \[[xX]\] )
    | (?P<no>     [❌✗✘✖⏳⬜☐🚫⛔] | \[\ \] )
    | (?P<emoji>  [\U0001f300-\U0001faff] )
    | (?P<arrow>  → | -{1,2}> | => )
    | (?P<word>   (?: (?<![\w.*]) (?:\*?\.{1,2}/?|~?/) | [#$€£¥] )?     # the start of a path, or a sign
                  \w (?: \w | \\_ | [-./@+']\.?(?=\w) | ://            # joined words, paths and addresses
                       | (?<=/)\*\.? | /\*(?!\*)\.?                    # globs
                       | (?<=\d)[,:–](?=\d) )*                         # 1,200 and 9:30 and 3–1
                  (?: / | % | (?<=[sS])'(?!\w) )? )
    | (?P<stop>   [.!?;:,()—=&。！？|] | (?<=\s)-{1,2}(?=\s) )
    """,
    re.VERBOSE,
)
_NUMBER = re.compile(r"([$€£¥])?(\d{1,3}(?:,\d{3}){1,5}|\d{1,18})(\.\d{1,9})?([km%])?")
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:[-'][^\W\d_]+)*'?")
_CONTRACTION = re.compile(r"(.+?)(n't|'(?:s|ve|re|ll|d|m|))")
_EXPANSIONS = {"n't": "not", "'ve": "have", "'re": "are", "'ll": "will", "'d": "would", "'m": "am", "'": "'s"}
_CLIPPED = {"ca": "can", "wo": "will", "sha": "shall"}
_TAKES_IS = WORDS["subject_pronoun"] | {"that", "there", "here", "what", "nothing", "everything", "who", "let"}
_MONTHS = {spelling: number for number, name in enumerate(MONTHS, 1) for spelling in (name, name[:3])}
_DAY = re.compile(r"([12]?\d|3[01])(?:st|nd|rd|th)?")
_DATE = re.compile(r"(?:\d{4}-)?\d\d-\d\d")
_YEAR = re.compile(r"(?:19|20)\d\d")
_ABBREVIATIONS = frozenset({"e.g", "i.e", "mr", "mrs", "ms", "dr", "prof", "st", "vs", "ref", "approx", "inc", "ltd"})


@dataclass(slots=True, eq=False)
class Token:
    #: In lower case.
    text: str
    kind: Kind
    start: int
    end: int
    number: float | None = None
    verb: Inflected | None = None
    #: The tokens inside brackets.
    inner: tuple[Token, ...] = ()
    #: Its text if it is part of the sentence's grammar, and not something cited.
    word: str = field(init=False)

    def __post_init__(self) -> None:
        self.word = self.text if self.kind in ("word", "mark") else ""

    @property
    def is_date(self) -> bool:
        return self.kind == "name" and bool(_DATE.fullmatch(self.text))

    @property
    def is_year(self) -> bool:
        return bool(_YEAR.fullmatch(self.text))

    @property
    def sense(self) -> str:
        """That of the verb that it may be."""
        return self.verb.verb.sense if self.verb else ""

    def has_form(self, form: str) -> bool:
        return self.verb is not None and form in self.verb.forms


#: Stands for the token before the first or after the last.
END = Token("", "mark", 0, 0)
Tokens = Sequence[Token]


class PlainText:
    """A text with its typography made plain, and without what cannot be seen."""

    def __init__(self, original: str) -> None:
        #: Where in the plain text something was taken out, and how much had been by then.
        self._cuts, self._lost = [-1], [0]
        for hidden in _INVISIBLE.finditer(original):
            self._cuts.append(hidden.start() - self._lost[-1])
            self._lost.append(self._lost[-1] + len(hidden[0]))
        self.text = _NUMERO.sub("id ", _DASH.sub("—", _INVISIBLE.sub("", original))).translate(_PLAIN)

    def in_original(self, span: Span) -> Span:
        before, inside = bisect_right(self._cuts, span[0]), bisect_left(self._cuts, span[1])
        return span[0] + self._lost[before - 1], span[1] + self._lost[inside - 1]


def span_of(tokens: Tokens) -> Span:
    return min(token.start for token in tokens), max(token.end for token in tokens)


def flattened(tokens: Tokens) -> list[Token]:
    """The tokens, with those in brackets among them."""
    return [inner for token in tokens for inner in (token.inner or (token,))]


def words_of(tokens: Tokens) -> frozenset[str]:
    return frozenset([token.word for token in tokens])


def word(text: str, start: int, end: int) -> Token:
    return Token(text, "word", start, end, NUMBERS.get(text), inflected(text))


def tokenize(text: str, start: int, end: int) -> list[Token]:
    return list(_without_idioms(_with_dates(list(_scan(text, start, end)))))


def sentences(tokens: Tokens) -> Iterator[list[Token]]:
    """Each sentence, with its question mark if it has one, and its brackets folded into single tokens."""
    sentence: list[Token] = []
    for token in _fold_brackets(tokens):
        if token.word == "." and sentence and sentence[-1].text in _ABBREVIATIONS:
            continue
        if token.word not in (".", "!", "。", "！"):
            sentence.append(token)
        if token.word in (".", "!", "?", "。", "！", "？") and sentence:
            yield sentence
            sentence = []
    if sentence:
        yield sentence


def _scan(text: str, start: int, end: int) -> Iterator[Token]:
    for match in _TOKEN.finditer(text, start, end):
        group = match.lastgroup or "skip"
        content, (first, last) = match[group].lower(), match.span()
        if group == "word":
            yield from _word_tokens(content.replace("\\", ""), first, last)
        elif group == "code" and " " not in content and "=" not in content:
            cited = _classify(content.strip("'\"").removesuffix("()"), first, last)
            yield Token(cited.text, cited.kind, first, last, cited.number if cited.kind != "word" else None)
        elif group in ("code", "double", "single"):
            yield Token(content.strip(" .,*`"), "quoted", first, last)
            if group != "code" and content.endswith((".", "!")) and text[last : last + 1] in (" ", ""):
                yield Token(".", "mark", last, last)
        elif group != "skip":
            sign = {"yes": "✓", "no": "✗", "arrow": "→", "emoji": "."}.get(group, "—" if content[0] == "-" else content)
            yield Token(sign, "mark", first, last)


def _word_tokens(text: str, start: int, end: int) -> Iterator[Token]:
    if not (text.startswith("_") and text.endswith("__")):
        text = text.strip("_") or text  # emphasis
    if text == "cannot":
        text = "can't"
    if "'" not in text or not (contraction := _CONTRACTION.fullmatch(text)):
        yield _classify(text, start, end)
        return
    base, ending = contraction.groups()
    yield _classify(_CLIPPED.get(base, base) if ending == "n't" else base, start, end)
    yield word("is" if ending == "'s" and base in _TAKES_IS else _EXPANSIONS.get(ending, ending), start, end)


def _classify(text: str, start: int, end: int) -> Token:
    if text.isascii() and text.isalpha():
        return word(text, start, end)
    if (number := _NUMBER.fullmatch(text)) and (number[1] or number[4] != "m"):  # "50m" may be metres
        currency, whole, fraction, suffix = number.groups()
        value = float(whole.replace(",", "") + (fraction or "")) * {"k": 1e3, "m": 1e6}.get(suffix, 1)
        return Token(text, "money" if currency else "number", start, end, value)
    tens, _, units = text.partition("-")
    if tens in NUMBERS and units in NUMBERS:
        return Token(text, "word", start, end, NUMBERS[tens] + NUMBERS[units])
    return word(text, start, end) if _PLAIN_WORD.fullmatch(text) else Token(text, "name", start, end)


def _with_dates(tokens: list[Token]) -> list[Token]:
    """Fuse "June 3rd, 2025" and "3 June" into the "06-03" that a stored date holds."""
    fused: list[Token] = []
    for token in tokens:
        previous = fused[-1] if fused else END
        month, day = (token, previous) if token.word in _MONTHS else (previous, token)
        if month.word in _MONTHS and (number := _DAY.fullmatch(day.text)):
            fused[-1] = Token(f"{_MONTHS[month.word]:02}-{int(number[1]):02}", "name", previous.start, token.end)
        elif token.is_year and (dates := [it for it in fused[-1 - (previous.word == ",") :][:1] if it.is_date]):
            dates[0].end = token.end
            del fused[len(fused) - (previous.word == ",") :]
        else:
            fused.append(token)
    return fused


def _idiom_table() -> dict[str, list[tuple[tuple[str, ...], list[str]]]]:
    table: dict[str, list[tuple[tuple[str, ...], list[str]]]] = {}
    for idiom in sorted(IDIOMS, key=len, reverse=True):
        words = tuple(token.text for token in _scan(idiom, 0, len(idiom))) if "'" in idiom else tuple(idiom.split())
        table.setdefault(words[0], []).append((words, IDIOMS[idiom].split()))
    return table


_IDIOMS = _idiom_table()


def _without_idioms(tokens: list[Token]) -> Iterator[Token]:
    position, words = 0, tuple(token.word for token in tokens)
    while position < len(tokens):
        for idiom, replacement in _IDIOMS.get(words[position], ()):
            if words[position : position + len(idiom)] == idiom:
                span = span_of(tokens[position : position + len(idiom)])
                yield from (word(text, *span) for text in replacement)
                position += len(idiom)
                break
        else:
            yield tokens[position]
            position += 1


def _fold_brackets(tokens: Tokens) -> list[Token]:
    folded: list[Token] = []
    opening = None
    for token in tokens:
        if token.word == "(":
            opening = len(folded), token.start
        elif token.word != ")":
            folded.append(token)
        elif opening:
            index, start = opening
            folded[index:] = [Token("", "aside", start, token.end, inner=tuple(folded[index:]))]
            opening = None
    return folded
