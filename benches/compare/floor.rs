//! The least that a program can do to deliver one synced message: `floor DIR TEXT`. With a folder of
//! tasks after those, it first checks that none has changed, as a claim must.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

fn main() -> io::Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    for tasks in &arguments[3..] {
        fs::read_dir(tasks)?.try_for_each(|task| task?.metadata().map(drop))?;
    }
    let (dir, id) = (Path::new(&arguments[1]), std::process::id());
    let temporary = dir.join(format!(".tmp-{id}"));
    let mut file = File::create(&temporary)?;
    file.write_all(arguments[2].as_bytes())?;
    file.sync_all()?;
    fs::rename(temporary, dir.join(format!("msg-{id}")))?;
    File::open(dir)?.sync_all()
}
