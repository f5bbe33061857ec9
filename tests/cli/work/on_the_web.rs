//! What the boards show of landing, and the web board's tasks in a browser.

use super::{LANDED, Shop, scripted};
use crate::sandbox::{Host, assert_says, eventually};

#[test]
fn the_overview_has_the_checks_output_while_it_runs_and_names_the_task_to_review() {
    let shop = Shop::new();
    let check = r#"test ! -e a || { printf "\033[31mso far\033[0m\n"; until test -e ~/go; do sleep 0.05; done; echo end; }"#;
    shop.work_on(&[scripted("a", "touch a")], &format!("--detach --review --check '{check}'")).ok();
    let board = || shop.run("board show t").json();

    eventually("the check prints", || board()["landing"]["check"]["output"] == "so far\n");
    let id = shop.id_of("a");
    let landing = board()["landing"].take();
    assert_eq!(landing["check"]["state"], "running");
    assert_eq!([&landing["waiting"][0], &landing["check"]["tasks"][0]], [&id, &id]);

    shop.mine("touch ~/go");
    eventually("it waits for review", || board()["landing"]["inReview"][0] == id);
    let board = board();
    assert_eq!(board["landing"]["check"]["state"], "passed");
    assert_eq!(board["landing"]["check"]["output"], "so far\nend\n");
    assert_eq!(board["attention"][0]["task"], id);
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn tasks_are_edited_found_and_traced_in_a_browser() {
    Host::new().with_team(&["ann", "bob"]).client("tasks.py").ok();
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn another_hosts_work_is_reviewed_in_a_browser() {
    let home = Shop::home(Host::p2p());
    home.work("--agents 0 --detach --review --check 'echo \"<b>all is well</b>\"'").ok();
    let away = Shop::joining(&home);
    away.work("--detach").ok();

    // The board is served by a third host, which has to fetch the commits from home.
    let seat = Shop::joining(&home);
    let mut browser = seat.client("review.py");
    browser.0.current_dir(&seat.repo);
    browser.ok();

    assert_eq!(home.mine(&format!("git show {LANDED}:'naïve list.txt' | head -1")), "vreview");
    assert_says(&away.lines_of("job-List").join("\n"), "naïve list.txt:2: No markup, please");
}
