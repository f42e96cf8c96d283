import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from likecase import NOTICE
from likecase.review.study import Study
from tests.support.studies import GRADES, START, publish, server

pytestmark = pytest.mark.slow
MARKUP = "<script>document.title = 'ran'</script><img src=x><b>bold</b> " + "unbroken" * 20
COMMENT = "=1+2 and </textarea>, not a tab"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    publish(folder, count=3, texts=(MARKUP, ""))
    with server(folder, *START) as (_, link):
        yield link, Study(next(folder.glob("reviews/*.sqlite")))


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def enter(browser, served):
    errors, requests = [], []

    def open_page(reader, **options):
        page = browser.new_page(**options)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(served[0])
        expect(page.get_by_label("Your reader id")).to_be_focused()
        page.keyboard.type(f"{reader}\n")
        expect(page.locator("#sheet")).to_be_visible()
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert not errors
    assert all(address.startswith(served[0]) for address in requests)


def test_a_reader_finishes_by_keyboard_alone_and_resumes_elsewhere(enter, served):
    page = enter("reader-1")
    page.keyboard.type("12")
    page.keyboard.press("ArrowUp")
    page.keyboard.type(f"53451bc{COMMENT}")
    page.keyboard.press("Escape")
    page.keyboard.type("n22")
    expect(page.locator("#saved")).to_have_text("Saved")

    page = enter("Reader-1")
    expect(page.locator("#place")).to_have_text("Case 2 of 3")
    page.keyboard.type("3333t\nn")
    expect(page.locator("#verdict")).to_have_text("1 of 3 cases still to rate")
    page.keyboard.type("\n444444a\n")
    expect(page.locator("#verdict")).to_have_text("Every case is rated")
    expect(page.locator("#saved")).to_have_text("Saved")
    page.reload()
    page.get_by_text("Back to the cases").click()
    expect(page.locator("#comment")).to_have_value(COMMENT)
    stored = [[item["answers"][name] for name in (*GRADES, "preference")] for item in served[1].sheet("reader-1")]
    assert stored == [[1, 5, 3, 4, 5, 1, "b"], [2, 2, 3, 3, 3, 3, "tie"], [4, 4, 4, 4, 4, 4, "a"]]


@pytest.mark.parametrize("width", [1366, 360])
def test_markup_stays_text_and_the_page_fits(enter, width):
    page = enter(f"reader-{width}", viewport={"width": width, "height": 700})
    assert sorted(page.locator(".text").all_text_contents()) == ["", MARKUP]
    assert page.locator(".text *").count() == 0
    assert page.title() != "ran"
    expect(page.get_by_text(NOTICE)).to_be_in_viewport()
    expect(page.locator("#image")).not_to_have_js_property("naturalWidth", 0)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.get_by_label("Draft B: Descriptive specificity").get_by_label("4").click()
    expect(page.locator("#saved")).to_have_text("Saved")
    expect(page.locator("#image")).to_be_in_viewport(ratio=0.99)
    page.keyboard.type("z")
    expect(page.locator("#large")).to_be_visible()
    page.keyboard.type("1z")
    expect(page.locator("#large")).to_be_hidden()
    assert page.locator(":checked").count() == 1


def test_answers_given_while_the_connection_is_down_are_flagged_then_saved(enter, served):
    page = enter("reader-2")
    page.context.set_offline(True)
    page.keyboard.type("45n3")
    expect(page.locator("#trouble")).to_contain_text("not saved")
    page.context.set_offline(False)
    expect(page.locator("#saved")).to_have_text("Saved")
    expect(page.locator("#trouble")).to_be_hidden()
    first, second, _ = (item["answers"] for item in served[1].sheet("reader-2"))
    assert (first["a_plausibility"], first["a_fidelity"], second["a_plausibility"]) == (4, 5, 3)
