use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::time::Duration;

use clap::Subcommand;
use clawteam::board::Board;
use clawteam::time::parse_duration;
use clawteam::{Error, Name, Result, Team, Watch};

use super::terminal::{Page, Rows, sheet};
use super::{live, web};
use crate::commands::App;
use crate::commands::extras::{NotProvided, not_provided};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show what needs you, then a team's agents, hosts, tasks and latest mail
    #[command(after_help = "Example:\n  clawteam board show api")]
    Show {
        /// The team
        team: Name,
    },
    /// Show every team in a line
    #[command(after_help = "Example:\n  clawteam board overview")]
    Overview,
    /// Keep a team's board on the screen, and act on it
    #[command(
        after_help = "Piped or with --json, it prints the board after each change.\n\nExample:\n  clawteam board live api"
    )]
    Live {
        /// The team
        team: Name,
        /// Seconds between looks on a file system that sends no notifications
        #[arg(short, long, default_value = "2.0", value_parser = parse_duration)]
        interval: Duration,
    },
    /// Serve the board to a browser
    Serve(web::Serve),
    /// Show all of a team's tmux panes side by side
    #[command(after_help = "Example:\n  clawteam board attach api")]
    Attach {
        /// The team
        team: Name,
    },
    #[command(hide = true)]
    Gource(NotProvided),
    #[command(hide = true)]
    Update(NotProvided),
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Show { team } => {
                let team = app.team(&team)?;
                let (board, rows) = (team.board()?, Rows::of(&team)?);
                Page::of(app).show(&board, |width| sheet::board(&board, &rows, width))
            }
            Self::Overview => {
                let (teams, damaged) = app.open()?.overview()?;
                app.out.warn(&damaged);
                Page::of(app).show(&teams, |width| sheet::overview(&teams, width))
            }
            Self::Live { team, interval } => {
                let (team, watch) = (app.team(&team)?, Watch::new(None).looking_every(interval));
                match !app.out.json && io::stdin().is_terminal() && io::stdout().is_terminal() {
                    true => live::run(team, watch),
                    false => stream(app, &team, watch),
                }
            }
            Self::Serve(serve) => serve.run(app),
            Self::Gource(_) => Err(not_provided("board gource", "run `gource` in the repository")),
            Self::Update(_) => Err(not_provided("board update", "use `clawteam board live`")),
            Self::Attach { team } => {
                let team = app.team(&team)?;
                team.tile_panes()?;
                Err(Error::io("run tmux", team.attach_command(None)?.exec()))
            }
        }
    }
}

fn stream(app: &App, team: &Team, mut watch: Watch) -> Result<()> {
    let (page, rows) = (Page::of(app), Rows::of(team)?);
    let plain = |board: &Board| page.plain(|width| sheet::board(board, &rows, width)) + "\n";
    team.follow_board(&mut watch, |board| app.out.event(&board, plain))
}
