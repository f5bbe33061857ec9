//! Sharing a data dir with the Python ClawTeam.

use serde_json::Value;

use crate::sandbox::strings;
use crate::worktrees::Project;

#[test]
#[ignore = "needs the Python ClawTeam 0.2.0, named by CLAWTEAM_TEST_PYTHON_TOOL"]
fn a_data_dir_that_python_wrote_and_we_used_loses_nothing_for_python() {
    let (project, tool) = (Project::new(), std::env::var("CLAWTEAM_TEST_PYTHON_TOOL").unwrap());
    let python = |line: &str| {
        let mut call = project.program(&tool).arg("--json").args(line).env("CLAWTEAM_AGENT_NAME", "leader");
        call.0.current_dir(&project.repo);
        // Its `spawn` prints a line of text before the JSON.
        let printed = call.ok();
        serde_json::from_str::<Value>(&printed[printed.find(['{', '[']).unwrap()..]).unwrap()
    };
    python("team spawn-team py -n leader -d 'Démo 团队'");
    python("profile set fast --agent claude --model m1 --env A=b");
    python("config set gource_resolution 640x480");
    python("spawn subprocess true -t py -n ann");
    let task = python("task create py Design -o ann -p high -d details");
    python("inbox send py ann 'from python' -k k1");
    python("cost report py --cost-cents 1.5 --input-tokens 7");
    python("cost budget py 5");
    python("session save py -a ann -s session-1");
    let theirs = python("team snapshot py")["id"].as_str().unwrap().to_owned();
    let unchanged =
        || ["profile show fast", "config get gource_resolution", "session show py -a ann"].map(python);
    let (before, team, workspace) =
        (unchanged(), python("team status py"), python("workspace list py")["workspaces"][0].clone());

    project.cli("team restore py -f").arg(&theirs).ok();
    project.commit(&project.data("workspaces/py/ann"), "ann", "x");
    for line in [
        "workspace merge py ann --no-cleanup",
        "spawn subprocess -t py -n bob -- sleep 60",
        "task create py Build",
        "inbox send py ann 'from us'",
        "cost report py --cost-cents 2 -a bob",
        "session save py -a bob -s session-2",
        "profile set slow --agent codex",
        "config set timezone Asia/Tokyo",
    ] {
        project.cli(line).ok();
    }
    let ours = project.cli("team snapshot py -t ours").json()["id"].as_str().unwrap().to_owned();

    assert_eq!(project.mine("cat ann"), "x");
    assert_eq!(python("workspace list py")["workspaces"][0], workspace);
    assert_eq!(strings(&python("workspace list py")["workspaces"], "agent_name"), ["ann", "bob"]);
    assert_eq!(python("profile show slow")["agent"], "codex");
    for restored_by_python in [false, true] {
        if restored_by_python {
            python(&format!("team restore py {ours} -f"));
        }
        assert_eq!(unchanged(), before);
        let (now, costs) = (python("team status py"), python("cost show py"));
        assert_eq!(now["members"].as_array().unwrap()[..2], team["members"].as_array().unwrap()[..]);
        assert_eq!(now["description"], team["description"]);
        assert_eq!(python(&format!("task get py {}", task["id"])), task);
        assert_eq!(python("task list py").as_array().unwrap().len(), 2);
        assert_eq!(
            (&costs["summary"]["totalCostCents"], &costs["budget_cents"]),
            (&3.5.into(), &500.0.into())
        );
        assert_eq!(strings(&python("inbox receive py -a ann"), "content"), ["from python", "from us"]);
    }
}
