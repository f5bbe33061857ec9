//! The agents of another host, dealt with from the web board. `tests/clients/needs.py` works the browser.

use std::collections::BTreeMap;

use crate::agents::Site;
use crate::agents::island::{ASK, Island};
use crate::agents::model_server::Step;
use crate::sandbox::{Host, eventually};

/// Shows each line that it is given, with its control characters spelled out, and each Ctrl-C.
const ECHO: &str = r#"trap 'echo "interrupted $((++count))"' INT
while [ -t 0 ]; do read -r line && echo "got ${line//$'\e'/^[}"; done"#;

/// Serves the board on `seat`, and runs one part of the script against the agents on `site`.
fn browse(seat: &Host, site: &Site, part: &str) {
    let variables = site.variables.iter().map(|(name, value)| (name, value.to_str().unwrap()));
    let environment = serde_json::to_string(&variables.collect::<BTreeMap<_, _>>()).unwrap();

    let mut client = seat.client("needs.py").arg(environment).arg(part);
    if let Ok(folder) = std::env::var("CLAWTEAM_TEST_SCREENSHOTS") {
        client = client.env("CLAWTEAM_TEST_SCREENSHOTS", &folder);
    }
    client.ok();
}

#[test]
#[ignore = "needs tmux, Chromium and Playwright"]
fn what_homes_agents_need_is_dealt_with_on_another_hosts_board() {
    let home = Site::on(Host::p2p().with_team(&[]));
    let seat = Host::p2p().joining(&home, "bea");
    home.start("ann", "tmux --no-workspace", ECHO);

    browse(&seat, &home, "scripts");
}

#[test]
#[ignore = "needs root, tmux, the agent CLIs, Chromium and Playwright"]
fn a_real_cli_on_another_host_is_allowed_and_replied_to_in_a_browser() {
    let island = Island::new();
    let [home, away] = [Host::p2p(), Host::p2p()].map(|host| island.site(host));
    home.run("team spawn-team t").ok();
    let invite = home.run("team invite t").json();
    away.run("team join --agent-name bea").arg(invite["code"].as_str().unwrap()).ok();

    let mut script = Vec::new();
    for word in ["desk", "phone"] {
        script.push(Step::RunUnconfined(format!("truncate -s 1 {}", away.file(word).display())));
        script.push(Step::Run(format!("clawteam inbox ask t human 'Which {word}?'")));
    }
    island.heard.lock().unwrap().script = script;
    away.spawn(&format!("tmux claude -n ann {ASK}")).ok();

    browse(&home, &away, "real");

    for word in ["desk", "phone"] {
        let reply = format!("The reply from the {word}");
        eventually(&format!("the model hears {reply:?}"), || {
            island.heard.lock().unwrap().conversation.contains(&reply)
        });
        assert!(away.file(word).exists());
    }
}
