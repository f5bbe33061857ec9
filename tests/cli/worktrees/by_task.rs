//! Merging by task: results land in the order of their dependencies, and nothing unfinished comes with them.

use clawteam::workspace::{MergeOptions, Outcome};
use serde_json::Value;

use super::Project;
use super::crew::{Agent, Crew, on_one_host_and_on_two};
use crate::sandbox::{assert_says, strings};

/// What a `workspace merge` has said, in JSON.
struct Merge {
    has_succeeded: bool,
    results: Vec<Value>,
}

impl Merge {
    fn run(project: &Project, arguments: &str) -> Self {
        let output = project.cli("--json workspace merge t").args(arguments).output();
        let said: Value = serde_json::from_slice(&output.stdout).unwrap();
        let results = said["results"].as_array().unwrap_or_else(|| panic!("{said}")).clone();
        Self { has_succeeded: output.status.success(), results }
    }

    /// Each task's subject and outcome, in order.
    fn of_tasks(&self) -> Vec<String> {
        let of_tasks: Value =
            self.results.iter().filter(|result| result["task"].is_string()).cloned().collect();
        let outcomes = strings(&of_tasks, "subject").into_iter().zip(strings(&of_tasks, "status"));
        outcomes.map(|(subject, status)| format!("{subject} {status}")).collect()
    }

    #[track_caller]
    fn why_skipped(&self, task: &str) -> &str {
        let result = self.results.iter().find(|result| result["task"] == task);
        let reason = result.and_then(|result| result["reason"].as_str());
        reason.unwrap_or_else(|| panic!("task {task} was not skipped: {:?}", self.results))
    }
}

fn merge_all(crew: &Crew) -> Merge {
    Merge::run(&crew.home, "--all --no-cleanup")
}

#[test]
fn results_land_in_dependency_order_while_their_authors_are_in_mid_task() {
    on_one_host_and_on_two(|crew| {
        let ann = crew.away().agent("ann");
        let bob = crew.home.agent("bob");
        let root = crew.done_by(&ann, "root", &[]);
        let left = crew.done_by(&bob, "left", &[&root]);
        let right = crew.done_by(&ann, "right", &[&root]);
        crew.done_by(&bob, "top", &[&left, &right]);
        crew.begun_by(&ann, "half", &[]);
        ann.commit();
        crew.begun_by(&bob, "loose", &[]);

        let merge = Merge::run(&crew.home, "--all");

        let mut outcomes = merge.of_tasks();
        outcomes[1..3].sort();
        assert_eq!(outcomes, ["root merged", "left merged", "right merged", "top merged"]);
        assert!(merge.has_succeeded);
        assert_eq!(crew.home.new_files_in("main"), "left right root top");
        assert_eq!(bob.sh("git status --porcelain"), "?? loose");
        assert_eq!(merge_all(crew).of_tasks(), [""; 0]);
    });
}

#[test]
fn one_task_is_merged_with_its_prerequisites_and_no_other() {
    on_one_host_and_on_two(|crew| {
        let ann = crew.away().agent("ann");
        let bob = crew.home.agent("bob");
        let first = crew.done_by(&ann, "first", &[]);
        let second = crew.done_by(&bob, "second", &[&first]);
        crew.done_by(&ann, "unrelated", &[]);
        let open = crew.begun_by(&bob, "open", &[]);

        let merge = Merge::run(&crew.home, &format!("--task {}", &second[..6]));

        assert_eq!(merge.of_tasks(), ["first merged", "second merged"]);
        assert_eq!(crew.home.new_files_in("main"), "first second");
        assert_says(&crew.home.cli("workspace merge t --task").arg(second).ok(), "already has");
        assert_says(&crew.home.cli("workspace merge t --task").arg(open).refused(), "no result");
    });
}

