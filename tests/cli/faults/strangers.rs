//! Bad connections to and from a node, and bad mDNS.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use super::lan::Lan;
use super::{measured, patiently, sized, trio};
use crate::sandbox::Host;

fn greeting() -> Vec<u8> {
    let mut greeting = b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL".to_vec();
    greeting.resize(64, 0);
    greeting
}

/// A whole ZMTP handshake. A node pairs the two connections that share an identity.
fn handshake(socket_type: &str, identity: usize) -> Vec<u8> {
    let ready = format!("\x05READY\x0bSocket-Type\0\0\0\x04{socket_type}\x08Identity\0\0\0\x08{identity:08}");
    [&greeting()[..], &[4, ready.len() as u8], ready.as_bytes()].concat()
}

/// Silence, garbage, an oversized frame and command, and endless multipart, large and empty frames.
fn bad_inputs() -> [Vec<u8>; 7] {
    let long = |flags, length: u64| [&[flags][..], &length.to_be_bytes()].concat();
    [
        Vec::new(),
        b"GET / HTTP/1.1\r\n".repeat(100),
        long(2, 1 << 40),
        long(6, u64::MAX),
        [1, 0].repeat(1 << 19),
        [long(2, 60_000), vec![7; 60_000]].concat().repeat(20),
        vec![0; 1 << 20],
    ]
}

fn say(mut stream: TcpStream, bytes: &[u8]) -> TcpStream {
    stream.set_write_timeout(Some(Duration::from_millis(20))).unwrap();
    // The node may well hang up, or stop reading.
    let _ = stream.write_all(bytes);
    stream
}

fn is_hung_up(mut stream: &TcpStream) -> bool {
    stream.set_nonblocking(true).unwrap();
    !stream.read_to_end(&mut Vec::new()).is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
}

fn assert_unharmed(node: &Host, pid: &serde_json::Value, by: &str) {
    assert_eq!(node.node_fact("pid"), *pid);
    let peak = node.node_memory("VmHWM");
    measured(format!("a node peaked at {peak:.1} MB under {by}"));
    assert!(peak < 64.0);
}

#[test]
fn a_node_serves_on_through_a_flood_of_bad_connections_and_closes_them_all() {
    assert!(clawteam::transport::raise_open_file_limit(8192) >= 4096, "too few descriptors");
    let [home, second, _third] = trio();
    let (pid, address) = (home.node_fact("pid"), format!("127.0.0.1:{}", home.node_fact("port")));
    let connect = |bytes: &[u8]| say(TcpStream::connect(&address).unwrap(), bytes);
    let (inputs, mut held) = (bad_inputs(), Vec::new());
    for input in &inputs {
        held.extend([connect(input), connect(&[&greeting()[..], input].concat())]);
    }
    // Pairs get past the gate, as far as ZeroMQ and Noise. The silent ones cost the most.
    for identity in 0..sized(400, 1500) {
        let input = &inputs[if identity % 8 == 0 { identity % 7 } else { 0 }];
        held.push(connect(&handshake("PULL", identity)));
        held.push(connect(&[&handshake("PUSH", identity)[..], input].concat()));
    }
    second.crash();
    second.seat("bea").talk(home.seat("leader"), 3);
    Host::p2p().joining(&home, "dee");
    patiently("the node hangs up on every stranger", || held.iter().all(is_hung_up));
    assert_unharmed(&home, &pid, &format!("{} bad connections", held.len()));
}

#[test]
fn a_node_serves_on_when_what_it_dials_answers_badly() {
    let [home, second, third] = trio();
    let (pid, address) = (home.node_fact("pid"), format!("127.0.0.1:{}", third.node_fact("port")));
    third.crash();
    second.crash();
    let impostor = TcpListener::bind(address).unwrap();
    home.run("inbox send t cy secret").ok();
    let mut held = Vec::new();
    for (input, shakes_hands) in bad_inputs().iter().flat_map(|input| [(input, false), (input, true)]) {
        for mut stream in impostor.incoming().take(2).flatten() {
            let mut theirs = [0; 64 + 28];
            let greeted =
                shakes_hands && stream.write_all(&greeting()).and(stream.read_exact(&mut theirs)).is_ok();
            let ready = handshake(if theirs.ends_with(b"PUSH") { "PULL" } else { "PUSH" }, 0).split_off(64);
            held.push(say(stream, &[if greeted { &ready[..] } else { &[] }, input].concat()));
        }
    }
    home.seat("leader").talk(second.seat("bea"), 3);
    patiently("the node hangs up on the impostor", || held.iter().all(is_hung_up));
    assert_eq!(home.queued_for("cy"), 1);
    assert_unharmed(&home, &pid, "bad answers to its dials");
}

#[test]
#[ignore = "needs root"]
fn a_node_forgets_a_flood_of_mdns_records_and_still_finds_its_peers() {
    let (mut lan, mut count) = (Lan::new(3), 0);
    lan.hosts[0].variables.insert("CLAWTEAM_LOG".into(), "clawteam_transport=debug".into());
    lan.hosts[0].run("team spawn-team t").ok();
    lan.join(1);
    let ([leader, ann], stranger) = (lan.seats(), lan.udp_socket(2));
    let (pid, log) = (leader.host.node_fact("pid"), leader.host.data("node/node.log"));
    let has_forgotten = || std::fs::read_to_string(&log).unwrap().contains("mDNS starts afresh");
    while count < sized(3000, 80_000) || !has_forgotten() {
        count += 1;
        assert!(count < 200_000, "the node keeps them all");
        // A response with one TXT record of 1 KiB that lasts a day.
        let name = format!("\x08{count:08}\x05local\0");
        let head =
            [&b"\0\0\x84\0\0\0\0\x01\0\0\0\0"[..], name.as_bytes(), b"\0\x10\0\x01\0\x01\x51\x80\x04\0"];
        stranger.send_to(&[head.concat(), vec![127; 1024]].concat(), "224.0.0.251:5353").unwrap();
        std::thread::sleep(Duration::from_micros(300));
    }
    ann.host.crash();
    (0..2).for_each(|at| lan.renumber(at, "eth0", &format!("10.99.1.{}/24", at + 1)));
    leader.talk(ann, 3);
    assert_unharmed(leader.host, &pid, &format!("{count} mDNS records"));
}
