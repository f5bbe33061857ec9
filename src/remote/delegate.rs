//! The teams' rules, as the node asks for them.

use std::collections::{BTreeMap, HashSet};
use std::net::SocketAddr;
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use clawteam_transport::Deadline;
use clawteam_transport::p2p::{Census, Delegate, Event, Group, HostKey, Parcel, Peer, Verdict};
use serde::Deserialize;

use super::hosts::SharedRoster;
use super::{dispatch, invite};
use crate::message::{Draft, Message};
use crate::operation::{self, Request};
use crate::team::{Origin, Roster};
use crate::{Clawteam, Error, Identity, Name, Result, Team, text};

/// A program that changed more lately than this may still be being written.
const PROGRAM_SETTLES: Duration = Duration::from_secs(1);

/// Its inode, time and length.
type ProgramFile = (u64, i64, u64);

pub(super) struct Rules {
    clawteam: Clawteam,
    program_at_start: Option<ProgramFile>,
    /// The program as last seen, and since when it has looked so.
    program_now: Mutex<(Option<ProgramFile>, Instant)>,
    /// Damage is met every few seconds, and logged once.
    reported: Mutex<HashSet<String>>,
}

impl Rules {
    pub fn new(clawteam: Clawteam) -> Self {
        let unnamed = Identity { name: None, agent_id: None, user: None, ..clawteam.identity().clone() };
        Self {
            program_at_start: program_file(&clawteam),
            program_now: Mutex::new((None, Instant::now())),
            clawteam: clawteam.with_identity(unnamed),
            reported: Mutex::default(),
        }
    }

    fn team(&self, name: &str) -> Result<Team> {
        Ok(self.clawteam.team_at(name.parse()?))
    }

    fn logged<T>(&self, result: Result<T>) -> Option<T> {
        let mut reported = self.reported.lock().unwrap_or_else(PoisonError::into_inner);
        if reported.len() > 100 {
            reported.clear();
        }
        result.map_err(|error| reported.insert(error.to_string()).then(|| tracing::warn!("{error}"))).ok()
    }
}

impl Delegate for Rules {
    fn census(&self) -> Census {
        let names = self.logged(self.clawteam.team_names());
        let mut census = Census { groups: Vec::new(), incomplete: names.is_none() };
        for name in names.unwrap_or_default() {
            match self.logged(group_of(&self.clawteam.team_at(name))) {
                Some(group) => census.groups.extend(group),
                None => census.incomplete = true,
            }
        }
        census
    }

    fn group(&self, group: &str) -> Option<Group> {
        self.logged(self.team(group).and_then(|team| group_of(&team)))?
    }

    fn judge(&self, group: &str, from: HostKey, version: u64, parcels: &[&Parcel]) -> Vec<Verdict> {
        let roster = self.logged(self.team(group).and_then(|team| team.roster()));
        let verdict =
            |parcel: &&Parcel| roster.as_ref().and_then(|roster| judge(roster, from, version, parcel));
        parcels.iter().map(|parcel| verdict(parcel).unwrap_or(Verdict::Later)).collect()
    }

    fn answer(&self, group: &str, from: HostKey, request: &[u8], deadline: Deadline) -> Vec<u8> {
        let serve = || {
            let request: Request = operation::decode(request)?;
            let identity = Identity {
                name: request.caller.clone(),
                user: request.user.clone(),
                ..self.clawteam.identity().clone()
            };
            let team = self.clawteam.with_identity(identity).team_at(group.parse()?);
            dispatch::serve(&team.serving(Origin { host: from, deadline }), &request)
        };
        serve().unwrap_or_else(|error| operation::encode(&Err::<(), _>(error)))
    }

    fn admit(&self, guest: HostKey, addresses: &[SocketAddr], request: &[u8]) -> Vec<u8> {
        operation::encode(
            &operation::decode(request)
                .and_then(|knock| invite::admit(&self.clawteam, guest, addresses, knock)),
        )
    }

    fn observe(&self, group: &str, event: Event) {
        self.logged(self.team(group).and_then(|team| match event {
            Event::Connected { host, addresses } => connected(&team, host, addresses),
            Event::Announcement => {
                team.wake_board_watchers();
                Ok(())
            }
            Event::Excluded { version } => {
                team.mark_excluded(Some(version)).inspect(|()| team.wake_board_watchers())
            }
            Event::TurnedAway(host) => team.close_departure(host),
            Event::Returned(parcels) => tell_senders(&team, &parcels),
        }));
    }

    fn save_roster(&self, group: &str, roster: &[u8]) -> bool {
        self.logged(self.team(group).and_then(|team| learn(&team, operation::decode(roster)?))).is_some()
    }

    fn is_superseded(&self) -> bool {
        let (now, mut seen) =
            (program_file(&self.clawteam), self.program_now.lock().unwrap_or_else(PoisonError::into_inner));
        if seen.0 != now {
            *seen = (now, Instant::now());
        }
        now.zip(self.program_at_start).is_some_and(|(now, then)| now != then)
            && seen.1.elapsed() >= PROGRAM_SETTLES
    }
}

