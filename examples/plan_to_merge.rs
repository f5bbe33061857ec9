//! A leader and three scripted workers go from a plan to a merged `main`, through a crash and a
//! conflict, on real tmux and git. It all happens in a throwaway folder, with its own tmux server.
//!
//!     cargo build && cargo run --example plan_to_merge

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use clawteam::settings::Backend;
use clawteam::spawn::Spawn;
use clawteam::task::{CreateTask, ImportTasks, TaskStats};
use clawteam::team::NewTeam;
use clawteam::workspace::{MergeOptions, MergeReport, Outcome};
use clawteam::{Clawteam, Environment, Team, Watch};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const PLAN: &str = r#"
[[tasks]]
subject = "greet"
owner = "ann"

[[tasks]]
subject = "part"
owner = "bob"

[[tasks]]
subject = "main"
owner = "cy"
blocked_by = ["greet"]
"#;

/// Stands in for a coding agent. Ann and Bob both add a line to CHANGES, and Bob crashes half way.
const WORKER: &str = r#"
set -e
while job=$(clawteam --json next demo); do
    field() { echo "$job" | sed -n "s/^ *\"$1\": \"\(.*\)\",*$/\1/p" | head -n 1; }
    [ "$(field kind)" = task ] || continue
    case $(field subject) in
        greet) echo 'greet() { echo hello; }' > greet.sh; echo '- greet' >> CHANGES ;;
        part)  [ -e part.sh ] || { echo 'part() { echo goodbye; }' > part.sh; kill -9 $$; }
               echo '- part' >> CHANGES ;;
        main)  test -e greet.sh
               echo '. ./greet.sh; greet' > main.sh ;;
        resolve) grep -v '^[<=>]' CHANGES | sort > resolved; mv resolved CHANGES ;;
    esac
    git add -A
    git commit -qm "$(field subject)"
    clawteam task update demo "$(field id)" --status completed
done
"#;

fn main() -> Result {
    // A socket's path must be short, which the usual temporary folder on macOS is not.
    let home = tempfile::tempdir_in("/tmp")?;
    let mut environment = Environment::at(home.path()).with("TMUX_TMPDIR", home.path());
    environment = environment.with("PATH", std::env::var_os("PATH").unwrap_or_default());
    environment.program =
        std::env::current_exe()?.ancestors().nth(2).ok_or("not under target/")?.join("clawteam");
    shell(
        &environment,
        "git config --global user.name Demo; git config --global user.email demo@example.com",
    )?;
    shell(&environment, "git init -qb main repo; cd repo; touch CHANGES; git add .; git commit -qm Start")?;
    environment.cwd = home.path().join("repo");

    let leader = Clawteam::open(environment.clone())?.acting_as("leader".parse()?);
    let team = leader.create_team(NewTeam::named("demo".parse()?))?;
    let outcome = lead(&team);
    // The tmux server ends with its last window.
    let removed = team.cleanup()?;
    outcome?;

    let result = shell(&environment, "sh main.sh; . ./part.sh; part; cat CHANGES; git status --porcelain")?;
    assert_eq!(result, "hello\ngoodbye\n- greet\n- part\n");
    assert!(removed.iter().all(|worktree| worktree.saved_ref.is_none()), "some work was not merged");
    println!("{}\nmain has everyone's work.", shell(&environment, "git log --graph --format=%s")?);
    Ok(())
}

fn lead(team: &Team) -> Result {
    for name in ["ann", "bob", "cy"] {
        let command = ["sh", "-c", WORKER].map(String::from).into();
        let request = Spawn::new(team.name().clone(), name.parse()?);
        team.clawteam().spawn(Spawn { backend: Some(Backend::Tmux), command, restart: 1, ..request })?;
        println!("Started {name} in a worktree and a tmux window.");
    }
    team.run(ImportTasks::parse(Path::new("plan.toml"), PLAN.as_bytes())?)?;
    wait_for_the_board(team)?;
    let restarts: u32 = team.agents()?.iter().map(|agent| agent.restarts).sum();
    println!("The plan is done, after {restarts} crash.");

    let conflicted = merge(team)?;
    if (restarts, conflicted.len()) != (1, 1) {
        return Err("there should have been one crash and one conflict".into());
    }
    team.run(CreateTask { owner: conflicted[0].agent.to_string(), ..CreateTask::titled("resolve") })?;
    wait_for_the_board(team)?;
    if merge(team)?.is_empty() { Ok(()) } else { Err("the conflict is still there".into()) }
}

fn wait_for_the_board(team: &Team) -> Result {
    let mut watch = Watch::new(Some(Duration::from_secs(60)));
    team.watch_board(&mut watch)?;
    let is_done =
        || team.run(TaskStats).map(|stats| (stats.counts.completed == stats.counts.total).then_some(()));
    Ok(watch.until(is_done)?.ok_or("the workers did not finish")?)
}

/// Merges all finished work that passes a check, and gives what did not land.
fn merge(team: &Team) -> Result<Vec<MergeReport>> {
    let check = Some("for script in *.sh; do sh \"$script\" || exit; done".into());
    let mut reports =
        team.merge_all(&MergeOptions { check, ..MergeOptions::default() }, |report| match &report.outcome {
            Outcome::Merged { merge } if merge.commit.is_none() => {}
            Outcome::Merged { merge } => println!("Merged {}: {}", report.agent, merge.files.join(", ")),
            Outcome::WouldMerge { .. } => {}
            Outcome::Skipped { reason } => println!("Skipped {}: {reason}", report.agent),
            Outcome::Failed { error } => println!("Not merged: {error}"),
        })?;
    reports.retain(|report| !matches!(report.outcome, Outcome::Merged { .. }));
    Ok(reports)
}

fn shell(environment: &Environment, script: &str) -> Result<String> {
    let output = environment.command("/bin/sh").args(["-ec", script]).output()?;
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout)?),
        false => Err(format!("{script}: {}", String::from_utf8_lossy(&output.stderr)).into()),
    }
}
