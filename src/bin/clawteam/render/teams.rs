//! All the teams of a data dir, a line each.

use clawteam::overview::TeamSummary;
use clawteam::{Clawteam, Error, Name, Result, text};
use ratatui::style::Stylize;
use ratatui::text::Line;
use serde::Serialize;

use crate::render::lines::{Lines, PIPED_WIDTH, columns, safe};
use crate::render::plain::table;

const NO_TEAMS: &str = "No teams. Create one with `clawteam team spawn-team NAME`.";

/// What `team discover` and the tool `team_list` give.
#[derive(Default)]
pub struct TeamList {
    pub teams: Vec<ListedTeam>,
    /// One error for each team whose roster cannot be read.
    pub damaged: Vec<Error>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedTeam {
    name: Name,
    description: String,
    lead_agent_id: String,
    member_count: usize,
}

impl TeamList {
    pub fn of(clawteam: &Clawteam) -> Result<Self> {
        let mut list = Self::default();
        for (_, roster) in clawteam.teams()? {
            match roster {
                Ok(roster) => list.teams.push(ListedTeam {
                    member_count: roster.config.members.len(),
                    name: roster.config.name,
                    description: roster.config.description,
                    lead_agent_id: roster.config.lead_agent_id,
                }),
                Err(error) => list.damaged.push(error),
            }
        }
        Ok(list)
    }

    pub fn table(&self) -> String {
        let rows = self
            .teams
            .iter()
            .map(|team| [team.name.to_string(), team.member_count.to_string(), team.description.clone()]);
        table(["TEAM", "MEMBERS", "DESCRIPTION"], rows, NO_TEAMS)
    }
}

/// What `board overview` prints.
pub fn summaries(teams: &[TeamSummary], terminal_width: Option<usize>) -> Lines {
    if teams.is_empty() {
        return vec![NO_TEAMS.into()];
    }

    let header = ["TEAM", "NEEDS YOU", "WORKING", "DONE", "UNREAD", "DESCRIPTION"];
    let mut rows = vec![header.map(|title| title.dim().into())];
    rows.extend(teams.iter().map(summary_row));
    columns(rows, terminal_width.unwrap_or(PIPED_WIDTH))
}

fn summary_row(team: &TeamSummary) -> [Line<'static>; 6] {
    let stale_mark = if team.stale { " (stale)" } else { "" };
    let needs_you = match team.attention {
        0 => "-".dim(),
        things => text::count(things, "thing").red(),
    };
    [
        team.name.to_string().bold() + stale_mark.yellow(),
        needs_you.into(),
        format!("{}/{}", team.working, team.members).into(),
        format!("{}/{}", team.completed, team.tasks).into(),
        team.pending_messages.to_string().into(),
        safe(&team.description).into(),
    ]
}
