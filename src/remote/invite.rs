//! Home's side of a join: the invites that it has given out, and whom it lets in.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use blake2::{Blake2s256, Digest};
use clawteam_transport::p2p::HostKey;
use clawteam_transport::{random_bytes, random_hex};
use serde::{Deserialize, Serialize};

use super::InviteCode;
use super::hosts::{SharedRoster, machine_name};
use crate::team::{AddMember, Fabric, Host, Hosts, Roster};
use crate::{Clawteam, Error, Identity, Name, Result, Team, json, time};

const MAX_HOSTS: usize = 64;
const MAX_LIFETIME: Duration = Duration::from_secs(30 * 86_400);
/// How long an expired invite is remembered, so that its holder is told the real reason.
const REMEMBERED: Duration = Duration::from_secs(7 * 86_400);
const ADDRESSES_IN_A_CODE: usize = 3;

/// A way for one host to join.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Invite {
    /// For `clawteam team join`.
    pub code: String,
    /// When it stops working, by this host's clock.
    pub expires_at: String,
}

/// `invites.json`, by the hash of each secret.
type Invites = BTreeMap<String, Issued>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Issued {
    expires_at: String,
    used_by: Option<HostKey>,
}

/// What a guest sends.
#[derive(Serialize, Deserialize)]
pub(super) struct Knock {
    pub team: Name,
    #[serde(with = "serde_bytes")]
    pub secret: [u8; 16],
    pub host_name: Name,
    pub user: Option<Name>,
    pub member: AddMember,
}

pub(super) fn fingerprint(secret: &[u8]) -> String {
    data_encoding::HEXLOWER.encode(&Blake2s256::digest(secret))
}

impl Team {
    /// Makes a code that lets one host join within `lifetime`. Only home invites.
    pub fn invite(&self, lifetime: Duration) -> Result<Invite> {
        self.clawteam().require_p2p()?;
        self.require_home("invites")?;
        if lifetime.is_zero() || lifetime > MAX_LIFETIME {
            return Err(Error::invalid("an invite lasts between a moment and 30 days"));
        }
        let node = self.clawteam().node();
        let (key, secret) = (node.key()?, random_bytes());
        let mut addresses = node.start()?.addresses;
        let expires_at = time::write(jiff::Timestamp::now() + lifetime);
        self.edit_roster(|roster| {
            let fabric = roster.fabric.get_or_insert_with(|| {
                let home =
                    Host { key, name: machine_name(), addresses: addresses.clone(), agents: Vec::new() };
                Fabric::new(
                    key,
                    Hosts { team_id: random_hex::<16>(), version: 0, home: key, all: vec![home] },
                )
            });
            self.require_own_key(fabric, key)?;
            let mut invites = self.invites()?;
            invites.retain(|_, issued| time::since(&issued.expires_at).is_some_and(|ago| ago < REMEMBERED));
            invites.insert(fingerprint(&secret), Issued { expires_at: expires_at.clone(), used_by: None });
            json::write(&self.invites_path(), &invites)
        })?;
        // The node may have been leaving, for want of this very invite.
        node.wake();
        addresses.truncate(ADDRESSES_IN_A_CODE);
        Ok(Invite {
            code: InviteCode { team: self.name().clone(), home: key.0, secret, addresses }.to_string(),
            expires_at,
        })
    }

    /// Guarded by the roster's lock.
    fn invites_path(&self) -> PathBuf {
        self.dir().join("invites.json")
    }

    fn invites(&self) -> Result<Invites> {
        Ok(json::read(&self.invites_path())?.unwrap_or_default())
    }

    pub(super) fn has_open_invite(&self) -> bool {
        let now = time::now();
        self.invites().is_ok_and(|invites| {
            invites.values().any(|issued| issued.used_by.is_none() && issued.expires_at > now)
        })
    }

