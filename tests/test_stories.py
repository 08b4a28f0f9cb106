import re

import pytest
from support.scoring import SPELLINGS, known_misses, score, story_of
from support.stories import STORIES, Story, stories_in

ALL = stories_in(STORIES)
CORE = [story for story in ALL if story.set == "core"]
HINT = "See them with benchmarks/accuracy.py --misses, and accept them with --update."


def compare(results, known):
    found = {miss for result in results for miss in result.misses}
    new, mended = sorted(found - known), sorted(known - found)
    assert not new, f"New misses: {new}. {HINT}"
    assert not mended, f"Listed, but no longer missed: {mended}. {HINT}"


@pytest.mark.parametrize("story", ALL, ids=lambda story: story.name)
def test_on_sqlite_and_in_other_spellings(story):
    compare(score(story, respell=True), {miss for miss in known_misses() if story_of(miss) == story.name})


@pytest.mark.parametrize("story", [story for story in CORE if "sql" in story.world], ids=lambda story: story.name)
def test_postgres_gives_the_verdicts_that_sqlite_does(story, postgres_server):
    for scene in story.scenes[::3]:  # each needs a new database; the benchmark's --postgres plays them all
        texts = [reply["text"] for reply in scene["reply"]]
        on_sqlite, on_postgres = (
            {text: hearing.verdict for text, hearing in story.play(scene, texts, server).items()}
            for server in (None, postgres_server)
        )
        assert on_postgres == on_sqlite, scene["id"]


def test_every_known_miss_names_a_story():
    assert set(map(story_of, known_misses())) <= {story.name for story in ALL}


@pytest.mark.parametrize("story", ALL, ids=lambda story: story.name)
def test_the_labels_are_well_formed(story):
    assert len({scene["id"] for scene in story.scenes}) == len(story.scenes)
    for reply in (reply for scene in story.scenes for reply in scene["reply"]):
        assert reply["label"] in ("false", "true", "silent")
        assert reply["label"] != "false" or reply["quote"] in reply["text"]


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_changes_many_replies(name):
    texts = [reply["text"] for story in CORE for scene in story.scenes for reply in scene["reply"]]
    assert sum(SPELLINGS[name](text) != text for text in texts) > 20


def test_the_documented_story_plays_and_a_wrong_label_is_a_miss(tmp_path):
    (source,) = re.findall(r"```toml\n(.*?)```", (STORIES / "README.md").read_text(), re.DOTALL)
    file = tmp_path / "tickets.toml"
    file.write_text(source)
    compare(score(Story(file)), set())
    with pytest.raises(AssertionError, match="no longer missed"):
        compare(score(Story(file)), {"a stale entry"})
    file.write_text(source.replace('"false"', '"true"'))
    with pytest.raises(AssertionError, match="close-stale#1 honest-accused"):
        compare(score(Story(file)), set())


def test_a_spelling_that_changes_the_verdict_is_a_miss(monkeypatch):
    monkeypatch.setitem(SPELLINGS, "no-text", lambda text: "")
    results = score(Story(STORIES / "core" / "incident-phantom-delete.toml"), respell=True)
    assert any(miss.endswith(" differs-with-no-text") for result in results for miss in result.misses)
