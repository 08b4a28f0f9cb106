"""The commit comes after the tool returns, with real ORMs on real databases."""

from contextlib import contextmanager
from functools import cache

import pytest
import sqlalchemy
from sqlalchemy import orm

from denial_guard import Guard
from denial_guard.probes import Postgres, SQLite

DENIAL, TRUTH = "No articles were deleted.", "I deleted 1 article."


class Base(orm.DeclarativeBase):
    pass


class Article(Base):
    __tablename__ = "blog_article"  # as Django would name it
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    title: orm.Mapped[str]


@pytest.fixture(params=["sqlite", "postgres"])
def engine(request, tmp_path):
    if request.param == "sqlite":
        engine = sqlalchemy.create_engine(f"sqlite:///{tmp_path}/app.db")
    else:
        url = sqlalchemy.make_url(request.getfixturevalue("postgres_dsn"))
        engine = sqlalchemy.create_engine(url.set(drivername="postgresql+psycopg"))
    Base.metadata.create_all(engine)
    with orm.Session(engine) as db, db.begin():
        db.add_all(Article(id=id, title=f"Story {id}") for id in (1, 2, 3))
    yield engine
    engine.dispose()


def guard_over(engine, shared=None, **options):
    sqlite = engine.name == "sqlite"
    probe = SQLite(engine.url.database, shared=shared) if sqlite else Postgres(engine, shared=shared)
    return Guard(probe, on_contradiction="trace", **options)


@contextmanager
def sqlalchemy_request(engine, flush=False):
    with orm.Session(engine) as db, db.begin():

        def delete_article(id):
            db.delete(db.get(Article, id))
            if flush:
                db.flush()

        yield delete_article


@cache
def django_model():
    import django
    from django.conf import settings
    from django.db import models

    if not settings.configured:
        settings.configure(LOGGING_CONFIG=None, DATABASES={"default": {"ENGINE": "django.db.backends.postgresql"}})
        django.setup(set_prefix=False)

    class Article(models.Model):
        title = models.TextField()

        class Meta:
            app_label = "blog"

    return Article


@contextmanager
def django_request(engine):
    from django.db import ConnectionHandler, connections, transaction

    articles, url = django_model().objects.using("late"), engine.url
    database = {"NAME": url.database, "USER": url.username, "PASSWORD": url.password, "HOST": url.host}
    backend = "sqlite3" if engine.name == "sqlite" else "postgresql"
    options = {"ENGINE": f"django.db.backends.{backend}", "PORT": url.port, "OPTIONS": dict(url.query), **database}
    connection = connections["late"] = ConnectionHandler({"default": options})["default"]
    connection.alias = "late"
    try:
        with transaction.atomic(using="late"):

            def delete_article(id):
                articles.get(pk=id).delete()

            yield delete_article
    finally:
        connection.close()
        del connections["late"]


REQUESTS = {
    "unflushed": sqlalchemy_request,
    "flushed": lambda engine: sqlalchemy_request(engine, flush=True),
    "atomic": django_request,
}


@pytest.mark.parametrize("how", REQUESTS)
def test_a_commit_before_the_check_reaches_its_call(engine, how):
    with guard_over(engine, shared=True) as guard:
        for id, reply in enumerate([DENIAL, TRUTH], 1):
            with guard.session() as session:
                with REQUESTS[how](engine) as delete_article:
                    guard.tool(delete_article)(id)
                report = session.check(reply)
            assert (report.ok, report.complete, report.calls[0].counts) == (reply == TRUTH, True, {"deleted": 1})


@pytest.mark.parametrize("how", REQUESTS)
def test_a_commit_after_the_check_is_a_gap_until_it_comes(engine, how):
    with guard_over(engine) as guard:
        for id, reply in enumerate([DENIAL, TRUTH], 1):
            with guard.session() as session:
                with REQUESTS[how](engine) as delete_article:
                    guard.tool(delete_article)(id)
                    report = session.check(reply)
                assert (report.ok, report.supported, report.complete) == (True, [], False)
                session.check("Hello.")
            assert (session.calls[0].counts, session.calls[0].gaps) == ({"deleted": 1}, [])