#[test]
fn a_dry_run_foresees_each_outcome_and_changes_nothing() {
    on_one_host_and_on_two(|crew| {
        crew.done_by(&crew.home.agent("ann"), "shared", &[]);
        let bob = crew.away().agent("bob");
        crew.done_by(&bob, "shared", &[]);
        let before = crew.home.state(&crew.home.repo);

        let foreseen = Merge::run(&crew.home, "--all --dry-run --check 'touch ~/checked'");

        assert_eq!(foreseen.of_tasks(), ["shared would_merge", "shared failed"]);
        assert!(!foreseen.has_succeeded);
        assert_eq!(crew.home.state(&crew.home.repo), before);
        assert!(!crew.home.root().join("checked").exists());
        assert_eq!(merge_all(crew).of_tasks(), ["shared merged", "shared failed"]);
    });
}

#[test]
fn another_host_merges_into_its_own_clone_and_home_stays_as_it_is() {
    let crew = Crew::on_two_hosts();
    let first = crew.done_by(&crew.home.agent("ann"), "first", &[]);
    crew.done_by(&crew.home.agent("bob"), "second", &[]);
    let away = crew.away();
    let before = [crew.home.users_state(), away.users_state()];

    assert_eq!(Merge::run(away, "--all --dry-run").of_tasks().len(), 2);
    assert_eq!(away.users_state(), before[1]);
    assert_eq!(Merge::run(away, &format!("--task {first}")).of_tasks(), ["first merged"]);
    assert_eq!(Merge::run(away, "--all").of_tasks(), ["second merged"]);

    assert_eq!(away.mine("cat first second"), "ann\nbob");
    assert_eq!(crew.home.users_state(), before[0]);
}

#[test]
fn the_library_merges_by_task_and_reports_as_it_goes() {
    let crew = Crew::on_one_host();
    let first = crew.done_by(&crew.home.agent("ann"), "first", &[]);
    crew.done_by(&crew.home.agent("bob"), "second", &[]);
    let team = crew.home.library().team(&"t".parse().unwrap()).unwrap();
    let options = MergeOptions::default();

    let reports = team.merge_task(&first.as_str().into(), &options, |_| {}).unwrap();
    assert!(matches!(&reports[0].outcome, Outcome::Merged { merge } if merge.files == ["first"]));

    let mut heard = Vec::new();
    team.merge_all(&options, |report| heard.push(report.agent.to_string())).unwrap();
    assert_eq!(heard, ["bob"]);
    assert_eq!(crew.home.new_files_in("main"), "first second");
}

#[test]
fn a_task_that_conflicts_is_sent_back_and_its_author_resolves_that() {
    on_one_host_and_on_two(|crew| {
        let ann = crew.away().agent("ann");
        let id = crew.done_by(&ann, "shared", &[]);
        crew.home.commit(&crew.home.repo, "shared", "mine");
        assert_says(&crew.home.cli("workspace merge t --all").refused(), &format!("task reopen t {id}"));

        crew.reopen(&id);
        assert_eq!(ann.claim()["code"]["conflicts"][0], "shared");
        ann.sh("echo both > shared");
        ann.commit();
        ann.complete(&id).ok();

        assert_eq!(merge_all(crew).of_tasks(), ["shared merged"]);
        assert_eq!(crew.home.mine("cat shared"), "both");
    });
}

#[test]
fn work_on_a_task_that_was_given_back_does_not_land_with_the_next() {
    on_one_host_and_on_two(|crew| {
        let ann = crew.away().agent("ann");
        let bob = crew.home.agent("bob");
        let left = crew.begun_by(&ann, "half", &[]);
        ann.give_back(&left);
        let next = crew.done_by(&ann, "next", &[]);

        let merge = merge_all(crew);
        assert_says(merge.why_skipped(&next), &format!("on task {left}, which is unfinished"));
        assert!(merge.has_succeeded);
        assert!(!Merge::run(&crew.home, &format!("--task {next}")).has_succeeded);

        bob.claim();
        bob.write("whole");
        bob.complete(&left).ok();
        assert_says(merge_all(crew).why_skipped(&next), "that 'ann' abandoned");
        assert_eq!(crew.home.new_files_in("main"), "whole");
    });
}

