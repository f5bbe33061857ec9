"""Edits, finds and traces tasks on the web board of team `t`, with members ann and bob. Usage: tasks.py PROGRAM"""

import json
import os
from pathlib import Path
from typing import Any
from unittest.mock import patch

from playwright.sync_api import Page, expect

from browser import DESK, PHONE, cli, column, finish, open_page, serve


def find(subject: str) -> Any:
    [task] = [task for task in cli("task", "list", "t") if task["subject"] == subject]
    return task


def press(page: Page, name: str) -> None:
    page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()


def open_task(page: Page, subject: str) -> None:
    page.locator(".task", has=page.get_by_text(subject, exact=True)).click()


def a_task_gets_several_dependencies_and_is_edited(page: Page) -> None:
    schema, routes = (cli("task", "create", "t", subject)["id"] for subject in ("Schema", "Routes"))
    expect(column(page, "Pending")).to_contain_text("Routes")
    page.locator("#new-task").click()
    page.get_by_label("Subject").fill("Shipp")
    page.get_by_label("Waits for").select_option(label="Schema")
    page.get_by_label("Find a task").fill("rout")
    page.keyboard.press("Enter")
    finish(page, "Create")
    assert find("Shipp")["blockedBy"] == [schema, routes]

    open_task(page, "Shipp")
    press(page, "Edit")
    page.get_by_label("Subject").fill("Ship")
    press(page, "Remove Schema")
    cli("task", "update", "t", find("Shipp")["id"], "--description", "From the shell")
    expect(page.locator(".task-notice")).to_contain_text("From the shell")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("has changed since you saw it")
    press(page, "Keep my changes on top")
    finish(page, "Save")
    ship = find("Ship")
    assert (ship["description"], ship["blockedBy"]) == ("From the shell", [routes])


def an_open_task_follows_its_changes(page: Page) -> None:
    schema = cli("task", "update", "t", find("Schema")["id"], "--priority", "urgent")
    open_task(page, "Schema")
    cli("task", "claim", "t", "--agent", "ann")
    expect(page.get_by_role("dialog")).to_contain_text("takes it from ann")
    expect(page.get_by_label("Give it to")).to_have_value("ann")

    # This is what a page that has yet to hear of the claim would send.
    stale = {"task": schema["id"], "owner": "bob", "seen": schema["updatedAt"]}
    page.route("**/owners", lambda route: route.continue_(post_data=json.dumps(stale)), times=1)
    page.get_by_label("Give it to").select_option("bob")
    press(page, "Reassign")
    expect(page.get_by_role("dialog")).to_contain_text("has changed since you saw it")
    assert find("Schema")["lockedBy"] == "ann"
    finish(page, "Reassign")
    assert find("Schema")["owner"] == "bob"


def a_draft_keeps_its_dependencies_and_overwrites_no_later_edit(page: Page) -> None:
    task = cli("task", "create", "t", "Drafted")["id"]
    other = cli("task", "create", "t", "Earlier")["id"]
    expect(column(page, "Pending")).to_contain_text("Earlier")
    open_task(page, "Drafted")
    press(page, "Edit")
    page.get_by_label("Details").fill("Mine")
    page.get_by_label("Waits for").select_option(label="Earlier")
    page.keyboard.press("Escape")

    cli("task", "update", "t", task, "--description", "Theirs")
    open_task(page, "Drafted")
    expect(page.locator("dialog")).to_contain_text("Theirs")
    press(page, "Edit")
    press(page, "Save")
    expect(page.locator("dialog")).to_contain_text("has changed since you saw it")
    assert find("Drafted")["description"] == "Theirs"

    press(page, "Keep my changes on top")
    finish(page, "Save")
    assert [find("Drafted")[field] for field in ("description", "blockedBy")] == ["Mine", [other]]
    for made in (task, other):
        cli("task", "delete", "t", made)


