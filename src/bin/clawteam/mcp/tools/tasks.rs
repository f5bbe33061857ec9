//! Tools for the task board, and `next`, which a worker calls in a loop.

use clawteam::task::{ClaimTask, CreateTask, GetTask, ListTasks, Priority, Status, TaskStats, UpdateTask};
use clawteam::{Name, Result, TaskId};
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::mcp::arguments::{NameArgument, Word};
use crate::mcp::call::{Call, DEFAULT_WAIT_SECONDS};
use crate::mcp::tool::{Tool, answer, answer_with_damage};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::writes("next", next),
        Tool::writes("task_claim", claim),
        Tool::reads("task_list", list),
        Tool::reads("task_get", get),
        Tool::reads("task_stats", stats),
        Tool::writes("task_create", create),
        Tool::writes("task_update", update),
    ]
}

/// Wait for your next job. Its kind is shutdown (a request to stop), mail, task (which you then hold),
/// or timeout (call again).
#[derive(Deserialize, JsonSchema)]
struct NextArgs {
    team_name: NameArgument,
    agent_name: Option<NameArgument>,
    /// Seconds; 50 by default
    timeout: Option<f64>,
}

fn next(call: &Call, args: NextArgs) -> Result<Value> {
    let team = call.team_as(&args.team_name, args.agent_name)?;
    let mut watch = call.watch(args.timeout.unwrap_or(DEFAULT_WAIT_SECONDS))?;

    let next = team.next(&mut watch)?;
    call.hand_over(next.delivery);
    answer(next.job)
}

/// Take the most urgent ready task, or get the one that you hold. Null if there is none.
#[derive(Deserialize, JsonSchema)]
struct ClaimArgs {
    team_name: NameArgument,
    agent_name: Option<NameArgument>,
}

fn claim(call: &Call, args: ClaimArgs) -> Result<Value> {
    answer(call.team_as(&args.team_name, args.agent_name)?.run(ClaimTask)?)
}

/// List tasks, oldest first.
#[derive(Deserialize, JsonSchema)]
struct ListArgs {
    team_name: NameArgument,
    status: Option<Word<Status>>,
    owner: Option<NameArgument>,
    priority: Option<Word<Priority>>,
    #[serde(default)]
    sort_by_priority: bool,
}

fn list(call: &Call, args: ListArgs) -> Result<Value> {
    let list = call.team(&args.team_name)?.run(ListTasks {
        status: args.status.map(Word::value),
        owner: args.owner.map(|name| name.to_string()),
        priority: args.priority.map(Word::value),
        sort_by_priority: args.sort_by_priority,
    })?;
    answer_with_damage(list.tasks, list.damaged)
}

/// Show one task.
#[derive(Deserialize, JsonSchema)]
struct GetArgs {
    team_name: NameArgument,
    #[schemars(with = "String")]
    task_id: TaskId,
}

fn get(call: &Call, args: GetArgs) -> Result<Value> {
    answer(call.team(&args.team_name)?.run(GetTask { id: args.task_id })?)
}

/// Count the tasks in each state.
#[derive(Deserialize, JsonSchema)]
struct StatsArgs {
    team_name: NameArgument,
}

fn stats(call: &Call, args: StatsArgs) -> Result<Value> {
    answer(call.team(&args.team_name)?.run(TaskStats)?)
}

/// Add a task.
#[derive(Deserialize, JsonSchema)]
struct CreateArgs {
    team_name: NameArgument,
    subject: String,
    description: Option<String>,
    /// The agent that it is for; anyone by default
    owner: Option<String>,
    priority: Option<Word<Priority>>,
    /// Ids of tasks that must wait for it
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    blocks: Vec<TaskId>,
    /// Ids of tasks that it must wait for
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    blocked_by: Vec<TaskId>,
    /// Labels that an agent must have to be given it
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    needs: Vec<Name>,
    #[serde(default)]
    metadata: JsonObject,
}

fn create(call: &Call, args: CreateArgs) -> Result<Value> {
    let task = call.team(&args.team_name)?.run(CreateTask {
        subject: args.subject,
        description: args.description.unwrap_or_default(),
        owner: args.owner.unwrap_or_default(),
        priority: args.priority.map(Word::value).unwrap_or_default(),
        blocks: args.blocks,
        blocked_by: args.blocked_by,
        needs: args.needs,
        metadata: args.metadata,
    })?;
    answer(task)
}

/// Change a task. The status in_progress takes it; any other lets go of it.
#[derive(Deserialize, JsonSchema)]
struct UpdateArgs {
    team_name: NameArgument,
    #[schemars(with = "String")]
    task_id: TaskId,
    status: Option<Word<Status>>,
    /// Empty for anyone
    owner: Option<String>,
    subject: Option<String>,
    description: Option<String>,
    priority: Option<Word<Priority>>,
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    add_blocks: Vec<TaskId>,
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    add_blocked_by: Vec<TaskId>,
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    remove_blocked_by: Vec<TaskId>,
    #[serde(default)]
    metadata: JsonObject,
    /// The agent that asks
    caller: Option<NameArgument>,
    /// Override another agent's hold, and unfinished dependencies
    #[serde(default)]
    force: bool,
}

fn update(call: &Call, args: UpdateArgs) -> Result<Value> {
    let task = call.team_as(&args.team_name, args.caller)?.run(UpdateTask {
        id: args.task_id,
        status: args.status.map(Word::value),
        owner: args.owner,
        subject: args.subject,
        description: args.description,
        priority: args.priority.map(Word::value),
        add_blocks: args.add_blocks,
        add_blocked_by: args.add_blocked_by,
        remove_blocked_by: args.remove_blocked_by,
        needs: None,
        metadata: args.metadata,
        force: args.force,
        seen: None,
    })?;
    answer(task)
}
