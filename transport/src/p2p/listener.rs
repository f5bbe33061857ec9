//! Accepts connections, and keeps them few and short-lived until they prove a member's key.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use socket2::{Domain, Socket, Type};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::{AbortHandle, JoinSet, spawn_blocking};

use super::Event;
use super::dial::Met;
use super::gate::{self, Role};
use super::node::{Shared, Standing};
use super::peer::Input;
use super::pipe::Pipe;
use super::seal::Handshake;
use super::wire::{Frame, Listening, Welcome};
use crate::{Error, Result, durable};

const MAX_STRANGERS: usize = 256;
const STRANGER_TIME: Duration = Duration::from_secs(5);

/// Connections that wait for their dialler's other one, by its identity and the role awaited.
type Unpaired = Arc<Mutex<HashMap<(Vec<u8>, bool), oneshot::Sender<TcpStream>>>>;

/// Listens on `bind`, or everywhere. Unless a port is given, it takes the last one if it can.
pub(super) fn bind(dir: &Path, bind: Option<SocketAddr>) -> Result<TcpListener> {
    let port_file = dir.join("port");
    let last_port = durable::read(&port_file)?.and_then(|text| serde_json::from_slice(&text).ok());
    let ips =
        bind.map_or(vec![Ipv6Addr::UNSPECIFIED.into(), Ipv4Addr::UNSPECIFIED.into()], |bind| vec![bind.ip()]);
    let ports = match bind.map(|bind| bind.port()).filter(|port| *port != 0) {
        Some(port) => vec![port],
        None => last_port.into_iter().chain([0]).collect(),
    };
    let mut failure = String::new();
    for address in ports.into_iter().flat_map(|port| ips.iter().map(move |ip| SocketAddr::new(*ip, port))) {
        match listen(address) {
            Ok((listener, port)) => {
                if last_port != Some(port) {
                    durable::replace(&port_file, port.to_string().as_bytes())?;
                }
                return Ok(listener);
            }
            Err(error) => failure = format!("cannot listen on {address}: {error}"),
        }
    }
    Err(Error::Node(failure))
}

fn listen(address: SocketAddr) -> io::Result<(TcpListener, u16)> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(1024)?;
    let listener = TcpListener::from_std(socket.into())?;
    let port = listener.local_addr()?.port();
    Ok((listener, port))
}

pub(super) async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    let (mut tasks, mut strangers, unpaired) =
        (JoinSet::new(), VecDeque::<AbortHandle>::new(), Unpaired::default());
    loop {
        let (stream, remote) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        while tasks.try_join_next().is_some() {}
        strangers.retain(|task| !task.is_finished());
        if strangers.len() >= MAX_STRANGERS {
            strangers.pop_front().inspect(AbortHandle::abort);
        }
        let meeting = tokio::time::timeout(STRANGER_TIME, meet(stream, unpaired.clone(), shared.clone()));
        strangers.push_back(tasks.spawn(async move {
            if let Err(error) = meeting.await.unwrap_or_else(|elapsed| Err(elapsed.into())) {
                tracing::debug!("dropped a connection from {remote}: {error}");
            }
        }));
    }
}

async fn meet(stream: TcpStream, unpaired: Unpaired, shared: Arc<Shared>) -> io::Result<()> {
    let Some(pipe) = pair(stream, unpaired).await? else { return Ok(()) };
    let remote = pipe.remote;
    let (handshake, host, hello) = Handshake::hear(pipe, &shared.keys).await?;
    let (open, address) = (Welcome::Open(Listening::on(shared.local)), hello.listening.seen_from(remote));
    let Some(group) = hello.group else {
        let mut session = handshake.answer(&open).await?;
        let Frame::Knock(request) = session.receive().await? else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let (delegate, addresses) = (shared.delegate.clone(), hello.listening.to_share(address));
        let _turn = shared.guests.acquire().await;
        let reply = spawn_blocking(move || delegate.admit(host, &addresses, &request)).await?;
        session.send(Frame::Knock(reply.into())).await?;
        drop(_turn);
        session.linger().await;
        return Ok(());
    };
    match shared.standing(&group, host).await {
        Standing::Member(peer) => {
            let mut session = handshake.answer(&open).await?;
            let first_frame = Some(session.receive().await?);
            session.trust();
            shared.addresses().confirm(host.id(), address);
            let _ = peer.send(Input::Met(Box::new(Met { session, listening: hello.listening, first_frame })));
        }
        Standing::Outsider(group) => {
            handshake.answer(&Welcome::Unknown).await?.linger().await;
            if let Some(group) = group {
                shared.tell(&group, Event::TurnedAway(host)).await;
            }
        }
        Standing::Unclear => {}
    }
    Ok(())
}

/// The first of a dialler's two connections to arrive gets the pipe.
async fn pair(mut stream: TcpStream, unpaired: Unpaired) -> io::Result<Option<Pipe>> {
    stream.set_nodelay(true)?;
    let ready = gate::shake_hands(&mut stream, None).await?;
    let incoming = ready.role == Role::Push;
    let (sender, partner) = oneshot::channel();
    {
        let mut unpaired = unpaired.lock().unwrap_or_else(PoisonError::into_inner);
        unpaired.retain(|_, waiting| !waiting.is_closed());
        if let Some(waiting) = unpaired.remove(&(ready.identity.clone(), incoming)) {
            let _ = waiting.send(stream);
            return Ok(None);
        }
        unpaired.insert((ready.identity, !incoming), sender);
    }
    let partner = partner.await.map_err(io::Error::other)?;
    let (outgoing, incoming) = if incoming { (partner, stream) } else { (stream, partner) };
    Pipe::over(outgoing, incoming).await.map(Some)
}