    /// Ends the invites that `host` came in by, so that it cannot come back with them.
    pub(super) fn void_invites_of(&self, host: HostKey) -> Result<()> {
        let mut invites = self.invites()?;
        invites.retain(|_, issued| issued.used_by != Some(host));
        json::write(&self.invites_path(), &invites)
    }

    /// The invite is bound to the guest before the roster changes. So a crash between the two
    /// lets in nobody else, and the same guest can simply try again.
    fn redeem(&self, roster: &mut Roster, guest: Host, knock: Knock) -> Result<()> {
        let mut invites = self.invites()?;
        let issued = invites.get_mut(&fingerprint(&knock.secret)).ok_or_else(|| spent("is not known"))?;
        if issued.used_by.is_some_and(|host| host != guest.key) {
            return Err(spent("has been used"));
        }
        if issued.used_by.is_none() && issued.expires_at <= time::now() {
            return Err(spent("has expired"));
        }
        let (key, name) = (guest.key, &knock.member.name);
        let hosts = &mut roster.fabric.as_mut().ok_or_else(|| spent("is not known"))?.hosts;
        let is_listed = hosts.get(key).is_some_and(|host| host.agents.contains(name));
        let is_member = |name: &Name| roster.config.members.iter().any(|member| member.name == *name);
        match hosts.get(key) {
            Some(_) if is_listed && is_member(name) => {}
            // A crash between home's two files leaves a host whose first agent is not yet a member.
            Some(host) if issued.used_by.is_some() && host.agents.iter().any(is_member) => {
                return Err(spent("has been used"));
            }
            known => {
                if known.is_none() {
                    seat(hosts, guest)?;
                }
                let identity = Identity { user: knock.user, ..self.clawteam().identity().clone() };
                roster.add(knock.member.into_member(&identity), Some(key))?;
            }
        }
        issued.used_by = Some(key);
        json::write(&self.invites_path(), &invites)
    }
}

/// Adds a host under an id and a name that no other has.
fn seat(hosts: &mut Hosts, mut guest: Host) -> Result<()> {
    if hosts.all.len() >= MAX_HOSTS {
        return Err(Error::refused(format!("the team has no room for this host; the limit is {MAX_HOSTS}"))
            .hint("revoke a host that is no longer used"));
    }
    let is_taken = |name: &Name| hosts.all.iter().any(|host| host.name.eq_ignore_ascii_case(name));
    if is_taken(&guest.name) {
        guest.name = format!("{:.50}-{:.6}", guest.name, guest.key.id()).parse()?;
    }
    if is_taken(&guest.name) || hosts.all.iter().any(|host| host.key.id() == guest.key.id()) {
        return Err(Error::refused("another host of the team has this host's name or id")
            .hint("join from another data dir, which has a key of its own"));
    }
    hosts.all.push(guest);
    Ok(())
}

fn spent(how: &str) -> Error {
    Error::refused(format!("the invite code {how}"))
        .hint("get a new one with `clawteam team invite` on the team's home host")
}

/// Lets a guest in, or says why not. One without a valid secret learns nothing of any team.
pub(super) fn admit(
    clawteam: &Clawteam,
    key: HostKey,
    addresses: &[SocketAddr],
    knock: Knock,
) -> Result<SharedRoster> {
    let (team, agent) = (clawteam.team_at(knock.team.clone()), knock.member.name.clone());
    if !team.invites().is_ok_and(|invites| invites.contains_key(&fingerprint(&knock.secret))) {
        return Err(spent("is not known"));
    }
    let guest =
        Host { key, name: knock.host_name.clone(), addresses: addresses.to_vec(), agents: Vec::new() };
    team.edit_roster(|roster| team.redeem(roster, guest, knock))?;
    let roster = team.roster()?;
    team.forward_early_mail(roster.find(&agent, None)?)?;
    tracing::info!("{}: host {} has joined", team.name(), key.id());
    SharedRoster::of(roster).ok_or_else(|| team.gone())
}
