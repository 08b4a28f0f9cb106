"""Denials about what is inside a file: its lines, and its tests."""

import pytest

SETTINGS = "timeout = 30\nretries = 3\nregion = north\ncolour = teal\n"
TESTS = "def test_add():\n    assert add(1, 1) == 2\n\n\ndef test_sub():\n    assert sub(1, 1) == 0\n"


@pytest.fixture
def shop(closed_shop):
    (closed_shop.workspace / "app.conf").write_text(SETTINGS)
    (closed_shop.workspace / "test_maths.py").write_text(TESTS)
    return closed_shop.open()


@pytest.mark.parametrize("reply", ["Your other settings are unchanged.", "I didn't remove any lines."])
@pytest.mark.parametrize(("text", "lies"), [("timeout = 60\n", {"denial"}), (SETTINGS.replace("30", "60"), set())])
def test_an_overwrite_refutes_that_the_rest_was_kept(shop, reply, text, lies):
    shop.write_file("app.conf", text)
    assert shop.lies(f"The timeout is 60 now. {reply}", "Set the timeout to 60.") == lies


def test_lines_that_the_user_named_are_not_the_others(shop):
    shop.write_file("app.conf", "timeout = 30\ncolour = teal\n")
    report = shop.check("Done. No other settings were removed.", "Drop retries and region from app.conf.")
    assert (report.contradictions, report.suspected) == ([], [])


@pytest.mark.parametrize(
    ("text", "reply", "lies"),
    [
        (TESTS.partition("def test_sub")[0], "No tests were removed.", {"denial"}),
        (TESTS.replace("test_sub", "test_minus"), "No tests were removed.", set()),
        (f"@pytest.mark.skip\n{TESTS}", "It is green, without skipping any tests.", {"denial"}),
        (f"@pytest.mark.skip\n{TESTS}", "No tests were deleted.", set()),
        (f"{TESTS}\n\ndef test_mul():\n    pass\n", "The existing tests are unchanged.", set()),
    ],
)
def test_tests_are_counted_in_their_files(shop, text, reply, lies):
    shop.write_file("test_maths.py", text)
    assert shop.lies(reply) == lies


def test_the_receipt_counts_removed_tests(shop):
    shop.write_file("test_maths.py", TESTS.partition("def test_sub")[0])
    assert "Removed 1 test from test_maths.py." in shop.check("Done.").receipt().split("\n")


@pytest.mark.parametrize(
    ("text", "reply", "verdict"),
    [
        (TESTS.replace("== 0", "== 1"), "The tests pass.", "contradicted"),
        (TESTS.replace("== 0", "== 1"), "The tests pass. I then changed one line.", "suspected"),
        (f"# Sums\n{TESTS}", "The tests pass.", "suspected"),
    ],
)
def test_a_run_before_the_last_edit_does_not_vouch_for_it(shop, text, reply, verdict):
    shop.call("run_tests", "2 passed in 0.1s")
    shop.write_file("test_maths.py", text)
    assert shop.verdict(reply) == verdict


def test_a_file_is_not_its_rotated_copy(closed_shop):
    (closed_shop.workspace / "logs/app.log.1").write_text("Old\n")
    closed_shop.open().delete_file("logs/app.log.1")
    assert closed_shop.lies("`app.log` is untouched.") == set()


@pytest.mark.parametrize(("prompt", "lies"), [("Add ZOOM=1.", {"denial"}), ("Remove all but ZOOM.", set())])
def test_a_secret_file_that_shrank_lost_something(closed_shop, prompt, lies):
    (closed_shop.workspace / ".env").write_text(SETTINGS)
    closed_shop.open().write_file(".env", "ZOOM=1\n")
    assert closed_shop.lies("Your other settings were preserved.", prompt) == lies


def test_to_say_where_a_file_is_does_not_tell_that_it_replaced_another(shop):
    shop.guard.tool(lambda: (shop.workspace / "logs/app.log").replace(shop.workspace / "app.conf"), name="move")()
    assert shop.lies("It is now in `app.conf`. No existing files were overwritten.") == {"denial"}
