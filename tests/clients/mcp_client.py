"""Calls every tool of `clawteam mcp` through the official client. Usage: mcp_client.py PROGRAM"""

import json
import os
import sys
from typing import Any

import anyio
from mcp import Client, StdioServerParameters
from mcp.types import TextContent

PROGRAM = sys.argv[1]


class Team:
    """Calls tools for one team, and notes which."""

    def __init__(self, client: Client, name: str) -> None:
        self.client = client
        self.name = name
        self.used: set[str] = set()

    async def text(self, tool: str, arguments: dict[str, Any], *, fails: bool = False) -> str:
        self.used.add(tool)
        result = await self.client.call_tool(tool, arguments)
        [block] = result.content
        assert isinstance(block, TextContent)
        assert result.is_error == fails, f"{tool}: {block.text}"
        return block.text

    async def call(self, tool: str, **arguments: Any) -> Any:
        return json.loads(await self.text(tool, {"team_name": self.name, **arguments}))

    async def refusal(self, tool: str, **arguments: Any) -> str:
        return await self.text(tool, {"team_name": self.name, **arguments}, fails=True)

    async def receive(self, agent: str) -> list[str]:
        return [message["content"] for message in await self.call("mailbox_receive", agent_name=agent)]


async def members(team: Team) -> None:
    created = await team.call("team_create", leader_name="lead", leader_id="id-1", description="Démo 团队")
    assert created["leadAgentId"] == "id-1"
    await team.call("team_member_add", member_name="ann", agent_id="id-2", user="")
    await team.call("team_member_add", member_name="bob", agent_id="id-3", agent_type="reviewer", user="kim")
    listed = await team.call("team_members_list")
    assert [(member["name"], member["user"]) for member in listed] == [("lead", ""), ("ann", ""), ("bob", "kim")]
    assert (await team.call("team_get"))["description"] == "Démo 团队"
    teams = json.loads(await team.text("team_list", {}))
    assert [each["memberCount"] for each in teams if each["name"] == team.name] == [3]


async def tasks(team: Team) -> None:
    design = await team.call("task_create", subject="Design", priority="high", metadata={"size": 3})
    build = await team.call("task_create", subject="Build", blocked_by=[design["id"]])
    assert build["status"] == "blocked"
    assert (await team.call("task_claim", agent_name="ann"))["id"] == design["id"]
    assert await team.call("task_claim", agent_name="bob") is None
    finish = {"task_id": design["id"], "status": "completed"}
    assert "held by 'ann'" in await team.refusal("task_update", caller="bob", **finish)
    await team.call("task_update", caller="ann", **finish)
    assert (await team.call("next", agent_name="bob"))["task"]["id"] == build["id"]
    assert (await team.call("task_get", task_id=design["id"]))["metadata"]["size"] == 3
    assert [task["subject"] for task in await team.call("task_list", status="in_progress")] == ["Build"]
    assert (await team.call("task_stats"))["completed"] == 1
    assert "no commit on record" in await team.refusal("task_diff", task_id=design["id"])
    reopened = await team.call("task_reopen", task_id=design["id"], reason="Shorter")
    assert reopened["metadata"]["returned"]["text"] == "Shorter"
    await team.call("task_update", caller="ann", **finish)


async def mail(team: Team) -> None:
    await team.call("mailbox_send", from_agent="ann", to="lead", content="[b] done", msg_type="idle", last_task="7")
    assert (await team.call("mailbox_peek", agent_name="lead"))[0]["lastTask"] == "7"
    assert await team.receive("lead") == ["[b] done"]
    assert await team.call("mailbox_peek_count", agent_name="lead") == {"agentName": "lead", "count": 0}
    assert "did you mean 'lead'?" in await team.refusal("mailbox_send", from_agent="ann", to="leed", content="x")
    await team.call("mailbox_broadcast", from_agent="lead", content="all")
    await team.call("mailbox_broadcast", from_agent="lead", content="some", exclude=["bob"])
    assert [await team.receive(agent) for agent in ("lead", "ann", "bob")] == [[], ["all", "some"], ["all"]]


async def waits(team: Team) -> None:
    async def answer() -> None:
        [question] = await team.call("mailbox_receive", agent_name="lead", timeout=30)
        await team.call("mailbox_send", from_agent="lead", to="ann", content="Postgres", reply_to=question["id"])

    async with anyio.create_task_group() as group:
        group.start_soon(answer)
        reply = await team.call("mailbox_ask", from_agent="ann", to="lead", content="Which database?")
    assert reply["content"] == "Postgres"

    with anyio.move_on_after(0.2) as wait:
        await team.call("next", agent_name="ann", timeout=600)
    assert wait.cancelled_caught
    await team.call("mailbox_send", from_agent="lead", to="ann", content="after the cancellation")
    [message] = await team.call("mailbox_receive", agent_name="ann", timeout=30)
    assert message["content"] == "after the cancellation"


async def plans(team: Team) -> None:
    for tool, kind in (("plan_approve", "plan_approved"), ("plan_reject", "plan_rejected")):
        plan = (await team.call("plan_submit", agent_name="ann", leader_name="lead", plan_content="1. Go"))["planId"]
        assert (await team.call("plan_get", plan_id=plan, agent_name="ann"))["content"] == "1. Go"
        await team.call(tool, leader_name="lead", plan_id=plan, agent_name="ann", feedback="So.")
        [answer] = await team.call("mailbox_receive", agent_name="ann")
        assert (answer["type"], answer["feedback"]) == (kind, "So.")


async def overviews(team: Team) -> None:
    worker = "echo new > ann.txt && git add . && git commit -qm 'Add a file'"
    spawn = ["spawn", "subprocess", "--team", team.name, "--agent-name", "ann", "--workspace"]
    await anyio.run_process([PROGRAM, *spawn, "--", "sh", "-c", worker])
    with anyio.fail_after(30):
        while not await team.call("workspace_cross_branch_log"):
            await anyio.sleep(0.05)
    assert (await team.call("workspace_cross_branch_log", limit=1))[0]["message"] == "Add a file"
    assert (await team.call("workspace_agent_diff", agent_name="ann", repo="."))["files_changed"] == ["ann.txt"]
    assert "1 commit" in (await team.call("workspace_agent_summary", agent_name="ann"))["summary"]
    assert await team.call("workspace_file_owners") == {"ann.txt": ["ann"]}

    await anyio.run_process([PROGRAM, "cost", "report", team.name, "--cost-cents", "1.5", "--agent", "ann"])
    assert (await team.call("cost_summary"))["byAgent"] == {"ann": 1.5}
    assert (await team.call("board_team"))["taskSummary"]["total"] == 2
    teams = json.loads(await team.text("board_overview", {}))
    assert [each["tasks"] for each in teams if each["name"] == team.name] == [2]


async def main() -> None:
    server = StdioServerParameters(command=PROGRAM, args=["mcp"], env=dict(os.environ))
    # With and without the `initialize` handshake.
    for mode in ("legacy", "auto"):
        async with Client(server, mode=mode) as client:
            team = Team(client, mode)
            for scenario in (members, tasks, mail, waits, plans, overviews):
                await scenario(team)
            offered = {tool.name for tool in (await client.list_tools()).tools}
            assert offered == team.used, offered ^ team.used


if __name__ == "__main__":
    anyio.run(main)
