use std::path::{Path, PathBuf};
use std::time::Duration;

use clawteam_transport::durable::Lock;
use clawteam_transport::p2p::Exit;
use clawteam_transport::{DeadLetter, FileTransport, P2pTransport, Watch};

use crate::base::settings::Settings;
use crate::base::{Error, Name, Result};
use crate::hosts::departure::{self, Revoked};
use crate::hosts::invite::{self, Invite};
use crate::hosts::join::{self as host_join, Join};
use crate::hosts::node;
use crate::ops::converse::join::{self, JoinState};
use crate::ops::converse::{idle, plan, question, shutdown};
use crate::ops::health::{self, Health};
use crate::ops::hooks::{self, Event, Hook, HookRun};
use crate::ops::mail::{self, Delivery, Inbox, Listing, Sent};
use crate::ops::network::{self, HostStatus, Operation};
use crate::ops::next::{self, Next};
use crate::ops::scope::{LocalHost, TeamScope};
use crate::ops::tasks::{self, WaitEvent, WaitResult};
use crate::ops::teams::{self, NewTeam};
use crate::ops::{cleanup, decide, members};
use crate::store::mail::{Draft, MailStore, Message};
use crate::store::roster::{Fabric, Host, Roster, RosterStore};
use crate::store::tasks::{Task, TaskStore};
use crate::workspace::Removed;

impl Settings {
    /// Every hook, as stored.
    pub fn hooks(&self) -> Result<Vec<Hook>> {
        hooks::list(self)
    }

    /// Saves a hook, in place of any with the same event and command.
    pub fn add_hook(&self, hook: Hook) -> Result<()> {
        hooks::add(self, hook)
    }

    /// Removes an event's hooks, or only the one with `command`, and gives their number.
    pub fn remove_hooks(&self, event: &str, command: Option<&str>) -> Result<usize> {
        hooks::remove(self, event, command)
    }
}

impl LocalHost {
    /// Creates a team whose home is this host.
    pub fn create_team(&self, new: NewTeam) -> Result<TeamScope> {
        teams::create(self, new)
    }

    /// Opens a team. In p2p mode, this starts the node of one that spans hosts.
    pub fn team(&self, name: &Name) -> Result<TeamScope> {
        teams::open(self, name)
    }

    /// The teams in this data dir, by name.
    pub fn team_names(&self) -> Result<Vec<Name>> {
        teams::names(self)
    }

    /// Every team with its roster, or with the reason why that cannot be read.
    pub fn teams(&self) -> Result<Vec<(TeamScope, Result<Roster>)>> {
        let teams = teams::names(self)?.into_iter().map(|name| TeamScope::new(self, name));
        Ok(teams.map(|team| (team.clone(), team.roster())).collect())
    }

    /// Joins a team on another host. After a failure, it is safe to try again with the same code.
    pub fn join(&self, request: Join) -> Result<TeamScope> {
        host_join::join(self, request)
    }

    /// Runs this data dir's node on the calling thread. One started `on_demand` ends when no team needs it.
    pub fn run_node(&self, on_demand: bool) -> Result<Exit> {
        node::run(self, on_demand)
    }

    /// Looks at the data dir, and times one write there if it exists.
    pub fn health(&self) -> Result<Health> {
        health::check(self)
    }

    /// Runs the hooks on `event`, each with `fields` as `OH_<NAME>`, and says how each went.
    pub fn run_hooks(&self, event: Event, fields: &[(&str, &str)]) -> Result<Vec<HookRun>> {
        hooks::run_all(self, event, fields)
    }
}

impl TeamScope {
    /// The caller and data dir that it was opened with.
    pub fn clawteam(&self) -> &LocalHost {
        self.local()
    }

    /// Runs `operation` on the team's home host: here, or over the fabric.
    ///
    /// With home away it fails within 5 s, as [unavailable](crate::Error::is_unavailable), and does not
    /// take effect later.
    pub fn run<O: Operation>(&self, operation: O) -> Result<O::Output> {
        network::run(self, operation)
    }

    /// Stops the team's agents on this host, saves their unmerged work, and then deletes its worktrees,
    /// mail, tasks and records, but not its snapshots. If saving fails, nothing is deleted. Away from home,
    /// this host leaves the team, which goes on without it.
    pub fn cleanup(&self) -> Result<Vec<Removed>> {
        departure::clean_up(self)
    }

    // Mail.

    /// Sends one message. When this returns it is synced, here or in the outbox for its host.
    pub fn send(&self, to: &str, draft: Draft) -> Result<Sent> {
        mail::send(self, to, draft)
    }

    /// Sends messages in order, for far less than the cost of sending each.
    pub fn send_all(&self, to: &str, drafts: Vec<Draft>) -> Result<Vec<Sent>> {
        mail::send_all(self, to, drafts)
    }

