//! Giving a lost agent back the tasks that were freed when it went down.

use serde::{Deserialize, Serialize};

use crate::base::{Actor, Name, Result};
use crate::ops::network::Operation;
use crate::ops::scope::TeamScope;
use crate::ops::{members, tasks};
use crate::store::tasks::verbs::{self, Caller, Role};
use crate::store::tasks::{Board, HeldBy, Status};

/// Has each of the calling host's agents hold again what it abandoned, unless that has gone to another since.
#[derive(Serialize, Deserialize)]
pub struct RegainTasks {
    pub agents: Vec<Returning>,
}

/// An agent that is about to be started again.
#[derive(Serialize, Deserialize)]
pub struct Returning {
    pub agent: Name,
    /// What its next run will hold tasks by.
    pub hold_key: String,
}

impl Operation for RegainTasks {
    const NAME: &'static str = "task.regain";
    type Output = ();

    fn apply(self, team: &TeamScope) -> Result<()> {
        tasks::change_board(team, |board, roster| {
            board.load_all()?;
            for Returning { agent, hold_key } in self.agents {
                members::require_own_agent(team, roster, &agent)?;
                let member = team.find_member(roster, &agent)?;
                let holder = Caller {
                    actor: roster.actor(member),
                    member_name: Actor::from(&member.name),
                    run: HeldBy::Run(hold_key),
                    role: Role::Worker,
                    labels: member.labels.clone(),
                    is_of_pool: false,
                };
                regain(board, &holder)?;
            }
            Ok(())
        })
    }
}

fn regain(board: &mut Board, holder: &Caller) -> Result<()> {
    let actor = &holder.actor;
    // One that holds a task has moved on from whatever it abandoned before.
    if board.tasks().any(|task| task.is_held_by(actor)) {
        return Ok(());
    }

    for id in board.ids_where(|task| task.is_ready_for(actor) && task.abandoned_by().as_ref() == Some(actor))
    {
        verbs::set_status(board, &id, Status::InProgress, holder)?;
        let task = board.edit(&id)?;
        if task.owner.is_none() {
            task.owner = Some(actor.clone());
            task.owner_by_claim = true;
        }
    }
    Ok(())
}
