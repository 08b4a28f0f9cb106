import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

from denial_guard import Guard
from denial_guard.probes import Files


class Page(HTMLParser):
    """Every element, as its tag, its attributes and the text that it begins with."""

    def __init__(self, html):
        super().__init__()
        self.elements, self._open = [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append([tag, dict(attributes), ""])
        self._open = True

    def handle_endtag(self, tag):
        self._open = False

    def handle_data(self, data):
        if self._open:
            self.elements[-1][2] += data

    def texts(self, tag, kind=None):
        return [text for name, given, text in self.elements if name == tag and kind in (None, given.get("class"))]


def test_claims_are_coloured_in_place_beside_their_diffs(cli, location, story, tmp_path):
    story(location)
    target = tmp_path / "report.html"
    assert cli("report", location, "-o", target).exit_code == 0
    page = Page(target.read_text())
    assert "2 of 3 replies said something false" in page.texts("h1")[0]
    assert [text.rstrip(".") for text in page.texts("mark", "supported")] == ["I updated user 2"]
    assert len(page.texts("mark", "contradicted")) == 2
    assert (page.texts("del")[0], page.texts("ins")[0]) == ("Grace", "Grace H.")
    assert "Ada" in page.texts("td")
    assert target.stat().st_mode & 0o777 == 0o600


def test_a_file_is_shown_by_its_lines_even_with_no_reply(cli, path, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("one\ntwo\n")
    with Guard(Files(tmp_path), ledger=path) as guard:
        guard.tool(notes.write_text)("one\n2\n")
    page = Page(cli("report", path, "-o", "-").stdout)
    assert (page.texts("div", "line deleted"), page.texts("div", "line created")) == (["-two"], ["+2"])
    assert "No reply" in page.texts("h3")


def test_sessions_can_be_chosen(cli, path, story):
    story(path)
    for options in (("--flagged",), ("--limit", 1), ("--session", "dis")):
        html = cli("report", path, "-o", "-", *options).stdout
        assert ("Tidy up." in html, "Rename Grace." in html) == (True, False)
        assert ("1 older conversation is left out" in html) == ("--limit" in options)


def test_stored_text_stays_text_and_nothing_is_fetched(cli, path, worker):
    text = "\"'></p></script><img src=x onerror=alert(1)>{{ 7*7 }}\0\udc80"
    app = worker(path, {text: {1: {text: text}}})
    with app.guard.session(text) as session:
        app.guard.tool(lambda value: app.data[text].pop(1), name=text)(text)
        session.check(f"I deleted nothing. {text}", prompt=text, agent=text)
    page = Page(cli("report", path, "-o", "-").stdout)
    assert (len(page.texts("script")), page.texts("img"), page.texts("link")) == (1, [], [])
    assert text.replace("\0\udc80", r"\x00\udc80") in page.texts("td")
    assert all(given.get("href", "#")[0] == "#" and "src" not in given for _, given, _ in page.elements)


def test_the_example_writes_its_page(tmp_path):
    subprocess.run([sys.executable, Path(__file__).parents[3] / "examples" / "html_report.py", tmp_path], check=True)
    assert "2 of 3 replies said something false" in (tmp_path / "report.html").read_text()


def test_the_ledger_is_never_overwritten(cli, path, story):
    story(path)
    for target in (path, path.parent, path.parent / "missing" / "report.html"):
        assert cli("report", path, "-o", target).exit_code == 2
    assert cli("verify", path).exit_code == 0