    /// Fails as sending `draft` to `to` would for its names alone, and sends nothing.
    pub fn check_recipient(&self, to: &str, draft: &Draft) -> Result<()> {
        mail::check_recipient(self, to, draft)
    }

    /// Sends a copy to every member but the sender.
    pub fn broadcast(&self, draft: Draft) -> Result<Vec<Sent>> {
        mail::broadcast(self, draft, &[])
    }

    /// The same, leaving out these members too.
    pub fn broadcast_except(&self, draft: Draft, names: &[String]) -> Result<Vec<Sent>> {
        mail::broadcast(self, draft, names)
    }

    /// The inbox of `agent`, or of the caller.
    pub fn inbox(&self, agent: Option<&str>) -> Result<Inbox> {
        Inbox::open(self, agent)
    }

    /// What was sent or received on this host, newest first. On home that is the whole team's mail.
    pub fn history(&self) -> Result<impl Iterator<Item = Result<Message>> + use<>> {
        MailStore::new(self.paths()).history()
    }

    /// The last `limit` messages of the history, or the last that `agent` sent.
    pub fn log(&self, limit: usize, agent: Option<&str>) -> Result<Listing> {
        mail::log(self, limit, agent)
    }

    /// What could not be read or delivered: all of it, or only `agent`'s, or only the files `named`.
    pub fn dead_letters(&self, agent: Option<&str>, named: &[String]) -> Result<Vec<DeadLetter>> {
        mail::dead_letters(self, agent, named)
    }

    /// Sends dead letters again, to wherever their recipients now live.
    pub fn requeue(&self, letters: &[DeadLetter]) -> Result<()> {
        mail::requeue(self, letters)
    }

    /// Deletes dead letters.
    pub fn purge(&self, letters: &[DeadLetter]) -> Result<()> {
        mail::purge(self, letters)
    }

    // Requests and their answers.

    /// Sends a question, and sleeps until the reply to it comes. Other mail stays unread. The delivery is
    /// empty if `watch` ends first; a later reply then arrives as ordinary mail.
    pub fn ask(&self, to: &str, draft: Draft, watch: &mut Watch) -> Result<(Sent, Delivery)> {
        question::ask(self, to, draft, watch)
    }

    /// Sends a person's words to one member, or to all. A reply shows in the overview.
    pub fn say(&self, to: Option<&str>, words: &str) -> Result<Vec<Sent>> {
        question::say(self, to, words)
    }

    /// Tells the leader that the caller has nothing to do, unless the same notice is still unread. Gives
    /// the leader's name.
    pub fn report_idle(&self, last_task: &str, task_status: &str) -> Result<Name> {
        idle::report(self, last_task, task_status)
    }

    /// Sends the leader a plan to approve, with its whole text. The result's request id names it.
    pub fn submit_plan(&self, agent: &Name, plan: &str, summary: &str) -> Result<Sent> {
        plan::submit(self, agent, plan, summary)
    }

    /// The message that carried a plan.
    pub fn plan(&self, plan_id: &str) -> Result<Message> {
        plan::find(self, plan_id)
    }

    /// Tells `agent`, who must be the plan's author, whether to go ahead.
    pub fn answer_plan(&self, plan_id: &str, agent: &str, approved: bool, feedback: &str) -> Result<Sent> {
        plan::answer(self, plan_id, agent, approved, feedback)
    }

    /// Asks `to`, in the name of `from`, to finish up and exit.
    pub fn request_shutdown(&self, from: Name, to: &str, reason: &str) -> Result<Sent> {
        shutdown::request(self, from, to, reason)
    }

    /// Tells whoever asked `agent` to shut down whether it will.
    pub fn answer_shutdown(
        &self,
        request_id: &str,
        agent: Name,
        approved: bool,
        reason: &str,
    ) -> Result<Sent> {
        shutdown::answer(self, request_id, agent, approved, reason)
    }

    /// Asks the leader to let `name` in.
    pub fn request_join(&self, name: &Name, capabilities: &str) -> Result<JoinState> {
        join::request(self, name, capabilities)
    }

    /// Looks a request to join up.
    pub fn join_status(&self, request_id: &str) -> Result<JoinState> {
        join::status(self, request_id)
    }

    /// Sleeps until a request to join is answered. It is still pending if `watch` ends first.
    pub fn wait_to_join(&self, pending: JoinState, watch: &mut Watch) -> Result<JoinState> {
        join::wait(self, pending, watch)
    }

    /// Makes the applicant a member, on the host that it asked from, and tells it so.
    pub fn approve_join(&self, request_id: &str, assigned_name: Option<Name>) -> Result<JoinState> {
        join::approve(self, request_id, assigned_name)
    }

    /// Turns the applicant down.
    pub fn reject_join(&self, request_id: &str, reason: &str) -> Result<JoinState> {
        join::reject(self, request_id, reason)
    }