/// `None` while there is nothing to run.
fn program_file(clawteam: &Clawteam) -> Option<ProgramFile> {
    let file = clawteam.environment().program.metadata().ok()?;
    (file.mode() & 0o100 != 0 && file.len() > 0).then(|| (file.ino(), file.mtime(), file.len()))
}

fn group_of(team: &Team) -> Result<Option<Group>> {
    if !team.fabric_path().exists() {
        return Ok(None);
    }
    let roster = team.roster()?;
    let Some(fabric) = roster.fabric.clone() else { return Ok(None) };
    Ok(Some(Group {
        name: team.name().to_string(),
        // A home picks its team's id, and must not be able to pick that of another home's team.
        id: invite::fingerprint(&operation::encode(&(fabric.hosts.home, team.name(), &fabric.hosts.team_id))),
        dir: team.dir().to_owned(),
        home: fabric.hosts.home,
        peers: fabric.peers().map(|host| Peer { key: host.key, addresses: host.addresses.clone() }).collect(),
        version: fabric.hosts.version,
        expects_guests: team.expects_guests(&fabric),
        roster: if fabric.is_home() { operation::encode(&SharedRoster::of(roster)) } else { Vec::new() },
    }))
}

/// A host speaks only for its own members, or for someone marked as being on it. Home, which
/// writes the roster, is believed.
fn judge(roster: &Roster, from: HostKey, version: u64, parcel: &Parcel) -> Option<Verdict> {
    #[derive(Deserialize)]
    struct Envelope {
        from: String,
    }
    let fabric = roster.fabric.as_ref()?;
    let host = fabric.peers().find(|host| host.key == from)?;
    let may_speak = |Envelope { from: sender }| {
        let is_marked = sender
            .strip_suffix(&host.mark(""))
            .is_some_and(|name| name.parse::<Name>().is_ok_and(|valid| *valid == *name));
        from == fabric.hosts.home || is_marked || host.agents.iter().any(|agent| **agent == sender)
    };
    let recipient = roster.config.members.iter().find(|member| member.inbox() == parcel.recipient);
    let objection = if !serde_json::from_slice(&parcel.body).is_ok_and(may_speak) {
        format!("host '{}' may not speak for its sender", host.name)
    } else if let Some(other) = recipient.and_then(|member| roster.remote_host(&member.name)) {
        format!("'{}' now lives on host '{}'", parcel.recipient, other.name)
    } else {
        return Some(Verdict::Accept);
    };
    // The sender may know of a change that is still on its way here.
    (fabric.is_home() || fabric.hosts.version >= version).then_some(Verdict::Refuse(objection))
}

/// Home keeps each host's addresses in the roster, for networks without multicast.
fn connected(team: &Team, host: HostKey, addresses: Vec<SocketAddr>) -> Result<()> {
    match team.fabric()? {
        Some(fabric) if fabric.is_home() => team.edit_roster(|roster| {
            let hosts = roster.fabric.iter_mut().flat_map(|fabric| &mut fabric.hosts.all);
            hosts.filter(|known| known.key == host).for_each(|known| known.addresses.clone_from(&addresses));
            Ok(())
        }),
        Some(fabric) if host == fabric.hosts.home => {
            team.wake_board_watchers();
            team.report_ended_agents()
        }
        _ => Ok(()),
    }
}

fn learn(team: &Team, shared: SharedRoster) -> Result<()> {
    team.edit_roster(|roster| {
        let fabric = roster.fabric.as_ref().ok_or_else(|| team.gone())?;
        if !fabric.excluded {
            *roster = shared.adopt(team, fabric.this_host, fabric.hosts.home)?;
        }
        Ok(())
    })
}

/// One notice for each sender, however many of its messages came back.
fn tell_senders(team: &Team, parcels: &[(Parcel, String)]) -> Result<()> {
    let mut by_sender = BTreeMap::<_, Vec<_>>::new();
    for (parcel, reason) in parcels {
        if let Ok(message) = Message::parse(&parcel.body) {
            by_sender.entry(message.from).or_default().push((message.id, &parcel.recipient, reason));
        }
    }
    let notices = by_sender.into_iter().map(|(sender, returned)| {
        let ids: Vec<_> = returned.iter().map(|(id, recipient, _)| format!("{id} to {recipient}")).collect();
        let notice = format!(
            "{} could not be delivered ({}): {}. See `clawteam inbox dead-letters {}`.",
            text::count(ids.len(), "message"),
            text::brief_list(&ids, ", "),
            returned[0].2,
            team.name(),
        );
        let draft = Draft {
            from: Some(Name::literal("clawteam")),
            key: Some("undeliverable".into()),
            ..Draft::text(notice)
        };
        team.send(&sender, draft).map(drop)
    });
    notices.fold(Ok::<_, Error>(()), Result::and)
}
