"""Small stores for tests of recording."""

from denial_guard import Guard
from denial_guard.probes import State


def guarded_dict(rows=5, *, shared=None, **options):
    """A guard over `{1: {...}, 2: {...}}`, which it knows as the collection "articles", and that dict."""
    articles = {key: {"title": f"Article {key}"} for key in range(1, rows + 1)}
    return Guard(State(lambda: {"articles": articles}, shared=shared), **options), articles


def keys(call):
    return [change.key for change in call.changes]


class Finished(list):
    """An observer that is the list of the calls that have finished."""

    def call_finished(self, call):
        self.append(call)