#[test]
fn what_a_dead_agent_left_does_not_land_with_the_work_of_its_next_run() {
    for is_claimed in [true, false] {
        on_one_host_and_on_two(|crew| {
            let ann = crew.away().running_agent("ann");
            let left = crew.begun_by(&ann, "half", &[]);
            crew.stop(&ann, &left);
            let ann = crew.away().running_agent("ann");
            let next = crew.task_for(&ann, "next", &[]);
            if is_claimed {
                assert_eq!(ann.claim()["id"], next);
            }
            ann.write("next");
            ann.complete(&next).ok();

            assert_says(merge_all(crew).why_skipped(&next), "which is unfinished");
            assert_eq!(crew.home.new_files_in("main"), "");
        });
    }
}

#[test]
fn an_agent_that_is_spawned_afresh_is_rid_of_what_it_abandoned() {
    let crew = Crew::on_one_host();
    let ann = crew.home.running_agent("ann");
    let left = crew.begun_by(&ann, "half", &[]);
    crew.stop(&ann, &left);

    crew.home.cli("spawn subprocess -t t -n ann --fresh -- sleep 60").ok();
    crew.done_by(&ann, "next", &[]);

    assert_eq!(merge_all(&crew).of_tasks(), ["next merged"]);
    assert_eq!(crew.home.new_files_in("main"), "next");
}

#[test]
fn of_two_tasks_held_at_once_neither_lands_until_both_are_completed() {
    let crew = Crew::on_one_host();
    let ann = crew.home.agent("ann");
    let first = crew.begun_by(&ann, "first", &[]);
    let second = crew.task_for(&ann, "second", &[]);
    ann.cli(&format!("task update t {second} --status in_progress")).ok();
    ann.write("second");

    ann.complete(&first).ok();
    assert_says(merge_all(&crew).why_skipped(&first), &second);

    ann.complete(&second).ok();
    assert!(merge_all(&crew).has_succeeded);
    assert_eq!(crew.home.new_files_in("main"), "first second");
}

#[test]
fn unfinished_work_that_is_only_in_a_merge_commit_does_not_land() {
    let hiding_places = [
        "git switch -qc side; git add -A; git commit -qm Side; git switch -q -; git merge -q --no-ff side",
        "git merge -q --no-ff --no-commit main; git add -A; git commit -qm Merge",
    ];
    for script in hiding_places {
        let crew = Crew::on_one_host();
        let ann = crew.home.agent("ann");
        let left = crew.begun_by(&ann, "half", &[]);
        crew.home.commit(&crew.home.repo, "newer", "x");
        ann.sh(script);
        ann.give_back(&left);
        let next = crew.done_by(&ann, "next", &[]);

        assert_says(merge_all(&crew).why_skipped(&next), "which is unfinished");
    }
}

#[test]
fn a_task_that_was_given_back_untouched_holds_up_nothing() {
    let crew = Crew::on_one_host();
    let ann = crew.home.agent("ann");
    crew.done_by(&ann, "first", &[]);
    let other = crew.done_by(&crew.home.agent("bob"), "other", &[]);
    crew.home.commit(&crew.home.repo, "newer", "x");
    let untouched = crew.task_for(&ann, "untouched", &[&other]);
    ann.claim();
    crew.home.commit(&crew.home.repo, "newest", "x");
    ann.sh("git merge -q main");
    ann.give_back(&untouched);
    crew.done_by(&ann, "last", &[]);

    merge_all(&crew);

    assert_eq!(crew.home.new_files_in("main"), "first last newer newest other");
}

