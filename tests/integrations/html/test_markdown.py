import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markupsafe import Markup

from denial_guard.integrations._html._markdown import MAX_MARKDOWN, Text, pieces


def html(reply):
    return "".join(piece if isinstance(piece, Markup) else piece.text for piece in pieces(reply))


def shown(reply, words):
    """The text on the page that comes from these words of the reply."""
    span = range(reply.index(words), reply.index(words) + len(words))
    texts = [piece for piece in pieces(reply) if isinstance(piece, Text)]
    return "".join(character for text in texts for character, at in zip(*text, strict=True) if at in span)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (
            "I **deleted** `a_b.md`\nand ~~more~~",
            "<p>I <strong>deleted</strong> <code>a_b.md</code><br>and <s>more</s></p>",
        ),
        ("# Done\n- one\n- two", '<p class="heading">Done</p><ul><li>one</li><li>two</li></ul>'),
        ("3. a\n7. b", '<ol><li value="3">a</li><li value="7">b</li></ol>'),
        ("```sql\nDELETE\n\tFROM t\n```", "<pre><i>sql</i>DELETE\n\tFROM t</pre>"),
        ("[é](javascript:é)", '<p><span class="link">é</span> <span class="address">javascript:é</span></p>'),
        ("[gone]: deleted\n\n&amp; \\*", "<p>[gone]: deleted</p><p>&amp; *</p>"),
    ],
)
def test_markdown_is_rendered(reply, expected):
    assert html(reply) == expected


@pytest.mark.parametrize(
    ("reply", "words", "text"),
    [
        ("1. 1 row was kept.", "1 row", "1 row"),
        ("Done. **I deleted** *2* rows. Done.", "I deleted** *2* rows", "I deleted 2 rows"),
        ("> one\r\n> two three\r\n\r\nfour", "two three", "two three"),
        ("| a | b |\n|---|---|\n| x \\| y | gone |", "gone", "gone"),
        ("See [this](http://x/kept 'kept'), kept it", ", kept", ", kept"),
        ("已完成我删除了文章谢谢", "我删除了文章", "我删除了文章"),
    ],
)
def test_each_character_keeps_its_place(reply, words, text):
    assert "verbatim" not in html(reply)
    assert shown(reply, words) == text


@pytest.mark.parametrize(
    "reply", ["| a |\n|---|\n| b | I deleted it |", ">" * 200 + " deep", "*a*" + " " * MAX_MARKDOWN]
)
def test_what_markdown_would_hide_or_is_too_long_is_shown_as_written(reply):
    assert html(reply) == f'<p class="verbatim">{reply}</p>'


PARTS = [*"*_`~[]()|>#-\\\n\t !<&\0é7x", "```", "\n\n", "1. ", "|---|", "](", "\r\n", "<b>"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PARTS), max_size=30).map("".join))
def test_no_letter_is_lost_or_moved(reply):
    texts = [piece for piece in pieces(reply) if isinstance(piece, Text)]
    letters = [(at, character) for text in texts for character, at in zip(*text, strict=True) if character.isalpha()]
    assert letters == [(found.start(), found[0]) for found in re.finditer(r"[^\W\d_]", reply)]
