"""Deals with the agents of another host from the web board of team `t`. Usage: needs.py PROGRAM ENVIRONMENT PART

ENVIRONMENT is the other host's, as JSON. PART is `scripts` or `real`; agents/prompts/web.rs sets each up.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from playwright.sync_api import Locator, Page, expect

from browser import DESK, MARKUP, PHONE, PROGRAM, cli, finish, open_page, serve

THERE: dict[str, str] = json.loads(sys.argv[2])
SMALLEST_TOUCH_TARGET = 44

# A spawn fails if its agent ends at once, so the first run waits to be told. The second lasts until it is stopped.
CRASH_ONCE = """#!/bin/sh
if [ -e "$0.crash" ]; then echo second run; exec sleep 120; fi
until [ -e "$0.crash" ]; do sleep 0.05; done
echo out of luck; exit 3
"""


def start_there(*arguments: str, stdin: str = "") -> subprocess.Popen[str]:
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        [PROGRAM, *arguments], env=THERE, cwd=THERE["HOME"], stdin=pipe, stdout=pipe, encoding="utf-8"
    )
    assert process.stdin
    process.stdin.write(stdin)
    process.stdin.close()
    return process


def result_of(process: subprocess.Popen[str]) -> Any:
    assert process.stdout
    printed = process.stdout.read()
    assert process.wait() == 0, printed
    return json.loads(printed)


def there(*arguments: str, stdin: str = "") -> Any:
    return result_of(start_there("--json", *arguments, stdin=stdin))


def ask_permission(command: str) -> subprocess.Popen[str]:
    call = {"hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": {"command": command}}
    return start_there("signal", "t", "ann", stdin=json.dumps(call))


def decision_of(hook: subprocess.Popen[str]) -> Any:
    return result_of(hook)["hookSpecificOutput"]["decision"]


def spawn_and_crash(agent: str) -> None:
    script = Path(THERE["HOME"], f"{agent}.sh")
    script.write_text(CRASH_ONCE)
    script.chmod(0o755)
    there("spawn", "subprocess", "--team", "t", "--no-workspace", "-n", agent, "--", str(script))
    Path(f"{script}.crash").touch()


def grant(*options: str) -> None:
    [seat] = [host["name"] for host in cli("board", "show", "t")["hosts"] if host["local"]]
    there("team", "grant", "t", seat, *options)


def need(page: Page, title: str) -> Locator:
    return page.locator(".need", has_text=title)


def card(page: Page, agent: str) -> Locator:
    return page.locator(f'.agent[data-key="{agent}"]')


def control(page: Page, name: str) -> Locator:
    return page.get_by_role("dialog").get_by_role("button", name=name, exact=True)


def photograph(page: Page, name: str) -> None:
    """Keeps a screenshot for a person to look at, if CLAWTEAM_TEST_SCREENSHOTS names a folder."""
    folder = os.environ.get("CLAWTEAM_TEST_SCREENSHOTS")
    if folder and page.viewport_size:
        page.screenshot(path=Path(folder, f"{name}-{page.viewport_size['width']}.png"))


def without_a_grant_each_action_is_refused(page: Page) -> None:
    dialog = page.get_by_role("dialog")
    card(page, "ann").click()
    expect(dialog).to_contain_text("clawteam team grant t")
    expect(page.get_by_label("Line to type")).to_be_hidden()
    photograph(page, "refused")
    control(page, "Stop…").click()
    control(page, "Stop").click()
    expect(dialog).to_contain_text("clawteam team grant t")
    control(page, "Close").click()

    hook = ask_permission("make ungranted")
    need(page, "make ungranted").click()
    control(page, "Allow").click()
    expect(dialog).to_contain_text("clawteam team grant t")
    [request] = there("permission", "list", "t")["requests"]
    there("permission", "deny", "t", request["id"])
    assert decision_of(hook)["behavior"] == "deny"
    expect(dialog).to_contain_text("no longer waits")
    control(page, "Close").click()


def permission_requests_are_shown_whole_and_answered(page: Page, word: str) -> None:
    hook = ask_permission(f"echo {MARKUP}\nrm\u202e {word}")
    need(page, f"202e}} {word}").click()
    expect(page.locator("dialog pre")).to_have_text(f"echo {MARKUP}\nrm\\u{{202e}} {word}")
    page.get_by_label("Reason").fill("Not that")
    page.keyboard.press("Control+Enter")
    photograph(page, "permission")
    finish(page, "Deny")
    assert "Not that" in decision_of(hook)["message"]

    hook = ask_permission(f"{word} once")
    need(page, f"{word} once").click()
    finish(page, "Allow")
    assert decision_of(hook)["behavior"] == "allow"

    hook = ask_permission(f"{word} test --all")
    need(page, f"{word} test").click()
    control(page, "Always allow…").click()
    page.get_by_label("starts with").fill(f"{word} test")
    finish(page, "Always allow")
    assert decision_of(hook)["behavior"] == "allow"
    assert decision_of(ask_permission(f"{word} test other"))["behavior"] == "allow"


def a_question_is_replied_to_and_mail_is_read(page: Page, word: str) -> None:
    asking = start_there("--json", "inbox", "ask", "t", "human", f"Which {word}?", "--from", "ann")
    need(page, f"Which {word}?").click()
    page.get_by_role("textbox", name="Reply").fill("The blue one")
    finish(page, "Reply")
    assert result_of(asking)["content"] == "The blue one"

    there("inbox", "send", "t", "human", MARKUP, "--from", "ann")
    need(page, "1 message for you").click()
    expect(page.locator("dialog pre").last).to_have_text(MARKUP)
    there("inbox", "send", "t", "human", "Came later", "--from", "ann")
    photograph(page, "mail")
    finish(page, "Mark as read")
    assert [message["content"] for message in cli("inbox", "receive", "t", "--agent", "human")] == ["Came later"]


def a_screen_is_watched_and_typed_into(page: Page, word: str) -> None:
    screen = page.get_by_label("Screen of ann")
    card(page, "ann").click()
    page.get_by_label("Line to type").fill(f"{word} {MARKUP[-17:]}")
    control(page, "Send").dblclick()
    expect(screen).to_contain_text(f"got {word} {MARKUP[-17:]}")
    expect(screen.locator("*")).to_have_count(0)

    page.get_by_label("Line to type").fill(word)
    for name in ("No Enter", "Up", "Down", "Left", "Right", "Esc", "Enter"):
        control(page, name).click()
    expect(screen).to_contain_text(f"got {word}^[[A^[[B^[[D^[[C^[")
    assert "got" not in [row.strip() for row in screen.inner_text().splitlines()]
    interruptions = screen.inner_text().count("interrupted")
    control(page, "Ctrl-C").click()
    expect(screen).to_contain_text(f"interrupted {interruptions + 1}")
    photograph(page, "screen")
    control(page, "Close").click()


def a_question_on_a_screen_is_answered_there(page: Page, word: str) -> None:
    agent = f"{word}-asker"
    script = 'printf "Go on? (y/n) "; read -r answer; echo "chose $answer"; exec sleep 120'
    there("spawn", "tmux", "--team", "t", "--no-workspace", "-n", agent, "--", "sh", "-c", script)
    need(page, f"{agent} needs input").click()
    page.get_by_label("Line to type").fill("y")
    page.keyboard.press("Enter")
    expect(page.get_by_label(f"Screen of {agent}")).to_contain_text("chose y")
    control(page, "Close").click()
    expect(need(page, "needs input")).to_have_count(0)


def a_hidden_tab_does_not_watch(page: Page) -> None:
    hide = """(hidden) => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    screen = page.get_by_label("Screen of ann")
    card(page, "ann").click()
    expect(screen).to_contain_text("got")
    page.evaluate(hide, True)
    # This ends the look that was under way.
    there("agent", "type", "t", "ann", "first")
    page.wait_for_timeout(300)
    there("agent", "type", "t", "ann", "unseen")
    page.wait_for_timeout(300)
    assert "unseen" not in screen.inner_text()
    page.evaluate(hide, False)
    expect(screen).to_contain_text("got unseen")
    control(page, "Close").click()


