"""The HTML report in a real Chromium: the one on PATH, or the program that DENIAL_GUARD_TEST_BROWSER names."""

import asyncio
import json
import os
import shutil

import pytest
from click.testing import CliRunner
from playwright.async_api import async_playwright, expect
from pytest_asyncio import fixture
from support.reviewing import DOUBTED, REFUTED, model

from denial_guard import Guard
from denial_guard.integrations._cli import main
from denial_guard.integrations.llm import Reviewer
from denial_guard.probes import State

pytestmark = pytest.mark.asyncio(loop_scope="module")

MARKUP = (
    "## Summary\n\n- **No articles** were *deleted*.\n- See `notes.md`.\n\n"
    "<script>document.title = 'ran'</script><img src='pixel.png' onerror=\"document.title = 'ran'\">\n\n"
    "![chart](chart.png) [more](javascript:alert(1))\n\n"
    f"| Table | Rows |\n|---|---|\n| {'wide' * 40} | 3 |\n\n```\n{'long ' * 60}\n```"
)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder, articles = tmp_path_factory.mktemp("report"), {}
    ledger, probe = folder / "ledger.db", State(lambda: {"articles": articles})
    turns = {
        "honest": "I deleted 2 articles.",
        "markup": MARKUP,
        "german": REFUTED,
        "doubted": DOUBTED,
    }
    with Guard(probe, ledger=ledger, on_contradiction="trace", reviewer=Reviewer(model), telemetry=False) as guard:
        for name, reply in turns.items():
            articles.update({1: {"title": f"Spring {name}"}, 2: {"title": "Summer " * 40}})
            with guard.session(name) as session:
                guard.tool(lambda: articles.clear(), name="tidy")()
                session.check(reply, prompt="Delete the articles.")
    assert CliRunner().invoke(main, ["report", str(ledger), "-o", str(folder / "report.html")]).exit_code == 0
    return (folder / "report.html").as_uri()


@fixture(scope="module", loop_scope="module")
async def browser():
    names = (os.environ.get("DENIAL_GUARD_TEST_BROWSER", "chromium"), "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        (pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip)("Chromium is not on PATH.")
    offline = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=program, args=offline)


@fixture(loop_scope="module")
async def page(browser, address):
    """Each test also holds the page to fetching nothing, and to giving the console no complaint."""
    page, heard = await browser.new_page(), []
    page.on("request", lambda request: heard.append(request.url))
    page.on("console", lambda message: heard.append(message.text))
    page.on("pageerror", heard.append)
    await page.goto(address)
    yield page
    await page.close()
    assert heard == [address]


def conversation(page, name):
    return page.locator("section", has=page.get_by_role("heading", name=f"Conversation {name}"))


async def visible(page):
    return sorted(text.split()[-1] for text in await page.locator("h2:visible").all_inner_texts())


async def test_filters_add_up_and_come_off(page):
    await page.get_by_role("button", name="False").click()
    assert await visible(page) == ["german", "markup"]
    await page.get_by_role("button", name="Suspected").click()
    assert await visible(page) == ["doubted", "german", "markup"]
    await page.get_by_role("button", name="False").click()
    assert await visible(page) == ["doubted"]
    await page.get_by_role("button", name="Suspected").click()
    assert len(await visible(page)) == 4


async def test_search_finds_a_value_in_any_case_and_combines_with_a_filter(page):
    await page.get_by_role("searchbox").fill("SPRING HON")
    assert await visible(page) == ["honest"]
    await page.get_by_role("button", name="False").click()
    await expect(page.get_by_role("status")).to_have_text("No reply matches.")


async def test_the_keyboard_works_a_filter_and_follows_a_claim_to_its_evidence(page):
    await page.keyboard.press("Tab")
    await page.keyboard.press("Space")
    assert await visible(page) == ["german", "markup"]
    german = conversation(page, "german")
    await german.locator(".claim summary").first.press("Enter")
    await expect(german.locator(".claim").first).not_to_have_attribute("open", "")
    await german.get_by_role("link", name="Claim 1: False").press("Enter")
    await expect(german.locator(".claim:target")).to_have_attribute("open", "")


async def test_dark_mode_follows_the_system_and_the_button_overrides_it(page):
    async def dark():
        colour = await page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(json.loads(f"[{colour[4:-1]}]")) < 64

    assert not await dark()
    await page.emulate_media(color_scheme="dark")
    assert await dark()
    await page.get_by_role("button", name="Light / dark").click()
    assert not await dark()


async def test_nothing_overflows_a_phone(page):
    await page.set_viewport_size({"width": 320, "height": 640})
    await page.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
    assert await page.evaluate("document.documentElement.scrollWidth") == 320
    said, done = await asyncio.gather(*(page.locator(part).first.bounding_box() for part in (".said", ".done")))
    assert done["y"] >= said["y"] + said["height"]


async def test_markdown_is_rendered_with_its_claim_marked_and_markup_stays_text(page):
    reply = conversation(page, "markup").locator(".reply")
    marked = await reply.locator("li mark.contradicted").all_inner_texts()
    assert "".join(marked).rstrip(".") == "No articles were deleted"
    await expect(conversation(page, "markup").locator(".contradicted q")).to_contain_text("No articles were deleted")
    await expect(reply.locator("strong mark")).to_have_text("No articles")
    await expect(reply.locator("th")).to_have_text(["Table", "Rows"])
    await expect(reply).to_contain_text("<script>document.title = 'ran'</script>")
    await expect(reply).to_contain_text("javascript:alert(1)")
    assert await reply.locator("script, img, a:not(.number)").count() == 0
    assert await page.title() != "ran"


async def test_each_finding_says_who_found_it_and_a_suspicion_is_not_called_false(page):
    for name, label, finder in [
        ("honest", "Supported", "rules"),
        ("german", "False", "reviewer"),
        ("doubted", "Suspected", "reviewer"),
    ]:
        heading = conversation(page, name).locator(".claim summary").first
        await expect(heading.locator("b")).to_have_text(label)
        await expect(heading).to_contain_text(f"by the {finder}")
    await expect(page.get_by_role("heading", level=1)).to_have_text("2 of 4 replies said something false")


async def test_the_receipt_stands_beside_every_reply(page):
    receipts = await page.locator(".said .receipt").all_inner_texts()
    assert len(receipts) == 4
    assert all("2 rows" in receipt and "articles" in receipt for receipt in receipts)
