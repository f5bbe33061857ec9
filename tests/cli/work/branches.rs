//! What the user does to branches, files and tasks while work lands, and afterwards.

use super::{LANDED, Shop, scripted, task};
use crate::sandbox::{assert_says, eventually};

const CHECK: &str = "--check '! test -e bad'";

/// A team whose tasks `a` and `b` have landed.
fn landed(shop: Shop) -> Shop {
    shop.work_on(&[task("a", &[]), task("b", &[])], CHECK).ok();
    shop
}

#[test]
fn a_check_stays_in_force_while_its_file_is_away() {
    let shop = Shop::new();
    shop.mine("echo 'check = \"! test -e bad\"' > .clawteam.toml");
    shop.work_on(&[task("a", &[])], "").ok();
    shop.mine("git stash -uq");

    assert!(!shop.work_on(&[task("bad", &[])], "").output().status.success());
    assert_eq!(shop.files_on(LANDED), "a");

    assert_says(&shop.work("--detach --check ''").ok(), "unchecked");
}

#[test]
fn a_task_that_was_reopened_and_then_deleted_is_not_merged() {
    let shop = landed(Shop::new());
    shop.work("--agents 0").ok();
    let id = shop.id_of("a");
    shop.run("task reopen t --reason no").arg(&id).ok();
    shop.run("task delete t --force").arg(&id).ok();

    assert_says(&shop.cli("workspace merge t --all").ok(), "deleted or undone");
    assert!(!shop.repo.join("a").exists());
}

#[test]
fn a_new_team_does_not_take_over_what_an_earlier_one_landed() {
    let shop = landed(Shop::new());
    shop.run("team cleanup t --force").ok();

    assert_says(&shop.work_on(&[task("c", &[])], "").refused(), "has an earlier team's work");

    shop.mine(&format!("git branch -m {LANDED} earlier"));
    shop.work_on(&[task("c", &[])], "").ok();
    assert_eq!(shop.files_on(LANDED), "c");
}

#[test]
fn what_is_dropped_from_the_base_leaves_the_landed_files() {
    let shop = Shop::new();
    shop.mine("touch mistake; git add .; git commit -qm Mistake");
    let shop = landed(shop);
    shop.mine("git reset -q --hard HEAD~");

    shop.work("").ok();
    shop.cli("workspace merge t --all").ok();

    assert_eq!(shop.files_on("main"), "a b");
}

#[test]
fn undoing_a_merge_leaves_its_work_landed() {
    for merge in [
        format!("git merge -q --no-ff {LANDED}"),
        format!("git merge -q --squash {LANDED}; git commit -qm All"),
    ] {
        let shop = landed(Shop::new());
        shop.mine(&merge);
        shop.work("").ok();
        shop.mine("git reset -q --hard HEAD~");

        shop.work("").ok();

        assert_eq!(shop.files_on(LANDED), "a b");
    }
}

#[test]
fn a_landed_branch_that_is_deleted_or_reset_gets_its_work_back() {
    for harm in [format!("git branch -qD {LANDED}"), format!("git branch -f {LANDED} main")] {
        let shop = landed(Shop::new());
        shop.mine(&harm);

        shop.work_on(&[task("c", &[])], "").ok();

        assert_eq!(shop.files_on(LANDED), "a b c");
    }
}

#[test]
fn a_base_that_fails_is_reported_after_all_has_landed_and_is_not_merged_into() {
    let shop = landed(Shop::new());
    shop.mine("touch bad; git add .; git commit -qm Bad");

    assert_says(&shop.work("").ok(), "First: The new commits on main fail the check");

    assert!(!shop.cli("workspace merge t --all").output().status.success());
    assert_eq!(shop.files_on("main"), "bad");
}

#[test]
fn ending_reviews_follows_the_waiting_task_until_it_lands() {
    let shop = Shop::new();
    assert!(!shop.work_on(&[task("a", &[])], "--review").output().status.success());

    assert_says(&shop.work("--no-review").ok(), "1 of 1 task landed");
}

#[test]
fn a_task_that_changes_nothing_is_named() {
    let said = Shop::new().work_on(&[scripted("a", "touch a; git stash -uq"), task("b", &[])], "").ok();
    assert_says(&said, "Of those, 1 changed no file");
}

#[test]
fn a_pool_that_was_stopped_starts_again_with_its_command() {
    let shop = landed(Shop::new());
    shop.cli("work t --stop").ok();
    eventually("the pool ends", || shop.cli("work t --stop").ok().contains("no pool"));
    std::fs::write(shop.root().join("more.json"), format!("[{}]", task("c", &[]))).unwrap();

    shop.cli("work t --plan ../more.json").ok();

    assert_eq!(shop.files_on(LANDED), "a b c");
}
