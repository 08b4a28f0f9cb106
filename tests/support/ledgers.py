"""A small application with a ledger, and direct access to what that stores."""

import copy
from contextlib import closing

from denial_guard import Guard
from denial_guard.ledger._location import store_at
from denial_guard.ledger._reading import reading
from denial_guard.ledger._verifying import verify
from denial_guard.probes import State

USERS = {
    1: {"id": 1, "name": "Ada", "ssn": "078-05-1120"},
    2: {"id": 2, "name": "Grace", "ssn": "219-09-9999"},
    3: {"id": 3, "name": "Edsger", "ssn": "457-55-5462"},
}


class Worker:
    """One process's guard. Workers that are given the same `data` share it, as they would a database."""

    def __init__(self, ledger, data=None, *, shared=None, **options):
        self.data = {"users": copy.deepcopy(USERS)} if data is None else data
        probe = State(lambda: self.data, shared=shared)
        self.guard = Guard(probe, ledger=ledger, **{"on_contradiction": "trace", "telemetry": False, **options})

        @self.guard.tool
        def delete_user(id):
            return self.data["users"].pop(id)["name"]

        @self.guard.tool
        def update_user(id, **values):
            self.data["users"][id].update(values)

        @self.guard.tool
        def run(work):
            return work()

        self.delete_user, self.update_user, self.run = delete_user, update_user, run

    def resume(self, session_id="s"):
        with self.guard.session(session_id) as session:
            return session


def execute(location, statement, *values):
    """Run a statement on a ledger's tables, behind the guard's back."""
    with closing(store_at(str(location))) as store:
        return store.rows(statement if statement.startswith("SELECT") else f"{statement} RETURNING 1", *values)


def stored_text(location):
    return repr(execute(location, "SELECT * FROM ledger.records"))


def problems(location, *heads):
    with reading(str(location)) as store:
        return verify(store, heads).problems
