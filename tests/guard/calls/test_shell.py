import pytest

from denial_guard.calls._shell import commands


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("rm a.txt # it's old", ["rm", "a.txt"]),
        ("rm 'a # b' c#d", ["rm", "a # b", "c#d"]),
        ("for f in a b; do rm a; done", ["rm", "a"]),
        ("if test -f a; then ! rm a; fi", ["rm", "a"]),
        ("{ nohup rm a; }", ["rm", "a"]),
    ],
)
def test_a_command_is_found_beside_comments_and_keywords(line, words):
    assert [command.words for command in commands(line) if command.program == "rm"] == [words]
