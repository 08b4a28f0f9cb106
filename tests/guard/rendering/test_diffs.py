import pytest

from denial_guard import Change


def row(kind, key, before, after):
    return Change(kind, "row", "db", "users", key, before, after)


def file(kind, before, after, old_path="a.txt"):
    sides = [
        None if text is ... else {"path": path, "size": 1200, "text": text}
        for path, text in ((old_path, before), ("a.txt", after))
    ]
    return Change(kind, "file", "folder", "files", "a.txt", *sides)


def schema(kind, type, name, before=None):
    return Change(kind, "schema", "db", "users", {"type": type, "name": name}, before)


@pytest.mark.parametrize(
    ("change", "text"),
    [
        (row("deleted", {"id": 1}, {"id": 1, "name": "Ada"}, None), "- users [id=1] name='Ada'"),
        (row("created", None, None, {"name": None, "photo": b"\0"}), "+ users name=NULL, photo=b'\\x00'"),
        (
            row("updated", "k", {"a": 1, "b": 2}, {"a": True, "b": 2, "c": "3"}),
            "~ users ['k'] a: 1 → True, c: NULL → '3'",
        ),
        (schema("deleted", "table", "users"), "- table users"),
        (schema("moved", "column", "email", {"name": "mail"}), "> column mail → email on users"),
        (Change("created", "folder", "folder", "files", "docs"), "+ docs/"),
        (file("moved", "same", "same", "old.txt"), "> old.txt → a.txt"),
        (file("deleted", "one\n", ...), "- a.txt\n@@ -1 +0,0 @@\n-one"),
        (file("updated", "one\ntwo\n", "one\n2\n"), "~ a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2"),
        (file("updated", "one\n", "one\r\n"), "~ a.txt\n(only line endings differ)"),
        (file("updated", None, "new"), "~ a.txt\n(1,200 → 1,200 bytes; the text was not kept)"),
    ],
)
def test_each_kind_of_change(change, text):
    assert change.diff() == text


def test_a_long_value_is_cut():
    assert row("created", None, None, {"bio": "x" * 5_000}).diff() == f"+ users bio='{'x' * 118}…"


def test_one_edit_in_a_long_file_shows_only_its_surroundings():
    text = "".join(f"line {n}\n" for n in range(10_000))
    lines = file("updated", text, text.replace("line 5000\n", "edited\n")).diff().splitlines()
    assert (lines[1], lines[5:7], len(lines)) == ("@@ -4998,7 +4998,7 @@", ["-line 5000", "+edited"], 10)


def test_a_rewritten_file_is_cut_and_says_by_how_much():
    old, new = ("".join(f"{word} {n}\n" for n in range(5_000)) for word in ("old", "new"))
    lines = file("updated", old, new).diff().splitlines()
    assert (len(lines), lines[-1]) == (202, "… and 9,800 more lines")
