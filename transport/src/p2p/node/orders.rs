//! The node's end of the pipes that commands use.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{Instant, interval_at};

use super::Shared;
use crate::bell::{make_pipe, open_pipe};
use crate::error::At;
use crate::p2p::control::{self, CallReply, KnockReply, Order, Paths, Ring};
use crate::p2p::peer::Input;
use crate::p2p::wire::{self, Listening};
use crate::p2p::{CallError, NodeStatus, dial};
use crate::{Result, durable};

/// The files by which commands reach this node.
pub(super) struct Doorway {
    paths: Paths,
    bell_inode: u64,
}

pub(super) fn open(paths: &Paths) -> Result<(pipe::Receiver, Doorway)> {
    let path = paths.bell();
    durable::create_dir(&paths.orders())?;
    // A backup may have brought the pipe back as a plain file.
    if path.is_file() {
        durable::unlink(&path)?;
    }
    if !path.exists() {
        make_pipe(&path)?;
    }
    let bell = open_pipe(&path, true).at("open", &path)?;
    let doorway = Doorway { paths: paths.clone(), bell_inode: bell.metadata().at("open", &path)?.ino() };
    Ok((pipe::Receiver::from_file(bell).at("open", &path)?, doorway))
}

impl Doorway {
    /// Removes what killed commands left. False if commands can no longer reach this node.
    pub fn tidy(&self) -> bool {
        let dir = self.paths.orders();
        let _ = durable::list(&dir).and_then(|names| durable::remove_abandoned(&dir, names));
        self.paths.bell().metadata().is_ok_and(|bell| bell.ino() == self.bell_inode)
    }
}

/// Answers the bell until a command says stop.
pub(super) async fn serve(bell: pipe::Receiver, paths: &Paths, shared: &Arc<Shared>) -> Result<()> {
    let (mut rings, mut orders) = (BufReader::new(bell).split(b'\n'), JoinSet::new());
    loop {
        let line = rings.next_segment().await.at("read", &paths.bell())?.unwrap_or_default();
        while orders.try_join_next().is_some() {}
        match serde_json::from_slice(&line) {
            Ok(Ring::Stop) => return Ok(()),
            Ok(Ring::Reload) => shared.changed.notify_one(),
            Ok(Ring::Mail(group, host)) => match shared.tasks(&group, Some(host)).pop() {
                Some(task) => drop(task.send(Input::Mail)),
                None => shared.changed.notify_one(),
            },
            Ok(Ring::Announce(group)) => {
                shared.tasks(&group, None).iter().for_each(|task| drop(task.send(Input::Announce)));
            }
            Ok(Ring::Order(id)) => drop(orders.spawn(obey(shared.clone(), paths.order(&id)))),
            Err(error) => tracing::warn!("an unknown ring: {error}"),
        }
    }
}

/// Carries out a command's order. An error means that the command has gone.
async fn obey(shared: Arc<Shared>, [order_path, reply_path]: [PathBuf; 2]) -> io::Result<()> {
    let (order, reply_pipe) = (std::fs::read(&order_path), open_pipe(&reply_path, false));
    std::fs::remove_file(order_path).and(std::fs::remove_file(reply_path))?;
    let (order, mut reply_pipe) = (wire::decode(&order?)?, pipe::Sender::from_file(reply_pipe?)?);
    let work = carry_out(&shared, order);
    tokio::pin!(work);
    let second = Duration::from_secs(1);
    let mut signs_of_life = interval_at(Instant::now() + second, second);
    loop {
        shared.note_use();
        tokio::select! {
            _ = signs_of_life.tick() => reply_pipe.write_u8(control::WORKING).await?,
            reply = &mut work => {
                let length = (reply.len() as u64).to_le_bytes();
                return reply_pipe.write_all(&[&[control::REPLY], &length[..], &reply].concat()).await;
            }
        }
    }
}

async fn carry_out(shared: &Arc<Shared>, order: Order) -> Vec<u8> {
    match order {
        Order::Status => {
            let Listening { port, addresses } = Listening::on(shared.local);
            let (pid, id, discovery) = (std::process::id(), shared.keys.public.id(), shared.discovers);
            wire::encode(&NodeStatus { pid, id, port, addresses, discovery, peers: shared.links().await })
        }
        Order::Knock { host, hints, request } => {
            let reply: KnockReply =
                dial::knock(shared.clone(), host, hints, request.into_vec()).await.map(Into::into);
            wire::encode(&reply)
        }
        Order::Call { group, host, request, asked, patience } => {
            let (reply, outcome) = oneshot::channel();
            let call = Input::Call { request: request.into_vec(), asked, patience, reply };
            let task = shared.fresh(|| shared.tasks(&group, Some(host)).pop()).await;
            let reply: CallReply = match task.is_some_and(|task| task.send(call).is_ok()) {
                true => outcome.await.unwrap_or(Err(CallError::Unconfirmed)).map(Into::into),
                false => Err(CallError::Unreachable),
            };
            wire::encode(&reply)
        }
    }
}
