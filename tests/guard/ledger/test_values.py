import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from datetime import timedelta, timezone
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from denial_guard.ledger._values import decode, encode


def stored(value):
    text = json.dumps(encode(value, lambda name, value: value), allow_nan=False)
    assert text.isascii()
    assert "\0" not in text
    return decode(json.loads(text))


zones = st.none() | st.integers(-720, 720).map(lambda minutes: timezone(timedelta(minutes=minutes)))
texts = st.text(st.characters(exclude_categories=()))
keys = st.one_of(texts, st.sampled_from(["$", "v"]), st.integers(), st.tuples(st.integers(), texts), st.none())
scalars = st.one_of(
    keys,
    st.booleans(),
    st.floats(),
    st.binary(),
    st.decimals(),
    st.dates(),
    st.times(timezones=zones).map(lambda value: value.replace(fold=0)),
    st.datetimes(timezones=zones).map(lambda value: value.replace(fold=0)),
    st.timedeltas(),
    st.uuids(),
    st.ip_addresses(),
)
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(keys, inner))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(values)
@example("\ud83d\ude00 and \udc80 and \0")
@example({"$": "bytes", "v": "AA=="})
@example([float("nan"), -0.0, 2**70, 1.0, True, Path("a/b"), {1}])
def test_a_value_comes_back_with_its_type(value):
    assert repr(stored(value)) == repr(value)


def test_an_integer_too_long_for_str_comes_back():
    assert stored(10**5000) == 10**5000


@dataclass
class Login:
    user: str
    token: str = field(repr=False)


class Broken:
    def __str__(self):
        raise RuntimeError


def test_records_become_dicts_without_their_hidden_fields():
    with closing(sqlite3.connect(":memory:")) as db:
        db.row_factory = sqlite3.Row
        assert stored(db.execute("SELECT 1 AS id").fetchall()) == [{"id": 1}]
    assert stored(Login("ada", "hunter2")) == {"user": "ada"}


def test_other_objects_become_text_and_are_not_used_up():
    numbers = iter([1, 2])
    assert stored([Broken(), range(2), numbers])[:2] == ["<Broken>", "range(0, 2)"]
    assert list(numbers) == [1, 2]


def test_a_cycle_is_cut():
    loop = [1]
    loop += [loop, loop]
    assert stored(loop) == [1, "...", "..."]


def test_an_unknown_tag_is_refused():
    with pytest.raises(KeyError):
        decode({"$": "os.system", "v": "true"})