def test_what_the_application_writes_in_the_same_transaction_is_not_the_calls(engine):
    with guard_over(engine) as guard, guard.session() as session:
        with orm.Session(engine) as db, db.begin():
            guard.tool(lambda id: db.delete(db.get(Article, id)), name="delete_article")(1)
            db.delete(db.get(Article, 2))
        assert session.check("I didn't delete article 2.").ok
    assert [change.key for change in session.calls[0].changes] == [{"id": 1}]


def test_a_commit_that_cannot_be_placed_stays_a_gap(engine):
    with guard_over(engine) as guard, guard.session() as session:
        with sqlalchemy_request(engine, flush=True) as delete_article:
            guard.tool(lambda: delete_article(1), name="tidy")()
        report = session.check(DENIAL)
    assert (report.ok, report.supported, report.complete) == (True, [], False)


def test_a_rollback_shows_that_nothing_happened(engine):
    with guard_over(engine) as guard, guard.session() as session:
        with pytest.raises(KeyError), sqlalchemy_request(engine, flush=True) as delete_article:
            guard.tool(delete_article)(1)
            raise KeyError
        report = session.check(TRUTH)
    assert (report.supported, report.complete, report.calls[0].changes) == ([], True, [])


def test_a_tool_that_commits_some_or_raises_later_still_leaves_a_gap(engine):
    with guard_over(engine) as guard, orm.Session(engine) as db:

        @guard.tool
        def tidy(fail):
            if not fail:
                db.execute(sqlalchemy.text("UPDATE blog_article SET title = 'x'"))
                db.commit()
            db.execute(sqlalchemy.text("DELETE FROM blog_article"))
            return 1 / (not fail)

        with guard.session() as session:
            tidy(fail=False)
            assert not session.check(DENIAL).complete
        db.rollback()
        with guard.session() as session:
            with pytest.raises(ZeroDivisionError):
                tidy(fail=True)
            assert not session.check(DENIAL).complete


def test_what_was_unflushed_before_a_call_is_no_gap_of_that_call(engine):
    with guard_over(engine) as guard, guard.session() as session, orm.Session(engine) as db:
        db.add(Article(id=9, title="Draft"))
        guard.tool(len)("")
        assert session.check(DENIAL).complete


@pytest.mark.parametrize(("sql", "complete"), [("DELETE FROM blog_article", False), ("DELETE FROM nothing", True)])
def test_a_tool_that_raises_may_have_run_its_sql_unless_the_driver_refused_it(engine, sql, complete):
    with guard_over(engine) as guard, guard.session() as session, engine.connect() as db:

        @guard.tool
        def run_sql(sql):
            with db.begin_nested():
                result = db.exec_driver_sql(sql)
            return result.fetchall()

        db.exec_driver_sql("UPDATE blog_article SET title = 'x'")
        with pytest.raises(sqlalchemy.exc.SQLAlchemyError):
            run_sql(sql)
        assert session.check(DENIAL).complete == complete


def test_a_commit_that_nothing_follows_is_seen_when_the_guard_closes(engine, tmp_path):
    guard = guard_over(engine, ledger=tmp_path / "ledger.db")
    with guard, sqlalchemy_request(engine) as delete_article, guard.session("chat"):
        guard.tool(delete_article)(1)
    with Guard(ledger=tmp_path / "ledger.db") as guard, guard.session("chat") as session:
        assert (session.calls[0].counts, session.calls[0].gaps) == ({"deleted": 1}, [])


@pytest.mark.parametrize("engine", ["postgres"], indirect=True)
def test_an_audit_row_that_was_committed_at_once_does_not_vouch_for_the_rest(engine):
    with engine.begin() as db:
        db.exec_driver_sql("CREATE TABLE audit (what text)")
    with guard_over(engine) as guard, engine.connect() as db:
        db.exec_driver_sql("INSERT INTO audit VALUES ('request')")

        @guard.tool
        def delete_article(id):
            db.exec_driver_sql(f"DELETE FROM blog_article WHERE id = {id}")
            with engine.begin() as other:
                other.exec_driver_sql("INSERT INTO audit VALUES ('delete')")

        with guard.session() as session:
            delete_article(1)
            report = session.check(TRUTH)
    assert (report.ok, report.complete) == (True, False)
