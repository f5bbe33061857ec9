"""Uses the web board of team `t`, with members ann and bob, in Chromium. Usage: page.py PROGRAM"""

import subprocess

from playwright.sync_api import Page, expect

from browser import MARKUP, PROGRAM, cli, column, finish, open_page, receive, serve


def an_empty_team_says_what_to_do(page: Page) -> None:
    for words in ("Nothing needs you", "No tasks yet", "No messages yet"):
        expect(page.get_by_text(words)).to_be_visible()


def changes_appear_by_themselves_and_keep_the_focus(page: Page) -> None:
    design = cli("task", "create", "t", "Design")["id"]
    card = page.get_by_role("button", name="Design")
    card.focus()
    cli("task", "claim", "t", "--agent", "ann")
    expect(column(page, "In progress")).to_contain_text(design)
    expect(page.locator(".agent", has_text="ann")).to_contain_text("Design")
    expect(page.locator(".task")).to_be_focused()


def a_message_is_sent_with_the_keyboard_alone(page: Page) -> None:
    page.keyboard.press("m")
    page.keyboard.type("Go on, 团队")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#messages")).to_contain_text("Go on, 团队")
    [message] = receive("leader")
    cli("inbox", "send", "t", message["from"], "Heard you", "--from", "leader", "--reply-to", message["id"])
    expect(page.locator("#messages")).to_contain_text("Heard you")
    expect(page.get_by_role("button", name="1 message for you")).to_be_visible()
    assert [reply["content"] for reply in receive("human")] == ["Heard you"]
    expect(page.get_by_text("Nothing needs you")).to_be_visible()


def a_task_is_created_and_drawn_after_what_it_waits_for(page: Page) -> None:
    page.get_by_role("button", name="New task").click()
    page.get_by_label("Subject").fill("  ")
    page.get_by_role("button", name="Create").click()
    expect(page.get_by_role("dialog")).to_contain_text("needs a subject")
    page.get_by_label("Subject").fill("Build")
    page.get_by_label("Waits for").select_option(label="Design")
    finish(page, "Create")
    expect(column(page, "Blocked")).to_contain_text("Waits for Design")

    page.get_by_role("button", name="Graph").click()
    expect(page.locator(".edge")).to_have_count(1)
    first, then = (page.locator(".node", has_text=name).bounding_box() for name in ("Design", "Build"))
    assert first and then and first["x"] + first["width"] < then["x"]
    page.get_by_role("button", name="Kanban").click()


def a_held_task_is_reassigned_and_its_holder_told(page: Page) -> None:
    column(page, "In progress").get_by_role("button").click()
    page.get_by_label("Give it to").select_option("bob")
    finish(page, "Reassign")
    expect(column(page, "Pending")).to_contain_text("bob")
    assert "no longer yours" in receive("ann")[0]["content"]
    assert cli("task", "claim", "t", "--agent", "bob")["subject"] == "Design"


def plans_and_joins_are_answered(page: Page) -> None:
    for action, kind in (("Approve", "plan_approved"), ("Reject", "plan_rejected")):
        cli("plan", "submit", "t", "ann", "First this\nThen that", "--summary", "Two steps")
        page.get_by_role("button", name="ann has a plan").click()
        expect(page.get_by_role("dialog")).to_contain_text("Then that")
        page.get_by_label("Feedback").fill("Because")
        finish(page, action)
        assert [(answer["type"], answer["feedback"]) for answer in receive("ann")] == [(kind, "Because")]
        expect(page.get_by_text("Nothing needs you")).to_be_visible()
    cli("team", "request-join", "t", "cal", "--no-wait")
    page.get_by_role("button", name="cal asks to join").click()
    finish(page, "Approve")
    expect(page.locator(".agent", has_text="cal")).to_be_visible()


def markup_stays_text(page: Page) -> None:
    cli("inbox", "send", "t", "bob", MARKUP)
    cli("task", "create", "t", MARKUP, "--description", MARKUP)
    cli("plan", "submit", "t", "ann", MARKUP)
    for part in ("#messages", "#tasks", "#attention"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    column(page, "Pending").get_by_role("button").click()
    expect(page.locator("dialog pre")).to_have_text(MARKUP)
    expect(page.locator("#overview, dialog").locator("img, script, b")).to_have_count(0)
    expect(page).to_have_title("(1) t · clawteam")
    page.keyboard.press("Escape")


def a_search_finds_mail_that_is_no_longer_on_the_board(page: Page) -> None:
    cli("inbox", "send", "t", "bob", "The Needle is here")
    hay = "".join(f"hay {number}\n" for number in range(300)).encode()
    subprocess.run([PROGRAM, "inbox", "send", "t", "bob", "--each-line"], input=hay, check=True, capture_output=True)
    expect(page.locator("#messages")).to_contain_text("hay 299")
    expect(page.locator("#messages")).not_to_contain_text("Needle")
    page.get_by_role("button", name="Older messages").click()
    expect(page.get_by_text("hay 0", exact=True)).to_be_attached()
    page.get_by_role("searchbox").fill("needle")
    expect(page.locator("#messages li")).to_have_count(1)
    expect(page.locator("#messages li")).to_contain_text("The Needle is here")
    page.get_by_role("searchbox").clear()


def it_fits_a_phone_and_follows_the_colour_scheme(page: Page) -> None:
    cli("task", "create", "t", "unbroken" * 40)
    expect(page.locator("#tasks")).to_contain_text("unbroken")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 360
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_css("background-color", "rgb(17, 18, 21)")


def main() -> None:
    with serve() as server, open_page(server.url) as page:
        for scenario in (
            an_empty_team_says_what_to_do,
            changes_appear_by_themselves_and_keep_the_focus,
            a_message_is_sent_with_the_keyboard_alone,
            a_task_is_created_and_drawn_after_what_it_waits_for,
            a_held_task_is_reassigned_and_its_holder_told,
            plans_and_joins_are_answered,
            markup_stays_text,
            a_search_finds_mail_that_is_no_longer_on_the_board,
            it_fits_a_phone_and_follows_the_colour_scheme,
        ):
            scenario(page)
        cli("team", "cleanup", "t", "--force")
        expect(page.locator("#banner")).to_contain_text("'t'")
        expect(page.locator("#link")).to_have_text("Offline")


if __name__ == "__main__":
    main()