#[test]
fn reopened_work_does_not_land_until_it_is_completed_again() {
    on_one_host_and_on_two(|crew| {
        let ann = crew.away().agent("ann");
        let first = crew.done_by(&ann, "first", &[]);
        let later = crew.done_by(&ann, "later", &[]);
        let dependent = crew.done_by(&crew.home.agent("bob"), "dependent", &[&first]);
        crew.done_by(&crew.home.agent("cy"), "unrelated", &[]);
        crew.reopen(&first);

        let merge = merge_all(crew);
        assert_says(merge.why_skipped(&later), &format!("task {first}, which was reopened"));
        assert_says(merge.why_skipped(&dependent), &format!("task {first}, which was reopened"));
        assert_eq!(crew.home.new_files_in("main"), "unrelated");

        ann.claim();
        ann.write("better");
        ann.complete(&first).ok();
        assert!(merge_all(crew).has_succeeded);
        assert_eq!(crew.home.new_files_in("main"), "better dependent first later unrelated");
    });
}

fn keeps_the_faulty_version_out(is_claimed_again: bool) {
    on_one_host_and_on_two(|crew| {
        let ann = crew.away().agent("ann");
        let bob = crew.home.agent("bob");
        let first = crew.done_by(&ann, "faulty", &[]);
        let dependent = crew.task_for(&bob, "dependent", &[&first]);
        bob.claim();
        bob.complete(&dependent).ok();
        let later = crew.done_by(&bob, "later", &[]);
        crew.reopen(&first);
        if is_claimed_again {
            ann.claim();
        }
        ann.sh("mv faulty mended");
        ann.complete(&first).ok();

        let merge = Merge::run(&crew.home, &format!("--task {later}"));
        assert_says(merge.why_skipped(&later), "an earlier version");

        merge_all(crew);
        assert_eq!(crew.home.new_files_in("main"), "later mended");
    });
}

#[test]
fn a_version_that_was_sent_back_does_not_land_without_the_one_that_mends_it() {
    keeps_the_faulty_version_out(true);
    keeps_the_faulty_version_out(false);
}

#[test]
fn a_reopened_task_may_be_mended_by_amending_its_last_commit() {
    let crew = Crew::on_one_host();
    let ann = crew.home.agent("ann");
    let id = crew.begun_by(&ann, "sound", &[]);
    ann.commit();
    ann.write("faulty");
    ann.complete(&id).ok();
    crew.reopen(&id);
    ann.claim();
    ann.sh("git mv faulty mended; git commit -q --amend --no-edit");
    ann.complete(&id).ok();

    merge_all(&crew);

    assert_eq!(crew.home.new_files_in("main"), "mended sound");
}

#[test]
fn an_agent_that_is_named_is_merged_whole_with_a_warning_in_mid_task() {
    on_one_host_and_on_two(|crew| {
        let ann = crew.away().agent("ann");
        let id = crew.begun_by(&ann, "half", &[]);

        let output = crew.home.cli("workspace merge t ann --no-cleanup").output();

        assert!(output.status.success());
        assert_says(&String::from_utf8_lossy(&output.stderr), &format!("in the middle of task {id}"));
        assert_eq!(crew.home.new_files_in("main"), "half");
    });
}

/// Completes a task as a program that records no commit does.
fn complete_without_commit(crew: &Crew, agent: &str) -> String {
    let id = crew.home.task(&format!("old --owner {agent}"));
    let mut task = crew.task(&id);
    task["status"] = "completed".into();
    std::fs::write(crew.home.data(&format!("tasks/t/task-{id}.json")), task.to_string()).unwrap();
    id
}

#[test]
fn work_that_was_completed_without_a_commit_still_merges() {
    on_one_host_and_on_two(|crew| {
        let ann = crew.away().agent("ann");
        ann.write("old");
        ann.commit();
        let old = complete_without_commit(crew, "ann");
        crew.done_by(&crew.home.agent("bob"), "new", &[&old]);

        assert!(merge_all(crew).has_succeeded);

        assert_eq!(crew.home.new_files_in("main"), "new old");
    });
}

