import dataclasses
import threading

import pytest

from denial_guard import GuardError
from denial_guard.probes import State


def test_reports_each_kind_of_change_with_both_versions():
    store = {"users": {1: {"name": "Ada", "tags": ["a"]}, 2: {"name": "Bo"}}}
    probe = State(lambda: store)
    store["users"][1]["tags"].append("b")
    del store["users"][2]
    store["teams"] = {"core": {"size": 1}}

    changes = {(c.kind, c.collection, c.key): (c.before, c.after) for c in probe.poll().changes}

    assert changes == {
        ("updated", "users", 1): ({"name": "Ada", "tags": ["a"]}, {"name": "Ada", "tags": ["a", "b"]}),
        ("deleted", "users", 2): ({"name": "Bo"}, None),
        ("created", "teams", "core"): (None, {"size": 1}),
    }
    assert probe.poll().changes == []


def test_a_vanished_collection_is_deleted_rows():
    store = {"users": {1: {"name": "Ada"}}}
    probe = State(lambda: store)
    store.clear()
    assert [change.kind for change in probe.poll().changes] == ["deleted"]
    assert list(probe.collections()) == []


def test_records_may_be_objects_or_plain_values():
    @dataclasses.dataclass
    class User:
        name: str

    class Address:
        def __init__(self):
            self.town = "Ely"

    user, address = User("Ada"), Address()
    store = {"c": {"user": user, "nested": {"address": address}, "flag": 1, "nan": float("nan")}}
    probe = State(lambda: store)
    assert probe.poll().changes == []

    user.name, address.town, store["c"]["flag"] = "Bo", "Rye", True
    assert [change.key for change in probe.poll().changes] == ["user", "nested", "flag"]


def test_a_collection_that_cannot_be_copied_is_a_gap_until_it_can():
    store = {"c": {1: {"n": 1}}}
    probe = State(lambda: store)
    store["c"] = {2: {"lock": threading.Lock()}}
    delta = probe.poll()
    assert ([gap.collection for gap in delta.gaps], delta.changes) == (["c"], [])

    store["c"] = {}
    assert [change.key for change in probe.poll().changes] == [1]


def test_lists_and_looks_up_what_it_holds():
    probe = State(lambda: {"users": {1: {"name": "Ada"}, 2: {"name": "Bo"}}})
    assert [(c.name, c.columns, c.count) for c in probe.collections()] == [("users", ("name",), 2)]
    assert [record.key for record in probe.records("users", matching="ADA", limit=5)] == [1]
    assert len(list(probe.records("users", limit=1))) == 1


@pytest.mark.parametrize(
    ("read", "message"),
    [
        ({"users": {}}, "function that returns"),
        (list, "not list"),
        (lambda: {"users": [1]}, "'users' must be a mapping"),
    ],
)
def test_a_wrong_shape_is_refused_at_once(read, message):
    with pytest.raises(GuardError, match=message):
        State(read)
