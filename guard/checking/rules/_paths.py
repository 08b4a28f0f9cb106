"""Linking what is written as a path to files."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._things import Thing
from denial_guard.checking.rules._vocabulary import FILE_TYPES
from denial_guard.checking.rules._world import World

_PATH = re.compile(r"(?!.*(?:://|@))[\w.*/ ()+~-]+")


def link_path(world: World, text: str) -> Link | None:
    """The files that a path, base name, folder or pattern stands for; None if it is none of those."""
    places, path = world.places("file"), _trimmed(text)
    if not places or not _PATH.fullmatch(text) or not path.strip("./*"):
        return None
    complete = world.search_all(places, [path.rpartition("/")[2]])
    things = [thing for place in places for thing in world.members(place)]
    for matches in _MATCHERS:
        if found := [thing for thing in things if any(matches(known.casefold(), path) for known in thing.paths)]:
            is_folder = matches is _is_under or all(thing.subject == "folder" for thing in found)
            return Link(_inside(things, path) if is_folder else found, places, "file", container=is_folder, named=True)
    if not looks_like_path(text) and not _has_folders(path, things):
        return None
    ignored = any((ignores := world.collections[place].ignores) and ignores(path) for place in places)
    outside = text.startswith(("/", "~", "..")) or "*" in text or (text.startswith(".") and path[1:] in FILE_TYPES)
    if ignored or outside or not complete:
        return Link(unseen=True)
    return Link([], places, "file", named=True, missing=text)


def _trimmed(text: str) -> str:
    return text.removeprefix("./").rstrip("/")


def _inside(things: list[Thing], folder: str) -> list[Thing]:
    """The folder, and all that is or was in it."""
    return [thing for thing in things if any(_is_under(f"{known.casefold()}/", folder) for known in thing.paths)]


def _has_folders(path: str, things: list[Thing]) -> bool:
    """Tells "src/main" from "and/or": it is deep, or starts with a folder that exists."""
    folders = {known.partition("/")[0].casefold() for thing in things for known in thing.paths if "/" in known}
    return path.count("/") > 1 or ("/" in path and path.partition("/")[0] in folders)


def link_folder(world: World, word: str) -> Link | None:
    """The folder that a plain word names: "the inbox", "your backups"."""
    link = link_path(world, word) or link_path(world, word + "s")
    return link if link and link.container else None


def looks_like_path(text: str) -> bool:
    name = text.rpartition("/")[2]
    if re.fullmatch(r"\.[a-z]{2,}rc|\.git[a-z]+|\.env[.\w]*", name):
        return True
    return " " not in text and ((not name and "/" in text) or ("." in name and name.rpartition(".")[2] in FILE_TYPES))


def is_at(thing: Thing, text: str) -> bool:
    """Whether a file is now at a path, or under it."""
    path, now = _trimmed(text), str(thing.key).casefold()
    return thing.now is not None and any(matches(now, path) for matches in _MATCHERS)


def _is_exactly(known: str, path: str) -> bool:
    return known == path


def _is_under(known: str, path: str) -> bool:
    return f"/{path}/" in f"/{known}"


def _ends_with(known: str, path: str) -> bool:
    absolute = path.startswith(("/", "~")) and path.endswith(f"/{known}")
    from_one_above = "/" in known and path.partition("/")[2] == known
    return known.endswith((f"/{path}", f" {path}")) or absolute or from_one_above


def _fits_pattern(known: str, path: str) -> bool:
    return ("*" in path or path.startswith(".")) and fnmatchcase(known, f"*{path}")


#: The ways in which a written path may fit a known one, strictest first.
_MATCHERS = (_is_exactly, _is_under, _ends_with, _fits_pattern)
