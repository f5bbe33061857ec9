"""Reviews a task on the web board of team `t`, whose pool runs each task's description. Usage: review.py PROGRAM"""

from playwright.sync_api import Page, expect

from browser import DESK, MARKUP, PHONE, cli, column, finish, open_page, serve

FILE = "naïve list.txt"
SCRIPT = f"""(echo "v$RETURNED"; echo '{MARKUP}') > '{FILE}'; rm -f README; seq 2500 > zz"""


def open_review(page: Page) -> None:
    column(page, "Landing").get_by_role("button", name="In review List").click()
    expect(page.locator(".diff")).to_contain_text(FILE)


def the_diff_is_text_and_says_what_it_leaves_out(page: Page) -> None:
    open_review(page)
    expect(page.locator(".diff-line.added").nth(1)).to_contain_text(MARKUP)
    expect(page.locator(".diff").locator("img, script, b")).to_have_count(0)
    expect(page.locator(".diff")).to_contain_text("Not shown: 501 more lines")
    assert page.locator(".diff").evaluate("diff => diff.scrollWidth <= diff.clientWidth")


def comments_outlast_the_dialog_and_go_back_with_the_task(page: Page) -> None:
    page.locator(f'[aria-label="Comment on {FILE}:2"]').click()
    page.keyboard.type("No markup, please")
    page.keyboard.press("Control+Enter")
    page.keyboard.press("Escape")

    open_review(page)
    expect(page.locator(".diff textarea")).to_have_value("No markup, please")
    page.locator("footer").get_by_text("Approve").click()
    expect(page.locator("dialog")).to_contain_text("Approving would drop what you wrote")
    # The first result must leave the page, or the next review could open that.
    first_result = page.locator("#landing .task-row").element_handle()
    page.locator("footer").get_by_text("Send back").click()
    expect(page.locator("dialog")).to_be_hidden()
    first_result.wait_for_element_state("hidden")


def the_checks_output_is_shown(page: Page) -> None:
    column(page, "Landing").get_by_text("Check passed").click()
    expect(page.locator(".check-output")).to_have_text("<b>all is well</b>")


def a_stale_review_is_refused_and_a_fresh_one_lands(page: Page, task: str) -> None:
    open_review(page)
    expect(page.locator(".diff")).to_contain_text("vreview")
    cli("task", "update", "t", task, "--priority", "high")
    expect(page.locator(".task-notice")).to_contain_text("has changed")
    page.locator("footer").get_by_text("Approve").click()
    expect(page.locator("dialog")).to_contain_text("has changed since you saw it")
    page.locator("[name=reason]").fill("No")
    page.locator("footer").get_by_text("Send back").click()
    expect(page.locator("dialog")).to_contain_text("has changed since you saw it")
    page.locator("[name=reason]").clear()

    page.get_by_text("Show it as it is now").click()
    expect(page.locator(".diff")).to_contain_text("vreview")
    finish(page, "Approve")
    expect(column(page, "Completed")).to_contain_text("List")


def a_review_is_opened_from_needs_you(page: Page, subject: str, verdicts: list[str]) -> None:
    task = cli("task", "create", "t", subject, "--description", f'echo "v$RETURNED" > {subject}')["id"]
    for verdict in verdicts:
        item = page.locator(".need", has_text=task).element_handle()
        item.click()
        expect(page.locator(".diff")).to_contain_text(subject)
        if verdict == "Send back":
            page.locator("[name=reason]").fill("Once more")
        finish(page, verdict)
        item.wait_for_element_state("hidden")
    expect(column(page, "Completed")).to_contain_text(subject)


def main() -> None:
    task = cli("task", "create", "t", "List", "--description", SCRIPT)["id"]
    with serve() as server, open_page(server.url, PHONE) as page:
        the_diff_is_text_and_says_what_it_leaves_out(page)
        comments_outlast_the_dialog_and_go_back_with_the_task(page)

        page.set_viewport_size(DESK)
        the_checks_output_is_shown(page)
        a_stale_review_is_refused_and_a_fresh_one_lands(page, task)
        a_review_is_opened_from_needs_you(page, "desk", ["Send back", "Approve"])

        page.set_viewport_size(PHONE)
        a_review_is_opened_from_needs_you(page, "phone", ["Approve"])


if __name__ == "__main__":
    main()
