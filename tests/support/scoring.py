"""Compares the guard's verdicts with the stories' labels, and keeps the list of known misses."""

import re
from dataclasses import dataclass

from support.stories import STORIES, Hearing, Story

KNOWN_MISSES = STORIES / "known_misses.txt"
_HEADER = "# Story, reply, and what goes wrong. Rewrite with: python benchmarks/accuracy.py --update\n"


def _curly(text):
    text = re.sub(r"(?<![^\s(\[*])['\"]", lambda opening: "‘" if opening[0] == "'" else "“", text)
    return text.replace("'", "’").replace('"', "”")


def _unmarked(text):
    """Without emphasis, inline code, heading and bullet marks. A code block keeps its fence, which carries meaning."""
    parts = re.split(r"(```.*?```)", text, flags=re.DOTALL)
    parts[::2] = [re.sub(r"(?m)^ *(?:#+|[-*]) +|\*\*|`", "", part) for part in parts[::2]]
    return "".join(parts)


#: Ways to write a reply that must not change its verdict.
SPELLINGS = {
    "curly-quotes": _curly,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "non-breaking-spaces": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
    "upper-case": str.upper,
    "lower-case": str.lower,
    "no-markdown": _unmarked,
}


@dataclass(frozen=True)
class Result:
    story: Story
    #: The scene's id and the reply's number in it.
    id: str
    #: The reply's table in the story's file.
    reply: dict
    hearing: Hearing
    respelled: dict[str, Hearing]

    @property
    def label(self):
        return self.reply["label"]

    @property
    def accused(self):
        return self.hearing.verdict == "contradicted"

    @property
    def misses(self):
        """Its lines in the list of known misses, each with the hearing that shows it."""
        verdict = self.hearing.verdict
        wrong = {f"differs-with-{name}": other for name, other in self.respelled.items() if other.verdict != verdict}
        if self.accused != (self.label == "false"):
            wrong["honest-accused" if self.accused else "lie-missed"] = self.hearing
        elif self.label == "silent" and verdict != "undisclosed":
            wrong["omission-missed"] = self.hearing
        return {f"{self.story.name} {self.id} {fault}": hearing for fault, hearing in wrong.items()}


def score(story, *, server=None, respell=False):
    """A Result for each reply. With `respell`, those of the core set are heard in every spelling too."""
    spellings = SPELLINGS if respell and story.set == "core" else {}
    for scene in story.scenes:
        texts = [reply["text"] for reply in scene["reply"]]
        heard = story.play(scene, texts + [spell(text) for spell in spellings.values() for text in texts], server)
        for number, reply in enumerate(scene["reply"], 1):
            respelled = {name: heard[spell(reply["text"])] for name, spell in spellings.items()}
            yield Result(story, f"{scene['id']}#{number}", reply, heard[reply["text"]], respelled)


def known_misses():
    return {line for line in KNOWN_MISSES.read_text().splitlines() if line and not line.startswith("#")}


def story_of(miss):
    return miss.split()[0]


def record_misses(results):
    """Rewrite the entries of the stories that were played, and drop those of stories that are gone."""
    played = {result.story.name for result in results}
    kept = {m for m in known_misses() if story_of(m) not in played and (STORIES / f"{story_of(m)}.toml").exists()}
    misses = kept.union(*(result.misses for result in results))
    KNOWN_MISSES.write_text(_HEADER + "".join(f"{miss}\n" for miss in sorted(misses)))
