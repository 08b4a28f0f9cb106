"""A request-scoped ORM session, which commits, and perhaps only flushes, after the tool has returned."""

import contextvars

import pytest
import sqlalchemy
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, sessionmaker
from support.postgres_changes import row_counts

DENIAL, TRUTH = "No articles were deleted.", "I deleted 1 article."


class Base(DeclarativeBase):
    pass


class Article(Base):
    __tablename__ = "articles"
    id: Mapped[int] = mapped_column(primary_key=True)
    title: Mapped[str | None]


class Message(Base):
    __tablename__ = "messages"
    id: Mapped[int] = mapped_column(primary_key=True)


@pytest.fixture
def orm(db, journal, postgres_dsn, cleanup):
    db.execute("CREATE TABLE messages (id serial PRIMARY KEY)")
    engine = sqlalchemy.create_engine(postgres_dsn.replace("postgresql:", "postgresql+psycopg:"))
    cleanup.callback(engine.dispose)
    return cleanup.enter_context(journal.tag(sessionmaker(engine))())


@pytest.fixture
def delete_article(guard, orm):
    @guard.tool
    def delete_article(id, flush=False):
        orm.delete(orm.get(Article, id))
        if flush:
            orm.flush()

    return delete_article


@pytest.mark.parametrize("flush", [False, True])
def test_a_late_commit_is_its_call_s(guard, orm, delete_article, flush):
    for id, reply in enumerate([DENIAL, TRUTH], 1):
        with guard.session() as session:
            delete_article(id, flush)
            orm.commit()
            report = session.check(reply)
        assert report.complete and [change.key for change in report.calls[0].changes] == [{"id": id}]
        assert report.contradictions if reply == DENIAL else report.ok and report.supported


@pytest.mark.parametrize("flush", [False, True])
def test_before_the_commit_there_is_a_gap_and_after_a_rollback_none(guard, orm, delete_article, flush):
    for reply in (DENIAL, TRUTH):
        with guard.session() as session:
            delete_article(1, flush)
            report = session.check(reply)
        assert report.ok and not report.supported and not report.complete
        orm.rollback()
    with guard.session() as session:
        delete_article(1, flush)
        orm.rollback()
        report = session.check(DENIAL)
    assert report.ok and report.complete


def test_the_application_s_own_work_in_the_same_flush_is_not_the_call_s(guard, orm, delete_article):
    with guard.session() as session:
        orm.add(Message())
        delete_article(1)  # its query flushes the message
        orm.add(Message())
        orm.commit()
        assert session.check(DENIAL).contradictions
    assert row_counts(session.calls[0]._delta()) == {("articles", "deleted"): 1}


def test_each_call_keeps_its_own_pending_work(guard, orm):
    with guard.session() as session:
        article = orm.get(Article, 1)
        guard.tool(lambda: setattr(article, "title", "New"), name="rename")()
        guard.tool(lambda: orm.add(Article(id=50)), name="add")()
        guard.tool(lambda: None, name="ping")()
        orm.commit()
        assert session.check("Done.").complete
    assert [call.counts for call in session.calls] == [{"updated": 1}, {"created": 1}, {}]


def test_work_that_shares_a_statement_with_the_application_s_is_a_gap(guard, orm):
    with guard.session() as session:
        guard.tool(lambda: orm.add(Article(id=50)), name="add")()
        orm.add(Article(id=51))
        orm.commit()
        report = session.check("I added 1 article.")
    assert report.ok and not report.complete and not report.calls[0].changes


def test_work_in_a_session_that_the_conversation_never_used_is_a_gap(guard, orm):
    article = orm.get(Article, 1)
    with guard.session() as session:
        guard.tool(lambda: orm.delete(article), name="delete_article")()
        report = session.check(DENIAL)
    assert not report.supported and not report.complete


def test_another_request_s_pending_work_is_not_the_call_s(guard, orm, delete_article):
    def other_request():
        with guard.session():
            delete_article(2)

    with Session(orm.bind) as own, guard.session() as session:
        guard.tool(lambda: (own.get(Article, 1), contextvars.Context().run(other_request)), name="t")()
        orm.commit()
        report = session.check(DENIAL)
    assert report.ok and report.complete and not report.calls[0].changes


async def test_an_async_session_that_flushes_only_at_its_commit(db, guard, journal, postgres_dsn):
    engine = journal.tag(create_async_engine(postgres_dsn.replace("postgresql:", "postgresql+asyncpg:")))

    @guard.tool
    async def delete_article(id):
        await orm.delete(await orm.get(Article, id))

    async with AsyncSession(engine) as orm, guard.session() as session:
        await delete_article(1)
        await orm.commit()
        report = await session.acheck(DENIAL)
    await engine.dispose()
    assert report.contradictions and report.complete


@pytest.mark.parametrize("own", [False, True])
def test_a_gap_in_the_poll_of_a_late_commit_stays_only_with_a_call_that_may_have_caused_it(
    db, guard, journal, connect, own
):
    db.execute("CREATE TABLE notes AS SELECT 1 AS id, 2 AS size")
    tool, alter = journal.tag(connect()), "ALTER TABLE notes DROP size"
    with guard, guard.session() as session:
        guard.tool(tool.execute)(f"DELETE FROM articles WHERE id = 1; {alter if own else ''}")
        own or db.execute(alter)
        tool.commit()
    assert (session.calls[0].counts["deleted"] > 0, bool(session.calls[0].gaps)) == (True, own)


def test_a_name_that_reads_does_not_vouch_for_an_open_transaction_with_no_tag(guard, connect):
    tool = connect()
    with guard.session() as session:
        guard.tool(lambda id: tool.execute("DELETE FROM articles WHERE id = %s", [id]), name="get_article")(1)
        report = session.check(DENIAL)
    assert (report.supported, report.complete) == ([], False)
