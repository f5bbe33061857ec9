//! Two hosts on loopback, with no shared folder. One goes away, and gets its mail when it is back.
//!
//! Each node runs on a thread here. The `clawteam` program starts one as a process on demand.

use std::path::Path;
use std::thread;
use std::time::Duration;

use clawteam::message::Draft;
use clawteam::remote::Join;
use clawteam::team::{AddMember, NewTeam};
use clawteam::{Clawteam, Environment, Result, Team, Watch};

fn host(home: &Path, agent: &str) -> Result<Clawteam> {
    let mut environment =
        Environment::at(home).with("CLAWTEAM_TRANSPORT", "p2p").with("CLAWTEAM_P2P_BIND", "127.0.0.1");
    // No program to start a node with: this example does that itself.
    environment.program = "/dev/null".into();
    let host = Clawteam::open(environment.with("CLAWTEAM_AGENT_NAME", agent))?;
    start_node(&host)?;
    Ok(host)
}

fn start_node(host: &Clawteam) -> Result<()> {
    let serving = host.clone();
    thread::spawn(move || serving.run_node(false));
    Watch::new(Some(Duration::from_secs(10))).looking_every(Duration::ZERO).until(|| host.node().status())?;
    Ok(())
}

fn read_one(team: &Team) -> Result<String> {
    let delivery = team.inbox(None)?.wait(1, &mut Watch::new(Some(Duration::from_secs(30))))?;
    let text: String = delivery.messages.iter().map(|message| message.text()).collect();
    println!("B  bea reads: {text}");
    delivery.ack().map(|()| text)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (home_a, home_b) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let (a, b) = (host(home_a.path(), "leader")?, host(home_b.path(), "bea")?);

    let team_a = a.create_team(NewTeam::named("api".parse()?))?;
    let code = team_a.invite(Duration::from_secs(60))?.code.parse()?;
    let team_b = b.join(Join { code, member: AddMember::named("bea".parse()?), peers: Vec::new() })?;
    println!("B  joins team api with A's invite");

    team_a.send("bea", Draft::text("start on auth"))?;
    assert_eq!(read_one(&team_b)?, "start on auth");

    b.node().stop()?;
    println!("B  goes away");
    team_a.send("bea", Draft::text("then the tests"))?;
    println!("A  sends all the same; the mail is queued on its disk");

    start_node(&b)?;
    println!("B  is back");
    assert_eq!(read_one(&team_b)?, "then the tests");
    a.node().stop().and(b.node().stop())?;
    Ok(())
}