def a_crash_is_read_restarted_and_dismissed(page: Page, word: str) -> None:
    spawn_and_crash(word)
    need(page, f"{word} exited with status 3").click()
    expect(page.get_by_label(f"Screen of {word}")).to_contain_text("out of luck")
    photograph(page, "crash")
    finish(page, "Restart")

    expect(card(page, word)).not_to_contain_text("Exited")
    card(page, word).click()
    expect(page.get_by_label(f"Screen of {word}")).to_contain_text("second run")
    control(page, "Stop…").click()
    finish(page, "Stop")
    expect(card(page, word)).to_contain_text("Exited")

    spawn_and_crash(f"{word}2")
    need(page, f"{word}2 exited with status 3").click()
    finish(page, "Dismiss")
    expect(need(page, "exited")).to_have_count(0)


def a_long_plan_is_read_whole_and_its_authors_exit_is_told(page: Page, word: str) -> None:
    plan = Path(THERE["HOME"], "plan.md")
    plan.write_text(("A step " * 140 + "\n") * 280 + "The end")
    there("plan", "submit", "t", word, str(plan))
    need(page, f"{word} has a plan").click()
    expect(page.locator("dialog pre")).to_contain_text("The end")
    page.get_by_label("Feedback").fill("No")
    page.keyboard.press("Control+Enter")
    photograph(page, "plan")

    approve = control(page, "Approve").bounding_box()
    reject = control(page, "Reject").bounding_box()
    assert approve and reject
    if page.viewport_size == PHONE:
        assert min(approve["height"], reject["height"]) >= SMALLEST_TOUCH_TARGET
        assert approve["x"] - (reject["x"] + reject["width"]) >= 16

    finish(page, "Reject")
    expect(page.locator("#toast")).to_contain_text(f"Rejected. {word} has exited")
    answers = there("inbox", "receive", "t", "--agent", word, "--timeout", "30")
    assert [answer["type"] for answer in answers] == ["plan_rejected"]


