import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from likecase import NOTICE
from likecase.review.protocol import Answers
from likecase.review.study import Study
from tests.support.studies import GRADES, START, publish, server

pytestmark = pytest.mark.slow
MARKUP = "<script>document.title = 'ran'</script><img src=x><b>bold</b> " + "unbroken" * 20
TABLET = {"viewport": {"width": 820, "height": 600}, "has_touch": True, "is_mobile": True}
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


def test_a_reply_that_is_lost_does_not_make_a_tab_clash_with_itself(enter, served):
    page = enter("reader-3")
    page.route("**/answers/*", lambda route: (route.fetch(), route.abort()))
    page.keyboard.type("cx")
    expect(page.locator("#saved")).to_have_text("Not saved")
    page.keyboard.type("yz")
    page.unroute_all(behavior="wait")
    expect(page.locator("#saved")).to_have_text("Saved")
    assert served[1].sheet("reader-3")[0]["answers"]["comment"] == "xyz"


def test_a_stale_tab_replaces_a_saved_answer_only_when_told_to(enter, served):
    def saved():
        answers = served[1].sheet("reader-4")[0]["answers"]
        return answers["a_plausibility"], answers["a_fidelity"], answers["comment"]

    stale, fresh = enter("reader-4"), enter("reader-4")
    fresh.keyboard.type(f"2c{COMMENT}")
    expect(fresh.locator("#saved")).to_have_text("Saved")
    stale.keyboard.type("53cMine")
    expect(stale.locator("#clash-saved")).to_have_text("Saved: 2")
    stale.get_by_text("Replace it").click()
    expect(stale.locator("#clash-saved")).to_have_text(f"Saved: {COMMENT}")
    expect(stale.locator("#clash-mine")).to_have_text("In this tab, not saved: Mine")
    expect(stale.locator("#saved")).to_have_text("Not saved")
    assert saved() == (5, 3, COMMENT)
    stale.get_by_text("Keep the saved answer").click()
    expect(stale.locator("#comment")).to_have_value(COMMENT)
    expect(stale.locator("#saved")).to_have_text("Saved")
    assert saved() == (5, 3, COMMENT)


def test_digits_after_a_click_grade_the_rows_that_are_left(enter, served):
    page = enter("reader-5")
    for row, grade in ((2, "4"), (5, "3"), (1, "5")):
        page.locator(".question").nth(row).get_by_label(grade).click()
    page.keyboard.type("12211")
    expect(page.locator("#saved")).to_have_text("Saved")
    assert [served[1].sheet("reader-5")[0]["answers"][name] for name in GRADES] == [2, 5, 4, 1, 2, 3]


@pytest.mark.parametrize("tabs", [0, 1])
def test_the_enlarged_image_scrolls_by_keyboard(enter, tabs):
    page = enter(f"reader-zoom-{tabs}", viewport={"width": 600, "height": 500})
    page.keyboard.type("z")
    expect(page.locator("#large")).not_to_have_js_property("naturalWidth", 0)
    for _ in range(tabs):
        page.keyboard.press("Shift+Tab")
    for key, offset in (("ArrowRight", "scrollLeft"), ("ArrowDown", "scrollTop")):
        page.keyboard.press(key)
        expect(page.locator("#zoom")).to_have_js_property(offset, 40)
    assert page.get_by_text("Close", exact=True).evaluate("b => innerWidth - b.getBoundingClientRect().right") < 35


@pytest.mark.parametrize("same_port", [False, True])
def test_a_tab_that_outlives_its_server_saves_everything_through_the_new_link(browser, served, tmp_path, same_port):
    publish(tmp_path, count=2)
    page = browser.new_page()
    with server(tmp_path, *START) as (_, old):
        page.goto(old)
        page.get_by_label("Your reader id").press_sequentially("reader-1\n")
        expect(page.locator("#sheet")).to_be_visible()
        page.keyboard.type("123451a")
        expect(page.locator("#saved")).to_have_text("Saved")
    page.keyboard.type("n543215bcLate")
    page.get_by_text("Finish", exact=True).click()
    expect(page.locator("#fault")).to_contain_text("8 answers are not saved")
    expect(page.locator("#verdict")).to_have_text("Some answers are not saved yet")
    assert "close this page" not in page.inner_text("body")
    expect(page.get_by_text("Change reader")).to_be_disabled()

    with server(tmp_path, "--port", str(urlsplit(old).port if same_port else 0)) as (_, new):
        for wrong in ("a line of text", served[0]):
            page.locator("#link").fill(wrong)
            page.keyboard.press("Enter")
            expect(page.locator("#wrong-link")).to_be_visible()
        page.get_by_text("Back to the cases").click()
        page.locator("#link").clear()
        page.keyboard.type(f"{new}\n")
        expect(page.locator("#saved")).to_have_text("Saved")
        expect(page.locator("#trouble")).to_be_hidden()
        expect(page.locator("#image")).not_to_have_js_property("naturalWidth", 0)
        page.locator("#viewer").press("n")
        page.keyboard.type("n")
        expect(page.locator("#remainder")).to_contain_text("You can close this page")
    page.close()
    stored = [list(item["answers"].values()) for item in Study(next(tmp_path.glob("reviews/*"))).sheet("reader-1")]
    assert stored == [[1, 2, 3, 4, 5, 1, "a", None], [5, 4, 3, 2, 1, 5, "b", "Late"]]


def rate_all(study, reader):
    for item in study.sheet(reader):
        study.save(item["key"], Answers(**dict.fromkeys(GRADES, 3), preference="tie"))


