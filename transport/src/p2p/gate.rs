//! The only code that reads from the network.
//!
//! The `zeromq` crate reserves whatever length a peer announces, and has no timeouts. So the gate
//! holds each TCP connection, shakes hands in ZMTP 3.0 with each side separately, and lets through
//! only single frames of a bounded size.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

/// The longest Noise message.
pub(super) const MAX_FRAME_BYTES: usize = 65_535;
/// All that is let through before a connection is trusted.
pub(super) const STRANGER_BYTES: usize = 4096;
const LONG: u8 = 0b010;
const COMMAND: u8 = 0b100;

/// The ZeroMQ socket type at one end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Push,
    Pull,
}

impl Role {
    pub fn opposite(self) -> Self {
        match self {
            Self::Push => Self::Pull,
            Self::Pull => Self::Push,
        }
    }

    fn name(self) -> &'static [u8] {
        match self {
            Self::Push => b"PUSH",
            Self::Pull => b"PULL",
        }
    }
}

/// The READY command. A dialler's two connections share an identity, which pairs them.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Ready {
    pub role: Role,
    pub identity: Vec<u8>,
}

impl Ready {
    fn encode(&self) -> Vec<u8> {
        let mut body = b"\x05READY".to_vec();
        for (name, value) in [("Socket-Type", self.role.name()), ("Identity", &self.identity)] {
            body.push(name.len() as u8);
            body.extend(name.as_bytes());
            body.extend((value.len() as u32).to_be_bytes());
            body.extend(value);
        }
        [&[COMMAND, body.len() as u8], &body[..]].concat()
    }

    fn decode(body: &[u8]) -> Option<Self> {
        let mut rest = body.strip_prefix(b"\x05READY")?;
        let (mut role, mut identity) = (None, Vec::new());
        while let Some((length, tail)) = rest.split_first() {
            let (name, tail) = tail.split_at_checked(usize::from(*length))?;
            let (length, tail) = tail.split_first_chunk()?;
            let value;
            (value, rest) = tail.split_at_checked(u32::from_be_bytes(*length) as usize)?;
            if name.eq_ignore_ascii_case(b"Socket-Type") {
                role = [Role::Push, Role::Pull].into_iter().find(|role| role.name() == value);
            } else if name.eq_ignore_ascii_case(b"Identity") {
                identity = value.to_vec();
            }
        }
        Some(Self { role: role?, identity })
    }
}

fn refuse<T>(what: &'static str) -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::InvalidData, what))
}

/// Shakes hands as `own`, or with `None` as the opposite of whatever the peer turns out to be.
pub(super) async fn shake_hands(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    own: Option<Ready>,
) -> io::Result<Ready> {
    let mut greeting = [0; 64];
    greeting[..16].copy_from_slice(b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL");
    stream.write_all(&greeting).await?;
    let mut theirs = [0; 64];
    stream.read_exact(&mut theirs).await?;
    if theirs[0] != 0xff || theirs[9] != 0x7f || theirs[10] < 3 || theirs[12..32] != greeting[12..32] {
        return refuse("not a ZMTP 3 greeting");
    }
    if let Some(own) = &own {
        stream.write_all(&own.encode()).await?;
    }
    if stream.read_u8().await? != COMMAND {
        return refuse("not a short command");
    }
    let mut body = vec![0; stream.read_u8().await?.into()];
    stream.read_exact(&mut body).await?;
    let Some(ready) = Ready::decode(&body) else { return refuse("not the READY of a PUSH or PULL") };
    match own {
        None => {
            stream.write_all(&Ready { role: ready.role.opposite(), identity: Vec::new() }.encode()).await?
        }
        Some(own) if own.role == ready.role => return refuse("the wrong socket type"),
        Some(_) => {}
    }
    Ok(ready)
}

/// Passes frames on until an error. Past a stranger's allowance, it waits for `trusted`.
pub(super) async fn admit_frames(
    network: impl AsyncRead + Unpin,
    mut socket: impl AsyncWrite + Unpin,
    trusted: impl Future<Output = bool>,
) -> io::Result<()> {
    let mut network = BufReader::new(network);
    let (mut trusted, mut passed, mut frame) = (Some(trusted), 0, Vec::new());
    loop {
        let length = match network.read_u8().await? {
            0 => network.read_u8().await?.into(),
            LONG => network.read_u64().await?,
            _ => return refuse("a command or a multipart message"),
        };
        if length > MAX_FRAME_BYTES as u64 {
            return refuse("an oversized frame");
        }
        frame.clear();
        frame.push(LONG);
        frame.extend(length.to_be_bytes());
        let header = frame.len();
        passed = (passed + header + length as usize).min(STRANGER_BYTES + 1);
        if let Some(trusted) = trusted.take_if(|_| passed > STRANGER_BYTES)
            && !trusted.await
        {
            return refuse("too much from a stranger");
        }
        frame.resize(header + length as usize, 0);
        network.read_exact(&mut frame[header..]).await?;
        socket.write_all(&frame).await?;
    }
}