    /// Answers a plan or a join request that is still open, giving `feedback` or the reason.
    pub fn decide(&self, request_id: &str, approved: bool, feedback: &str) -> Result<()> {
        decide::answer(self, request_id, approved, feedback)
    }

    // Tasks. Most of what can be done with them goes through `run`.

    /// Sleeps until the caller has something to do: a shutdown request, else mail, else a task.
    pub fn next(&self, watch: &mut Watch) -> Result<Next> {
        next::wait_for_job(self, watch)
    }

    /// Gives a task to `owner`, or to anyone if that is empty. Whoever held it loses it, and is told.
    pub fn reassign(&self, task: &str, owner: &str) -> Result<Task> {
        decide::reassign(self, task, owner)
    }

    /// Has `watch` woken when the board changes, on whichever host it is.
    pub fn watch_board(&self, watch: &mut Watch) -> Result<()> {
        TaskStore::new(self.paths()).watch(watch)
    }

    /// Sleeps until every task is completed or `watch` ends, passing on the mail of `agent`. By default
    /// that is the caller if it is a member, or else the leader if it lives here.
    pub fn wait_for_tasks(
        &self,
        agent: Option<&str>,
        watch: &mut Watch,
        report: impl FnMut(WaitEvent) -> Result<()>,
    ) -> Result<WaitResult> {
        tasks::wait_for_all(self, agent, watch, report)
    }

    // Hosts.

    /// The team's hosts; none for a team that has never invited one.
    pub fn hosts(&self) -> Result<Vec<HostStatus>> {
        network::hosts(self)
    }

    /// Makes a code that lets one host join within `lifetime`. Only home invites.
    pub fn invite(&self, lifetime: Duration) -> Result<Invite> {
        invite::issue(self, lifetime)
    }

    /// Shuts out the host with this id or name, with its members, and frees their tasks. Only home may.
    pub fn revoke(&self, host: &str) -> Result<Revoked> {
        departure::revoke(self, host)
    }

    /// Takes this host and its members out of the team. What they have received stays readable.
    pub fn leave(&self) -> Result<Revoked> {
        departure::leave(self)
    }
}

// OLD CALLERS ONLY: each line shows what to call in its place.
impl LocalHost {
    pub(crate) fn team_at(&self, name: Name) -> TeamScope {
        TeamScope::new(self, name)
    }
    pub(crate) fn lock_teams(&self) -> Result<Lock> {
        teams::lock(self)
    }
    pub(crate) fn require_unused(&self, name: &Name) -> Result<()> {
        teams::require_unused(self, name)
    }
}

impl TeamScope {
    pub(crate) fn area(&self, area: &str) -> PathBuf {
        self.local().data_dir().join(area).join(self.name())
    }
    pub(crate) fn config_path(&self) -> PathBuf {
        RosterStore::new(self.paths()).config_path()
    }
    pub(crate) fn files(&self) -> FileTransport {
        MailStore::new(self.paths()).transport().clone()
    }
    pub(crate) fn gone(&self) -> Error {
        self.paths().removed()
    }
    pub(crate) fn lock(&self, path: &Path) -> Result<Lock> {
        let lock = Lock::exclusive(path)?;
        self.require_in_time()?;
        Ok(lock)
    }
    pub(crate) fn caller(&self, roster: &Roster) -> String {
        members::calling_actor(self, roster).to_string()
    }
    pub(crate) fn announce(&self) {
        network::announce(self)
    }
    pub(crate) fn run_within<O: Operation>(&self, operation: O, patience: Duration) -> Result<O::Output> {
        network::run_within(self, operation, patience)
    }
    pub(crate) fn call<O: Operation>(
        &self,
        host: &Host,
        operation: O,
        patience: Duration,
    ) -> Result<O::Output> {
        network::call(self, host, operation, patience)
    }
    pub(crate) fn online_peers(&self) -> Result<Vec<Host>> {
        network::online_peers(self)
    }
    pub(crate) fn require_home(&self, verb: &str) -> Result<()> {
        network::require_home(self, verb)
    }
    pub(crate) fn p2p_transport(&self, fabric: &Fabric) -> P2pTransport {
        network::p2p_transport(self, fabric)
    }
    pub(crate) fn fire(&self, event: Event, fields: &[(&str, &str)]) {
        hooks::fire(self, event, fields)
    }
    pub(crate) fn tell_leader(&self, draft: Draft) -> Result<Sent> {
        mail::tell_leader(self, draft)
    }
    pub(crate) fn find_in_history(&self, wanted: impl FnMut(&Message) -> bool) -> Result<Option<Message>> {
        MailStore::new(self.paths()).find_in_history(wanted)
    }
    pub(crate) fn delete_records(&self) -> Result<()> {
        teams::delete_records(self)
    }
    pub(crate) fn discard(&self) -> Result<()> {
        cleanup::discard_team(self)
    }
}
