//! The handshake of ZMTP 3.0, ZeroMQ's wire protocol, with the `NULL` mechanism.
//!
//! Each side sends a greeting of 64 bytes, and then a READY command that names its socket type. We
//! do this ourselves because the `zeromq` crate cannot be trusted with a stranger's bytes: see `gate`.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// A frame's first byte, for a whole message whose length follows in one byte.
pub(super) const SHORT_FRAME: u8 = 0;
/// The same, with a length of eight bytes.
pub(super) const LONG_FRAME: u8 = 0b010;
/// A frame's first byte, for a command whose length follows in one byte.
const SHORT_COMMAND: u8 = 0b100;

const GREETING_BYTES: usize = 64;
/// The signature, the version and the mechanism. The rest of our greeting is zeros.
const GREETING_START: &[u8] = b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL";
const READY: &[u8] = b"\x05READY";
const SOCKET_TYPE: &[u8] = b"Socket-Type";
const IDENTITY: &[u8] = b"Identity";

/// The ZeroMQ socket type at one end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Ready {
    pub role: Role,
    pub identity: Vec<u8>,
}

impl Ready {
    pub fn anonymous(role: Role) -> Self {
        Self { role, identity: Vec::new() }
    }

    /// The whole frame. A property is a name after one byte of length, and a value after four.
    fn encode(&self) -> Vec<u8> {
        let mut body = READY.to_vec();
        for (name, value) in [(SOCKET_TYPE, self.role.name()), (IDENTITY, &self.identity)] {
            body.push(name.len() as u8);
            body.extend(name);
            body.extend((value.len() as u32).to_be_bytes());
            body.extend(value);
        }
        [&[SHORT_COMMAND, body.len() as u8], &body[..]].concat()
    }

    fn decode(body: &[u8]) -> Option<Self> {
        let mut role = None;
        let mut identity = Vec::new();

        let mut rest = body.strip_prefix(READY)?;
        while let Some(&name_length) = rest.split_off_first() {
            let name = rest.split_off(..usize::from(name_length))?;
            let value_length = u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?);
            let value = rest.split_off(..value_length as usize)?;

            if name.eq_ignore_ascii_case(SOCKET_TYPE) {
                role = [Role::Push, Role::Pull].into_iter().find(|role| role.name() == value);
            } else if name.eq_ignore_ascii_case(IDENTITY) {
                identity = value.to_vec();
            }
        }
        Some(Self { role: role?, identity })
    }
}

/// Shakes hands as `own`, or with `None` as the opposite of whatever the other side turns out to
/// be. Gives the other side's READY.
pub(super) async fn shake_hands(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    own: Option<Ready>,
) -> io::Result<Ready> {
    exchange_greetings(stream).await?;

    match own {
        Some(own) => {
            stream.write_all(&own.encode()).await?;
            let theirs = read_ready(stream).await?;
            if theirs.role == own.role {
                return Err(violation("the wrong socket type"));
            }
            Ok(theirs)
        }
        None => {
            let theirs = read_ready(stream).await?;
            stream.write_all(&Ready::anonymous(theirs.role.opposite()).encode()).await?;
            Ok(theirs)
        }
    }
}

async fn exchange_greetings(stream: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> io::Result<()> {
    let mut ours = [0; GREETING_BYTES];
    ours[..GREETING_START.len()].copy_from_slice(GREETING_START);
    stream.write_all(&ours).await?;

    let mut theirs = [0; GREETING_BYTES];
    stream.read_exact(&mut theirs).await?;
    let has_signature = theirs[0] == 0xff && theirs[9] == 0x7f;
    let major_version = theirs[10];
    let has_our_mechanism = theirs[12..32] == ours[12..32];
    if has_signature && major_version >= 3 && has_our_mechanism {
        return Ok(());
    }
    Err(violation("not a ZMTP 3 greeting"))
}

/// Takes only a short command, so a stranger cannot have more than 255 bytes reserved.
async fn read_ready(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Ready> {
    if stream.read_u8().await? != SHORT_COMMAND {
        return Err(violation("not a short command"));
    }
    let length = stream.read_u8().await?;
    let mut body = vec![0; length.into()];
    stream.read_exact(&mut body).await?;
    Ready::decode(&body).ok_or_else(|| violation("not the READY of a PUSH or PULL"))
}

/// The other side has sent what it must not.
pub(super) fn violation(what: &'static str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what)
}