def a_task_that_is_blocked_by_hand_is_made_pending(page: Page) -> None:
    open_task(page, "Routes")
    cli("task", "update", "t", find("Routes")["id"], "--status", "blocked")
    finish(page, "Make it pending")
    assert find("Routes")["status"] == "pending"


def a_spawned_agents_server_cannot_approve(page: Page) -> None:
    with patch.dict(os.environ, CLAWTEAM_RUN="1"), serve() as server:
        site, token = server.url.split("?")[0], server.url.split("token=")[1].split("&")[0]
        headers = {"Authorization": f"Bearer {token}"}
        answer = page.request.post(f"{site}api/team/t/tasks/any/approve", headers=headers, data={"seen": ""})
        assert "a spawned agent may not approve" in answer.text(), answer.text()


def a_task_is_deleted_only_as_it_was_seen(page: Page) -> None:
    open_task(page, "Schema")
    press(page, "Delete")
    cli("task", "claim", "t", "--agent", "bob")
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("has changed since you saw it")
    page.keyboard.press("Escape")

    column(page, "In progress").get_by_role("button").click()
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("bob is working on it")
    finish(page, "Delete")
    expect(page.locator("#tasks")).not_to_contain_text("Schema")
    for subject in ("Ship", "Routes"):
        cli("task", "delete", "t", find(subject)["id"])
    expect(page.get_by_text("No tasks yet")).to_be_visible()


def import_large_plan() -> None:
    """A chain of 1,940 steps, and 60 parts that wait for the first."""
    plan = [{"name": f"Step-{at:04}", "blocked_by": [f"Step-{at - 1:04}"] if at else []} for at in range(1940)]
    plan += [{"name": f"Part-{at:02}", "blocked_by": ["Step-0000"], "owner": "bob"} for at in range(60)]
    Path("plan.json").write_text(json.dumps(plan))
    cli("task", "import", "t", "plan.json")
    cli("task", "claim", "t", "--agent", "ann")


def one_of_many_tasks_is_found_and_traced(page: Page) -> None:
    expect(page.get_by_role("group", name="Newest")).to_contain_text("Part-59")
    page.get_by_label("Filter by owner").select_option("bob")
    expect(page.locator("#task-matches")).to_contain_text("60 of 2,000 tasks")
    page.locator("#task-matches").get_by_text("Clear").click()

    page.get_by_label("Search tasks").fill("step-1939")
    expect(page.locator(".task")).to_have_count(1)
    open_task(page, "Step-1939")
    press(page, "Trace")
    expect(page.locator(".node[aria-current]")).to_contain_text("Step-1939")
    expect(page.locator(".node[aria-current]")).to_be_in_viewport()
    expect(page.locator(".graph-note")).to_contain_text("1,939 unfinished tasks")
    expect(page.locator(".graph-note .task-row")).to_have_text("In progressStep-0000ann")
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")

    page.locator(".graph-note .task-row").click()
    page.locator(".node[aria-current]").click()
    press(page, "53 more")
    expect(page.locator("dialog .task-row")).to_have_count(61)
    page.keyboard.press("Escape")
    page.locator("#show-kanban").click()


def main() -> None:
    with serve() as server, open_page(server.url) as page:
        for viewport in (DESK, PHONE):
            page.set_viewport_size(viewport)
            a_task_gets_several_dependencies_and_is_edited(page)
            an_open_task_follows_its_changes(page)
            a_task_that_is_blocked_by_hand_is_made_pending(page)
            a_task_is_deleted_only_as_it_was_seen(page)
        a_draft_keeps_its_dependencies_and_overwrites_no_later_edit(page)
        a_spawned_agents_server_cannot_approve(page)

        import_large_plan()
        for viewport in (DESK, PHONE):
            page.set_viewport_size(viewport)
            one_of_many_tasks_is_found_and_traced(page)
        cli("task", "update", "t", find("Step-0000")["id"], "--status", "completed", "--force")
        expect(page.get_by_role("group", name="Last finished")).to_contain_text("Step-0000")


if __name__ == "__main__":
    main()