def grades(study, reader, case=0):
    return [study.sheet(reader)[case]["answers"][name] for name in GRADES]


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def press_twice(page, x, y, touch):
    """The presses carry their own times, 200 ms apart, however slow the machine is."""
    session, now = page.context.new_cdp_session(page), page.evaluate("Date.now()") / 1000
    for count in (1, 2):
        when = {"timestamp": now + 0.2 * count}
        if touch:
            for kind, points in (("touchStart", [{"x": x, "y": y}]), ("touchEnd", [])):
                session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points, **when})
        else:
            for kind in ("mousePressed", "mouseReleased"):
                press = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": count}
                session.send("Input.dispatchMouseEvent", press | when)
        page.wait_for_timeout(100)


def open_rated(enter, study, reader, **options):
    """A page on the first case of a reader who has given every grade a 3."""
    page = enter(reader, **options)
    rate_all(study, reader)
    page.reload()
    page.get_by_text("Back to the cases").press("Enter")
    return page


@pytest.mark.parametrize(("button", "place"), [("#previous", 1), ("#next", 3)])
def test_a_double_tap_turns_one_page_and_answers_nothing(enter, served, button, place):
    reader = f"tablet-{place}"
    page = open_rated(enter, served[1], reader, **TABLET)
    before = served[1].sheet(reader)
    page.keyboard.type("n")
    # The window is made to end where the button, once scrolled to, lies over a grade of the unscrolled page.
    _, row = middle(page.locator(".choices").first)
    page.locator("#viewer").evaluate("viewer => viewer.style.height = `${viewer.offsetHeight}px`")
    page.set_viewport_size({"width": 820, "height": round(row) + 35})
    page.evaluate("scrollTo(0, 1e6)")
    x, y = middle(page.locator(button))
    press_twice(page, x + 70, y, touch=True)
    assert page.evaluate("([x, y]) => document.elementFromPoint(x, y).value", [x + 70, y]) in list("1245")
    expect(page.locator("#place")).to_have_text(f"Case {place} of 3")
    expect(page.locator("#saved")).to_have_text("Saved")
    assert served[1].sheet(reader) == before
    page.wait_for_timeout(700)
    page.touchscreen.tap(x + 70, y)
    expect(page.locator(":checked[value='3']")).to_have_count(5)


@pytest.mark.parametrize("how", ["mouse", "touch", "key"])
def test_a_double_press_settles_one_clash(enter, served, how):
    page = enter(f"clash-{how}", **TABLET if how == "touch" else {})
    page.wait_for_load_state("networkidle")
    rate_all(served[1], f"clash-{how}")
    for digit in "12":
        # The page asks for the case's answers once it has none left to send.
        with page.expect_response(lambda reply: reply.request.method == "GET" and "/answers/" in reply.url):
            page.keyboard.type(digit)
    expect(page.locator("#saved")).to_have_text("Not saved")
    if how == "key":
        page.locator("#replace").focus()
        for _ in range(2):
            page.keyboard.down("Enter")
    else:
        press_twice(page, *middle(page.locator("#replace")), touch=how == "touch")
    page.wait_for_timeout(300)
    expect(page.locator("#clash-mine")).to_have_text("In this tab, not saved: 2")
    assert grades(served[1], f"clash-{how}") == [1, 3, 3, 3, 3, 3]


def test_retyping_changes_every_grade_and_a_digit_too_many_is_flagged(enter, served):
    page = open_rated(enter, served[1], "o'brien")
    page.keyboard.type("1324512")
    expect(page.locator("#stray")).to_contain_text("The key 2 changed nothing")
    expect(page.locator("#saved")).to_have_text("Saved")
    assert grades(served[1], "o'brien") == [1, 3, 2, 4, 5, 1]


@pytest.mark.parametrize("keys", ["3", "a", ""], ids=["the same grade again", "another answer", "idle"])
def test_a_stale_tab_does_not_call_its_grade_saved(enter, served, keys):
    reader = f"stale-{keys}"
    page = open_rated(enter, served[1], reader)
    page.wait_for_timeout(300)
    for item in served[1].sheet(reader):
        served[1].save(item["key"], Answers(a_plausibility=5), Answers(a_plausibility=3))
    page.keyboard.type(keys)
    expect(page.locator("#saved")).to_have_text("Not saved")
    expect(page.locator("#clash-saved")).to_have_text("Saved: 5")
    page.locator("#replace").click()
    page.keyboard.type("n")
    expect(page.locator("[name=a_plausibility]:checked")).to_have_value("5")
    expect(page.locator("#saved")).to_have_text("Saved")
    assert [grades(served[1], reader, case)[0] for case in (0, 1)] == [3, 5]


@pytest.mark.parametrize("touch", [False, True])
def test_the_enlarged_image_is_dragged_scaled_and_fitted(enter, touch):
    page = enter(f"drag-{touch}", viewport={"width": 600, "height": 500}, has_touch=touch)
    page.locator("#viewer").press("Enter")
    image = page.locator("#large")
    expect(image).not_to_have_js_property("naturalWidth", 0)
    if touch:
        session = page.context.new_cdp_session(page)
        for kind, at in (("touchStart", 400), ("touchMove", 350), ("touchMove", 250), ("touchEnd", None)):
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": at, "y": at}] if at else []})
    else:
        page.mouse.move(400, 400)
        page.mouse.down()
        page.mouse.move(250, 250)
        page.mouse.up()
        page.mouse.move(400, 400)
    page.wait_for_timeout(300)
    assert max(image.bounding_box()["x"], image.bounding_box()["y"]) < -100
    page.get_by_text("Fit", exact=True).click()
    expect(image).to_be_in_viewport(ratio=0.99)
    width = image.bounding_box()["width"]
    page.keyboard.type("++-")
    assert image.bounding_box()["width"] == pytest.approx(1.5 * width, abs=2)
    assert middle(image) == pytest.approx((300, 250), abs=10)
