//! Commits on their way between hosts: wrong and shallow clones, full disks, and transfers that are cut.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::{measured, patiently, sized};
use crate::sandbox::{Call, Host, Running, assert_says};
use crate::worktrees::Project;
use crate::worktrees::large_files::Site;

const MIB: u64 = 1 << 20;
const SHALLOW_CLONE: &str = "git clone -q --depth 1 \"$ORIGIN\" .";
const FULL_CLONE: &str = "git clone -q \"$ORIGIN\" .";

fn write_noise(file: &str, mebibytes: u64) -> String {
    format!("head -c {} /dev/urandom > {file}", mebibytes * MIB)
}

fn pair() -> (Site, Site) {
    let home = Site::home("true");
    let guest = home.with_clone("bea", "true");
    (home, guest)
}

/// The packs that are on their way to or from a host, with their lengths.
fn packs(host: &Host) -> Vec<(PathBuf, u64)> {
    let mut packs = Vec::new();
    for entry in fs::read_dir(host.data("teams/t/transfers")).into_iter().flatten().flatten() {
        if !entry.file_name().to_string_lossy().contains('.')
            && let Ok(file) = entry.metadata()
        {
            packs.push((entry.path(), file.len()));
        }
    }
    packs
}

/// Starts a transfer, and leaves its command stopped once `receiver` has a mebibyte of it.
fn halt_midway(command: Call, receiver: &Host) -> Running {
    let mut running = command.start();
    patiently("a part has arrived", || {
        signal(&mut running, Signal::CONT);
        std::thread::sleep(Duration::from_millis(5));
        signal(&mut running, Signal::STOP);
        assert!(running.child().try_wait().unwrap().is_none(), "it ended before it could be stopped");
        packs(receiver).iter().any(|(_, bytes)| *bytes >= MIB)
    });
    running
}

fn signal(running: &mut Running, signal: Signal) {
    kill_process(Pid::from_child(running.child()), signal).unwrap();
}

/// Spoils a part of the sender's pack that has arrived already. A transfer that began again would fail on it.
fn spoil_what_was_sent(sender: &Host) {
    let [(pack, _)] = &packs(sender)[..] else { panic!("not one pack: {:?}", packs(sender)) };
    File::options().write(true).open(pack).unwrap().write_all_at(&[0; 1000], MIB / 2).unwrap();
}

#[derive(Clone, Copy, Debug)]
enum Cut {
    Command,
    OwnNode,
    HomesNode,
    /// Home falls silent, and its connections stay open.
    Link,
}

const CUTS: [Cut; 4] = [Cut::Command, Cut::OwnNode, Cut::HomesNode, Cut::Link];

/// Cuts a transfer that `command` on the guest drives, waits for that to end, and mends the cut. Gives all that
/// the command said.
fn cut_midway(cut: Cut, command: Call, home: &Host, guest: &Host, to_home: bool) -> String {
    let (sender, receiver) = if to_home { (guest, home) } else { (home, guest) };
    let mut running = halt_midway(command, receiver);
    spoil_what_was_sent(sender);

    match cut {
        Cut::Command => signal(&mut running, Signal::KILL),
        Cut::OwnNode => guest.crash(),
        Cut::HomesNode => home.crash(),
        Cut::Link => home.signal_node(Signal::STOP),
    }
    signal(&mut running, Signal::CONT);
    let output = running.0.take().unwrap().wait_with_output().unwrap();

    home.signal_node(Signal::CONT);
    home.run("node start").ok();
    guest.await_link_to("leader");
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
}

#[test]
fn a_completion_that_is_cut_goes_on_from_where_it_stopped() {
    let (home, guest) = pair();
    for cut in CUTS {
        let task = guest.begin(&write_noise("large", 12));

        let said = cut_midway(cut, guest.complete(&task).arg("--json"), &home.project, &guest.project, true);

        match cut {
            Cut::Command => drop(guest.complete(&task).ok()),
            Cut::HomesNode | Cut::Link => assert_says(&said, "\"queued\": true"),
            Cut::OwnNode => {}
        }
        patiently(&format!("the completion after {cut:?}"), || home.project.status_of(&task) == "completed");
        home.project.cli("workspace merge t --all").ok();
        assert_eq!(home.project.mine("cksum large"), guest.sh("cksum large"));
        assert_eq!([packs(&home.project), packs(&guest.project)], [[], []]);
    }
}

