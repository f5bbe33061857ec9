//! Mail in file mode: no daemon, no socket. A message stays until its reader acks it.

use clawteam::message::Draft;
use clawteam::team::{AddMember, NewTeam};
use clawteam::{Clawteam, Environment};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let team = Clawteam::open(Environment::at(home.path()))?.create_team(NewTeam::named("api".parse()?))?;
    team.run(AddMember::named("ann".parse()?))?;
    team.acting_as("leader".parse()?).send("ann", Draft::text("start on auth"))?;

    let inbox = team.inbox(Some("ann"))?;
    drop(inbox.claim(10)?);
    println!("A reader gave up without an ack; {} is still unread.", inbox.count()?);

    let delivery = inbox.claim(10)?;
    for message in &delivery.messages {
        println!("{} says: {}", message.from, message.text());
    }
    delivery.ack()?;
    assert_eq!(inbox.count()?, 0);
    Ok(())
}
