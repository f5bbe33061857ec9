//! Tools for the task board.

use clawteam::Name;
use clawteam::task::{ClaimTask, CreateTask, GetTask, ListTasks, Priority, Status, TaskStats, UpdateTask};
use rmcp::model::JsonObject;

use super::tool::with_damage;

tools! {
    /// Wait for your next job. Its kind is shutdown (a request to stop), mail, task (which you then hold),
    /// or timeout (call again).
    writes next(
        call,
        team_name: Name,
        agent_name: Option<Name>,
        /// Seconds; 50 by default
        timeout: Option<f64>,
    ) {
        let found = call.team_as(&team_name, agent_name)?.next(&mut call.watch(timeout)?)?;
        call.hand_over(found.delivery);
        found.job
    }

    /// Take the most urgent ready task, or get the one that you hold. Null if there is none.
    writes task_claim(call, team_name: Name, agent_name: Option<Name>) {
        call.team_as(&team_name, agent_name)?.run(ClaimTask)?
    }

    /// List tasks, oldest first.
    reads task_list(
        call,
        team_name: Name,
        status: Option<Status>,
        owner: Option<Name>,
        priority: Option<Priority>,
        sort_by_priority: Option<bool>,
    ) {
        let (owner, sort_by_priority) = (owner.map(|name| name.to_string()), sort_by_priority.unwrap_or_default());
        let list = call.team(&team_name)?.run(ListTasks { status, owner, priority, sort_by_priority })?;
        with_damage(list.tasks, list.damaged)
    }

    /// Show one task.
    reads task_get(call, team_name: Name, task_id: clawteam::TaskId) {
        call.team(&team_name)?.run(GetTask { id: task_id })?
    }

    /// Count the tasks in each state.
    reads task_stats(call, team_name: Name) {
        call.team(&team_name)?.run(TaskStats)?
    }

    /// Add a task.
    writes task_create(
        call,
        team_name: Name,
        subject: String,
        description: Option<String>,
        /// The agent that it is for; anyone by default
        owner: Option<String>,
        priority: Option<Priority>,
        /// Ids of tasks that must wait for it
        blocks: Option<Vec<clawteam::TaskId>>,
        /// Ids of tasks that it must wait for
        blocked_by: Option<Vec<clawteam::TaskId>>,
        metadata: Option<JsonObject>,
    ) {
        call.team(&team_name)?.run(CreateTask {
            subject,
            description: description.unwrap_or_default(),
            owner: owner.unwrap_or_default(),
            priority: priority.unwrap_or_default(),
            blocks: blocks.unwrap_or_default(),
            blocked_by: blocked_by.unwrap_or_default(),
            metadata: metadata.unwrap_or_default(),
        })?
    }

    /// Change a task. The status in_progress takes it; any other lets go of it.
    writes task_update(
        call,
        team_name: Name,
        task_id: clawteam::TaskId,
        status: Option<Status>,
        /// Empty for anyone
        owner: Option<String>,
        subject: Option<String>,
        description: Option<String>,
        priority: Option<Priority>,
        add_blocks: Option<Vec<clawteam::TaskId>>,
        add_blocked_by: Option<Vec<clawteam::TaskId>>,
        remove_blocked_by: Option<Vec<clawteam::TaskId>>,
        metadata: Option<JsonObject>,
        /// The agent that asks
        caller: Option<Name>,
        /// Override another agent's hold, and unfinished dependencies
        force: Option<bool>,
    ) {
        call.team_as(&team_name, caller)?.run(UpdateTask {
            id: task_id,
            status,
            owner,
            subject,
            description,
            priority,
            add_blocks: add_blocks.unwrap_or_default(),
            add_blocked_by: add_blocked_by.unwrap_or_default(),
            remove_blocked_by: remove_blocked_by.unwrap_or_default(),
            metadata: metadata.unwrap_or_default(),
            force: force.unwrap_or_default(),
        })?
    }
}