#[test]
fn a_claim_that_is_cut_goes_on_from_where_it_stopped() {
    let (home, guest) = pair();
    for cut in CUTS {
        let task = guest.assign(Some(&home.finish(&write_noise("large", 12))));

        let said = cut_midway(cut, guest.claim(), &home.project, &guest.project, false);

        if matches!(cut, Cut::HomesNode | Cut::Link) {
            assert_says(&said, "error: host '");
        }
        assert_eq!(guest.claim().json()["id"], task);
        assert_eq!(guest.sh("cksum large"), home.sh("cksum large"));
        assert_eq!([packs(&home.project), packs(&guest.project)], [[], []]);
        guest.complete(&task).ok();
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_content_goes_on_from_where_it_stopped_and_only_what_is_lacking_travels() {
    let install = "git lfs install --skip-repo";
    let old = write_noise("old.bin", 4);
    let home =
        Site::home(&format!("{install}; git lfs track '*.bin'; {old}; git add -A; git commit -qm old"));
    let [bea, cy] = ["bea", "cy"].map(|agent| home.with_clone(agent, install));
    // The commits bring the pointer of old.bin anew, though every host has its content.
    home.project.mine("git rm -q old.bin; git commit -qm gone");
    let first = bea.begin(&format!("git checkout -q HEAD~ old.bin; {}", write_noise("new.bin", 12)));
    cy.assign(Some(&first));

    for (command, guest, sender) in
        [(format!("update t {first} -s completed"), &bea, &bea), ("claim t".into(), &cy, &home)]
    {
        let call = || guest.project.run_as(guest.agent, "task").args(&command);
        cut_midway(Cut::Command, call(), &home.project, &guest.project, guest.agent == sender.agent);
        assert_eq!(packs(&sender.project)[0].1, 12 * MIB);
        call().ok();
    }

    assert_eq!(cy.sh("cksum old.bin new.bin"), bea.sh("cksum old.bin new.bin"));
}

#[test]
fn only_what_the_other_side_lacks_travels_and_mail_passes_meanwhile() {
    let mebibytes = sized(12, 100);
    let home = Site::home(&format!("{}; git add -A; git commit -qm old", write_noise("old", 4)));
    let bea = home.with_clone("bea", "true");
    let cy = home.with_clone("cy", "true");
    let first = bea.begin(&format!("cp old copy; {}", write_noise("new", mebibytes)));
    let second = cy.assign(Some(&first));

    for (command, sender, receiver, guest) in
        [(bea.complete(&first), &bea, &home, &bea), (cy.claim(), &home, &cy, &cy)]
    {
        let mut running = halt_midway(command, &receiver.project);
        assert_eq!(packs(&sender.project)[0].1 / MIB, mebibytes);
        guest.project.seat(guest.agent).talk(home.project.seat("leader"), 1);
        signal(&mut running, Signal::CONT);
        running.ok();
    }

    assert_eq!(home.project.status_of(&second), "in_progress");
    assert_eq!(cy.sh("cksum new copy"), bea.sh("cksum new copy"));
    for site in [&home, &bea, &cy] {
        measured(format!(
            "the node of {}: {:.0} MB at its peak",
            site.agent,
            site.project.node_memory("VmHWM")
        ));
    }
}

/// A file system of 2 MiB in place of a folder, with that folder's files.
struct SmallDisk(PathBuf);

impl SmallDisk {
    fn over(dir: &Path) -> Self {
        let script = r#"mkdir -p "$1"; cp -a "$1" "$1.was"; mount -t tmpfs -o size=2m small "$1"; cp -a "$1.was/." "$1""#;
        Call(Command::new("sh")).arg("-ec").arg(script).arg("sh").arg(dir).ok();
        Self(dir.to_owned())
    }

    fn resize(&self, size: &str) {
        Call(Command::new("mount")).arg("-o").arg(format!("remount,size={size}")).arg(&self.0).ok();
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

fn transfers_of(site: &Site) -> PathBuf {
    site.project.data("teams/t/transfers")
}

fn objects_of(site: &Site) -> PathBuf {
    site.project.repo.join(".git/objects")
}

#[track_caller]
fn assert_blames_the_disk(said: &str) {
    assert_says(&said.to_lowercase(), "space");
}

#[test]
#[ignore = "needs root"]
fn a_full_disk_on_either_side_stops_a_completion_until_there_is_room() {
    let (home, guest) = pair();
    let task = guest.begin(&write_noise("large", 9));
    let disks =
        [transfers_of(&guest), transfers_of(&home), objects_of(&home)].map(|dir| SmallDisk::over(&dir));

    for disk in &disks {
        assert_blames_the_disk(&guest.complete(&task).refused());
        assert_eq!(home.project.status_of(&task), "in_progress");
        disk.resize("64m");
    }
    spoil_what_was_sent(&guest.project);
    guest.complete(&task).ok();

    home.project.cli("workspace merge t --all").ok();
    assert_eq!(home.project.mine("cksum large"), guest.sh("cksum large"));
}

#[test]
#[ignore = "needs root"]
fn a_full_disk_on_either_side_withholds_a_task_until_there_is_room() {
    let (home, guest) = pair();
    let task = guest.assign(Some(&home.finish(&write_noise("large", 9))));
    let disks = [transfers_of(&home), transfers_of(&guest), objects_of(&guest), guest.worktree.clone()]
        .map(|dir| SmallDisk::over(&dir));

    for disk in &disks {
        assert_blames_the_disk(&guest.claim().refused());
        assert_blames_the_disk(
            &home.project.run("task get t").arg(&task).json()["metadata"]["withheld"].to_string(),
        );
        disk.resize("64m");
    }
    guest.claim().ok();

    assert_eq!(guest.sh("cksum large"), home.sh("cksum large"));
}

#[test]
#[ignore = "needs root"]
fn a_disk_that_fills_in_mid_transfer_keeps_what_has_arrived() {
    let (home, guest) = pair();
    let task = guest.begin(&write_noise("large", 12));
    let disk = SmallDisk::over(&transfers_of(&home));
    disk.resize("16m");
    let mut running = halt_midway(guest.complete(&task), &home.project);

    home.project.sh(&disk.0, "cat /dev/zero > other.file || true");
    signal(&mut running, Signal::CONT);
    assert!(!running.child().wait().unwrap().success());
    spoil_what_was_sent(&guest.project);
    fs::remove_file(disk.0.join("other.file")).unwrap();

    guest.complete(&task).ok();
}

#[test]
fn a_queued_completion_that_home_cannot_take_is_reported_and_tried_again_by_the_node() {
    let (home, guest) = pair();
    let task = guest.begin("echo done > work");
    home.project.crash();
    assert_eq!(guest.complete(&task).json()["queued"], true);

    // Git cannot make the result's ref where a file is in place of its folder.
    home.project.mine("touch .git/refs/clawteam");
    home.project.run("node start").ok();
    for (host, reader) in [(&guest, "bea"), (&home, "human")] {
        assert_says(&host.project.collect(reader, 1)[0], &format!("the completion of task {task} waits"));
    }
    home.project.mine("rm .git/refs/clawteam");

    patiently("the completion arrives", || home.project.status_of(&task) == "completed");
    assert_eq!(guest.project.receive("bea"), [""; 0]);
}

#[test]
fn a_queued_completion_of_a_deleted_task_does_not_hold_up_the_agent() {
    let (home, guest) = pair();
    let task = guest.begin("echo done > work");
    home.project.crash();
    guest.complete(&task).ok();
    guest.project.crash();
    home.project.run("task delete t --force").arg(&task).ok();
    let next = home.project.task("next");
    home.project.run("node start").ok();

    assert_eq!(guest.claim().json()["id"], next);
    assert_says(&guest.project.collect("bea", 1)[0], "Your work is saved");
}

#[test]
fn a_clone_of_another_repository_gets_no_task_of_the_teams_and_loses_no_work_of_its_own() {
    let home = Site::home("true");
    let other = "git init -qb main; git commit -q --allow-empty -m other";
    let guest = Site::guest(&home.project, "bea", &home.project.repo, other);
    let teams = home.project.task("anyone");
    assert_says(&guest.claim().refused(), "is another repository than the team's at home");
    assert_eq!(home.project.status_of(&teams), "pending");

    guest.finish("echo own > work");

    assert_says(&home.project.cli("workspace merge t --all").ok(), "another repository");
    guest.project.cli("workspace merge t --all").ok();
    assert_eq!(guest.project.mine("cat work"), "own");
}

#[test]
fn a_shallow_guest_works_until_a_result_forks_below_its_history() {
    let home = Site::home("true");
    let early = home.finish("echo early > early");
    home.project.commit(&home.project.repo, "README", "newer");
    let guest = Site::guest(&home.project, "bea", &home.project.repo, SHALLOW_CLONE);
    guest.finish("echo own > work");

    let task = guest.assign(Some(&early));
    assert_says(&guest.claim().refused(), "is a shallow clone");
    assert_eq!(home.project.status_of(&task), "pending");
    guest.project.mine("git fetch -q --unshallow");
    guest.claim().ok();

    assert_eq!(guest.sh("cat early work"), "early\nown");
}

#[test]
fn a_shallow_home_is_named_as_the_cause_and_keeps_the_result_meanwhile() {
    let origin = Project::new();
    let home = Project::on(Host::p2p().with_team(&[]));
    let guest = Site::guest(&home, "bea", &origin.repo, FULL_CLONE);
    origin.commit(&origin.repo, "README", "newer");
    home.mine(&format!("ORIGIN='file://{}'; {SHALLOW_CLONE}", origin.repo.display()));
    home.cli("workspace share t").ok();

    guest.finish("echo own > work");
    home.task("anyone");
    assert_says(&guest.claim().refused(), "home has a shallow clone");
    let merge = home.cli("workspace merge t --all").output();
    assert_says(&String::from_utf8_lossy(&merge.stderr), "is a shallow clone");

    home.mine("git fetch -q --unshallow");
    home.cli("workspace merge t --all").ok();
    guest.claim().ok();
    assert_eq!(home.mine("cat work"), "own");
    assert_eq!(guest.sh("cat README"), "newer");
}

fn cleanup_warnings(host: &Host) -> String {
    let output = host.run("team cleanup t --force").output();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_home_with_no_clone_keeps_results_in_one_repository_that_outlives_the_team() {
    let origin = Project::new();
    let home = Project::on(Host::p2p().with_team(&[]));
    let [bea, cy] = ["bea", "cy"].map(|agent| Site::guest(&home, agent, &origin.repo, FULL_CLONE));
    let dee = Site::guest(&home, "dee", &origin.repo, SHALLOW_CLONE);
    let shallows = dee.begin("echo dee > dee");
    assert_says(&dee.complete(&shallows).refused(), "git fetch --unshallow");

    let tasks = [bea.begin("echo bea > bea"), cy.begin("echo cy > cy")];
    for completion in [bea.complete(&tasks[0]).start(), cy.complete(&tasks[1]).start()] {
        completion.ok();
    }
    dee.complete(&shallows).ok();
    cy.assign(Some(&tasks[0]));
    cy.claim().ok();
    assert_eq!(cy.sh("cat bea"), "bea");

    let warnings = cleanup_warnings(&home);
    let kept = home.mine("echo ~/data/saved/t/results-*.git");
    assert_says(&warnings, &format!("{kept} keeps 3 task results"));
}

#[test]
fn cleanup_deletes_the_refs_of_merged_results_and_names_the_others() {
    let (home, guest) = pair();
    guest.finish("echo merged > merged");
    home.project.cli("workspace merge t --all --no-cleanup").ok();
    home.finish("echo unmerged > unmerged");
    let unmerged = home.sh("git rev-parse HEAD");

    assert_says(&cleanup_warnings(&home.project), "keeps 1 task result that no branch of yours has");

    assert_eq!(
        home.project.mine("git for-each-ref --format='%(objectname)' refs/clawteam/results"),
        unmerged
    );
}
