//! What someone on the network gains by sending a recording of a host's dial again.

use std::fs;
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::patiently;
use crate::sandbox::Host;

/// Passes one connection on to `to`, and gives what its dialler sent.
fn record(mut dialler: TcpStream, to: SocketAddr) -> Vec<u8> {
    let mut listener = TcpStream::connect(to).unwrap();
    let mut recording = Vec::new();
    thread::scope(|scope| {
        let mut answers = listener.try_clone().unwrap();
        let mut back = dialler.try_clone().unwrap();
        scope.spawn(move || io::copy(&mut answers, &mut back));

        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = dialler.read(&mut buffer) {
            recording.extend(&buffer[..length]);
            let _ = listener.write_all(&buffer[..length]);
        }
        let _ = listener.shutdown(Shutdown::Both);
    });
    recording
}

/// Has `guest` dial home through us, and gives what it sent on each of the dial's two connections.
fn record_a_dial(guest: &Host, home_address: SocketAddr) -> Vec<Vec<u8>> {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let path = guest.data("teams/t/hosts.json");
    let before = fs::read(&path).unwrap();
    let mut fabric: Value = serde_json::from_slice(&before).unwrap();
    fabric["hosts"]["all"][0]["addresses"] = json!([proxy.local_addr().unwrap()]);
    fs::write(&path, fabric.to_string()).unwrap();

    let recordings = Mutex::new(Vec::new());
    guest.run("node start").ok();
    thread::scope(|scope| {
        for dialler in proxy.incoming().take(2) {
            scope.spawn(|| {
                let recording = record(dialler.unwrap(), home_address);
                recordings.lock().unwrap().push(recording);
            });
        }
        guest.await_link_to("leader");
        guest.run("node stop").ok();
    });
    fs::write(&path, before).unwrap();
    recordings.into_inner().unwrap()
}

#[test]
fn a_replayed_hello_does_not_count_as_a_revoked_host_having_been_told() {
    let home = Host::p2p().with_team(&[]);
    let guest = Host::p2p().joining(&home, "bea");
    let address = SocketAddr::from(([127, 0, 0, 1], home.node_fact("port").as_u64().unwrap() as u16));
    guest.run("node stop").ok();
    let recordings = record_a_dial(&guest, address);
    home.run("team revoke t").arg(home.view_of("bea")["id"].as_str().unwrap()).ok();

    let mut replays = Vec::new();
    for recording in &recordings {
        let mut replay = TcpStream::connect(address).unwrap();
        replay.write_all(recording).unwrap();
        replay.set_read_timeout(Some(Duration::from_secs(1))).unwrap();
        replays.push(replay);
    }
    for mut replay in replays {
        let _ = replay.read_to_end(&mut Vec::new());
    }
    thread::sleep(Duration::from_millis(500));

    let departures = || fs::read_to_string(home.data("teams/t/departures.json")).unwrap();
    assert!(departures().contains("bea"));
    guest.run("node start").ok();
    patiently("the host itself is told", || guest.knows_it_is_out() && !departures().contains("bea"));
}
