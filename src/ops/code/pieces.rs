//! Moving a pack between hosts, one piece in each request.
//!
//! Only one piece is under way at a time, so it takes little memory, and mail waits for one piece at most.
//! Both ends keep their file until the transfer is whole, and so a new try goes on where the last one stopped.

use std::fs::File;
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::base::{Error, Result};
use crate::git::{CommitId, Repository, pack};
use crate::ops::network::{self, Operation};
use crate::ops::scope::TeamScope;
use crate::store::transfers::{TransferId, TransferStore};

const PIECE_BYTES: u64 = 256 << 10;
/// A pack ends in a hash of its contents, which is at least this long.
const CHECKSUM_BYTES: usize = 20;

/// A pack that waits on the host that made it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pack {
    /// What that host calls it.
    source: TransferId,
    /// Follows from its bytes, so that pieces of two packs never go into one file.
    content: TransferId,
    bytes: u64,
}

impl Pack {
    /// Packs what `wanted` hold and `shared` do not, for the host that is asking, or else for home.
    pub fn make(
        team: &TeamScope,
        repository: &Repository,
        wanted: &[CommitId],
        shared: &[CommitId],
    ) -> Result<Self> {
        let source = TransferId::of(&(team.origin(), wanted, shared));
        let store = TransferStore::new(team.paths());
        let file = store.open_or_make(&source, |file| pack::write(repository, wanted, shared, file))?;

        let (bytes, checksum) =
            read_end(&file).map_err(|cause| Error::io("read a pack of commits", cause))?;
        Ok(Self { source, content: TransferId::of(&checksum), bytes })
    }

    /// What the file is called on the host that receives it. Each sender has files of its own there.
    fn arrival(&self, team: &TeamScope) -> TransferId {
        TransferId::of(&(team.origin(), &self.content))
    }

    /// Takes the pack, which has arrived whole, into `repository`.
    pub(super) fn unpack(&self, team: &TeamScope, repository: &Repository) -> Result<()> {
        let store = TransferStore::new(team.paths());
        let file = store.open(&self.arrival(team))?;
        // It goes whatever git makes of it, since it may be the file that is at fault.
        store.delete(&self.arrival(team))?;

        pack::read(repository, file).map_err(|error| {
            if repository.is_shallow() {
                let dir = repository.dir().display();
                return error
                    .prefixed(format!("{dir} is a shallow clone"))
                    .hint("run `git fetch --unshallow` there");
            }
            error
        })
    }
}

fn read_end(file: &File) -> std::io::Result<(u64, [u8; CHECKSUM_BYTES])> {
    let bytes = file.metadata()?.len();
    let mut checksum = [0; CHECKSUM_BYTES];
    file.read_exact_at(&mut checksum, bytes.saturating_sub(CHECKSUM_BYTES as u64))?;
    Ok((bytes, checksum))
}

/// Reads a piece of a pack, which is deleted once its last piece has been read.
#[derive(Serialize, Deserialize)]
pub struct ReadPiece {
    pack: Pack,
    offset: u64,
}

impl Operation for ReadPiece {
    const NAME: &'static str = "code.read";
    type Output = ByteBuf;

    fn apply(self, team: &TeamScope) -> Result<ByteBuf> {
        let store = TransferStore::new(team.paths());
        let piece = store.read(&self.pack.source, self.offset, PIECE_BYTES)?;
        if self.offset.saturating_add(piece.len() as u64) >= self.pack.bytes {
            store.delete(&self.pack.source)?;
        }
        Ok(piece.into())
    }
}

/// Stores a piece of a pack, and gives how much of that has arrived.
#[derive(Serialize, Deserialize)]
pub struct WritePiece {
    pack: Pack,
    offset: u64,
    piece: ByteBuf,
}

impl Operation for WritePiece {
    const NAME: &'static str = "code.write";
    type Output = u64;

    fn apply(self, team: &TeamScope) -> Result<u64> {
        let _in_use = team.keep_from_removal()?;
        TransferStore::new(team.paths()).write(&self.pack.arrival(team), self.offset, &self.piece)
    }
}

/// Brings `pack` into `repository`. `ask` puts a request to the host that has it.
pub fn download(
    team: &TeamScope,
    repository: &Repository,
    pack: &Pack,
    ask: impl Fn(ReadPiece) -> Result<ByteBuf>,
) -> Result<()> {
    let store = TransferStore::new(team.paths());
    let arrival = pack.arrival(team);

    let mut offset = store.length(&arrival);
    while offset < pack.bytes {
        let piece = ask(ReadPiece { pack: pack.clone(), offset })?;
        offset = require_progress(offset, store.write(&arrival, offset, &piece)?)?;
    }
    pack.unpack(team, repository)
}

/// Takes `pack` to home, and deletes it here.
pub(super) fn upload(team: &TeamScope, pack: &Pack) -> Result<()> {
    let store = TransferStore::new(team.paths());
    let mut offset = 0;
    while offset < pack.bytes {
        let piece = store.read(&pack.source, offset, PIECE_BYTES)?.into();
        offset =
            require_progress(offset, network::run(team, WritePiece { pack: pack.clone(), offset, piece })?)?;
    }
    store.delete(&pack.source)
}

fn require_progress(before: u64, after: u64) -> Result<u64> {
    if after <= before {
        return Err(Error::system("the transfer of commits was disturbed").hint("try again"));
    }
    Ok(after)
}