#[test]
fn an_agent_with_such_work_is_not_merged_whole_once_it_has_left_another_task() {
    let crew = Crew::on_one_host();
    let ann = crew.home.agent("ann");
    complete_without_commit(&crew, "ann");
    let left = crew.begun_by(&ann, "half", &[]);
    ann.give_back(&left);

    assert_says(&crew.home.cli("workspace merge t --all").ok(), &format!("it left task {left} unfinished"));

    assert_eq!(crew.home.new_files_in("main"), "");
}

#[test]
fn a_team_with_an_empty_board_merges_the_agents_that_have_ended() {
    let crew = Crew::on_one_host();
    crew.home.running_agent("ann").write("ended");
    crew.home.running_agent("bob").write("running");
    crew.home.run("agent stop t ann").ok();

    assert!(merge_all(&crew).has_succeeded);

    assert_eq!(crew.home.new_files_in("main"), "ended");
}

#[test]
fn tasks_of_another_repository_are_named_and_left() {
    on_one_host_and_on_two(|crew| {
        let away = crew.away();
        let other = away.root().join("other");
        away.sh(away.root(), "git init -qb main other; git -C other commit -qm Another --allow-empty");
        away.run("spawn subprocess -t t -n eve --repo other -- sleep 60").ok();
        let eve = Agent { name: "eve", host: away, dir: away.data("workspaces/t/eve") };
        let elsewhere = crew.done_by(&eve, "elsewhere", &[]);
        crew.done_by(&crew.home.agent("ann"), "here", &[&elsewhere]);

        let merge = merge_all(crew);

        assert!(merge.has_succeeded);
        assert_says(merge.why_skipped(&elsewhere), "another repository");
        assert_eq!(crew.home.new_files_in("main"), "here");
        assert!(Merge::run(away, &format!("--all --repo {}", other.display())).has_succeeded);
        assert_eq!(away.sh(&other, "ls"), "elsewhere");
    });
}

#[test]
fn a_reopened_task_that_is_completed_with_no_change_still_has_its_work() {
    on_one_host_and_on_two(|crew| {
        let bob = crew.away().agent("bob");
        let cy = crew.home.agent("cy");
        let id = crew.done_by(&crew.home.agent("ann"), "first", &[]);
        crew.reopen(&id);
        crew.home.run(&format!("task update t {id} --owner bob")).ok();
        bob.claim();
        bob.complete(&id).ok();

        crew.task_for(&cy, "dependent", &[&id]);
        cy.claim();
        assert_eq!(cy.new_files(), "first");
        assert_eq!(merge_all(crew).of_tasks(), ["first merged"]);
    });
}

#[test]
fn the_leader_may_accept_a_reopened_task_as_it_was_while_its_author_is_at_another() {
    on_one_host_and_on_two(|crew| {
        let ann = crew.away().agent("ann");
        let first = crew.done_by(&ann, "first", &[]);
        let second = crew.begun_by(&ann, "second", &[]);
        crew.reopen(&first);

        crew.home.run_as("leader", &format!("task update t {first} --status completed")).ok();
        ann.complete(&second).ok();

        assert_eq!(merge_all(crew).of_tasks(), ["first merged", "second merged"]);
    });
}

#[test]
fn work_on_a_task_that_was_deleted_or_undone_stays_off_the_target_until_it_is_reverted() {
    on_one_host_and_on_two(|crew| {
        let ann = crew.away().agent("ann");
        let snapshot = crew.home.run("team snapshot t").json()["id"].take();
        crew.done_by(&ann, "undone", &[]);
        crew.home.run("team restore t --force").arg(snapshot.as_str().unwrap()).ok();
        let rejected = crew.done_by(&ann, "rejected", &[]);
        let wanted = crew.done_by(&ann, "wanted", &[]);
        crew.reopen(&rejected);
        crew.home.run("task delete t").arg(&rejected).ok();

        for file in ["undone", "rejected"] {
            assert_says(&crew.home.cli("workspace merge t --all").ok(), "that was deleted or undone");
            assert_eq!(crew.home.new_files_in("main"), "");
            crew.reopen(&wanted);
            ann.claim();
            ann.sh(&format!("git rm -q {file}"));
            ann.complete(&wanted).ok();
        }

        crew.home.cli("workspace merge t --all").ok();
        assert_eq!(crew.home.new_files_in("main"), "wanted");
    });
}