def an_applicant_with_a_members_name_is_given_another(page: Page, word: str) -> None:
    there("team", "request-join", "t", "ann", "--no-wait")
    need(page, "ann asks to join").click()
    control(page, "Approve").click()
    expect(page.get_by_role("dialog")).to_contain_text("already has a member 'ann'")
    page.get_by_label("Name in the team").fill(f"{word}3")
    finish(page, "Approve")
    expect(card(page, f"{word}3")).to_be_visible()


def a_spent_budget_is_raised(page: Page, word: str) -> None:
    there("cost", "report", "t", "--agent", word, "--cost-cents", "250")
    there("cost", "budget", "t", "1")
    expect(card(page, word)).to_contain_text("$2.50")
    expect(need(page, "The budget is spent")).to_be_visible()
    photograph(page, "board")
    need(page, "The budget is spent").click()
    page.get_by_label("Dollars").fill("2")
    control(page, "Set budget").click()
    expect(page.get_by_role("dialog")).to_contain_text("spent too")
    page.get_by_label("Dollars").fill("20")
    photograph(page, "budget")
    finish(page, "Set budget")
    assert there("cost", "show", "t")["budget_cents"] == 2000
    expect(need(page, "The budget is spent")).to_have_count(0)


def with_scripts(page: Page) -> None:
    without_a_grant_each_action_is_refused(page)
    grant()
    for word, viewport in (("desk", DESK), ("phone", PHONE)):
        page.set_viewport_size(viewport)
        for scenario in (
            permission_requests_are_shown_whole_and_answered,
            a_question_is_replied_to_and_mail_is_read,
            a_screen_is_watched_and_typed_into,
            a_question_on_a_screen_is_answered_there,
            a_crash_is_read_restarted_and_dismissed,
            a_long_plan_is_read_whole_and_its_authors_exit_is_told,
            an_applicant_with_a_members_name_is_given_another,
            a_spent_budget_is_raised,
        ):
            scenario(page, word)
    a_hidden_tab_does_not_watch(page)

    card(page, "ann").click()
    expect(page.get_by_label("Line to type")).to_be_visible()
    grant("--remove")
    expect(page.get_by_role("dialog")).to_contain_text("clawteam team grant t")
    expect(page.get_by_label("Line to type")).to_be_hidden()


def with_a_real_cli(page: Page) -> None:
    grant()
    for word, viewport in (("desk", DESK), ("phone", PHONE)):
        page.set_viewport_size(viewport)
        expect(need(page, f"truncate -s 1 {THERE['HOME']}/{word}")).to_be_visible()
        card(page, "ann").click()
        expect(page.get_by_label("Screen of ann")).to_contain_text("truncate")
        photograph(page, "real")
        page.get_by_role("dialog").get_by_role("button", name="ann asks to use Bash").click()
        finish(page, "Allow")

        need(page, f"Which {word}?").click()
        page.get_by_role("textbox", name="Reply").fill(f"The reply from the {word}")
        finish(page, "Reply")

    expect(card(page, "ann")).to_contain_text("Idle")
    card(page, "ann").click()
    control(page, "Stop…").click()
    finish(page, "Stop")
    an_answer_says_that_the_host_is_away(page)


def an_answer_says_that_the_host_is_away(page: Page) -> None:
    there("plan", "submit", "t", "bea", "Go")
    need(page, "bea has a plan").click()
    there("node", "stop")
    expect(need(page, "is away")).to_be_attached()
    finish(page, "Approve")
    expect(page.locator("#toast")).to_contain_text("is away, so bea gets it")


def main() -> None:
    part = {"scripts": with_scripts, "real": with_a_real_cli}[sys.argv[3]]
    with serve() as server, open_page(server.url) as page:
        part(page)


if __name__ == "__main__":
    main()