#[test]
fn unfinished_work_is_known_by_its_files_after_a_rebase_or_an_amend() {
    for rewrite in ["git rebase -qf --reset-author-date main", "git commit -q --amend -m Other"] {
        let crew = Crew::on_one_host();
        let ann = crew.home.agent("ann");
        let left = crew.begun_by(&ann, "half", &[]);
        ann.commit();
        crew.home.run_as("leader", &format!("task update t {left} --status blocked")).ok();
        let next = crew.task_for(&ann, "next", &[]);

        assert_says(&ann.claim()["code"]["notes"].to_string(), "revert those changes");
        ann.sh(&format!("GIT_COMMITTER_NAME=Other {rewrite}; touch next"));
        ann.complete(&next).ok();

        assert_says(&crew.home.cli("workspace merge t --all").ok(), "which is unfinished");
        assert_eq!(crew.home.new_files_in("main"), "");
    }
}

#[test]
fn a_dependent_of_a_task_that_was_amended_merges_once_it_has_taken_that_in() {
    let crew = Crew::on_one_host();
    let (ann, bob) = (crew.home.agent("ann"), crew.home.agent("bob"));
    let first = crew.done_by(&ann, "first", &[]);
    let second = crew.done_by(&bob, "second", &[&first]);
    crew.reopen(&first);
    ann.claim();
    ann.sh("git mv first better; git commit -q --amend -m Better");
    ann.complete(&first).ok();

    assert_says(&crew.home.cli("workspace merge t --all").ok(), "reopen this one to bring it up to date");
    crew.reopen(&second);
    bob.claim();
    bob.sh("git rm -q first");
    bob.complete(&second).ok();

    crew.home.cli("workspace merge t --all").ok();
    assert_eq!(crew.home.new_files_in("main"), "better second");
}

#[test]
fn a_task_that_is_completed_without_the_work_begun_for_it_is_named_to_all_whom_that_concerns() {
    let crew = Crew::on_one_host();
    let (ann, bob) = (crew.home.running_agent("ann"), crew.home.agent("bob"));
    let first = crew.begun_by(&ann, "half", &[]);
    crew.task_for(&bob, "second", &[&first]);
    crew.stop(&ann, &first);

    let warned = crew.home.run(&format!("task update t {first} --status completed")).output().stderr;

    assert_says(&String::from_utf8_lossy(&warned), "will not be merged");
    assert_says(&bob.claim()["code"]["notes"].to_string(), "completed with no commit");
    assert_says(&crew.home.cli("workspace merge t --all").ok(), "what 'ann' had begun for it is not merged");
}

#[test]
fn completing_again_is_refused_only_if_that_would_pass_over_newer_work() {
    on_one_host_and_on_two(|crew| {
        let ann = crew.away().agent("ann");
        let id = crew.done_by(&ann, "first", &[]);
        ann.complete(&id).ok();

        ann.write("mend");
        assert_says(&ann.complete(&id).refused(), "lacks your newer work");
    });
}

#[test]
fn an_agent_that_asks_again_hears_that_a_prerequisite_was_redone() {
    let crew = Crew::on_two_hosts();
    let (ann, bob) = (crew.home.agent("ann"), crew.away().agent("bob"));
    let first = crew.done_by(&ann, "first", &[]);
    crew.begun_by(&bob, "second", &[&first]);
    crew.reopen(&first);
    ann.claim();
    ann.write("mend");
    ann.complete(&first).ok();

    assert_says(&bob.claim()["code"]["notes"].to_string(), "clawteam workspace sync t");
}
