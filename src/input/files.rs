//! Reading files and stdin, by their paths in the file system.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::{Code, Diagnostic};
use crate::source::Source;

/// A dump of 10,000 Services takes about 350 MB.
const MAX_FILE_BYTES: u64 = 1 << 30;

/// For a path that only the user can have given. `-` is stdin.
pub(crate) fn read_source(location: &Path, name: &str) -> Result<Arc<Source>, Diagnostic> {
    if location != Path::new("-") {
        return decode(name, read_bytes(location));
    }
    let mut bytes = Vec::new();
    let read = io::stdin().take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes);
    decode("<stdin>", read.map(|_| bytes))
}

pub(super) fn read_bytes(location: &Path) -> io::Result<Vec<u8>> {
    let file = std::fs::File::open(location)?;
    let size = file.metadata()?.len().min(MAX_FILE_BYTES);
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn unreadable(name: &str, error: &io::Error) -> Diagnostic {
    let help = match error.kind() {
        io::ErrorKind::NotFound => "check the path",
        _ => "check that it is a file that you may read",
    };
    Diagnostic::error(Code::Unreadable, format!("cannot read {name}: {error}")).help(help)
}

pub(super) fn decode(name: &str, bytes: io::Result<Vec<u8>>) -> Result<Arc<Source>, Diagnostic> {
    let bytes = bytes.map_err(|error| unreadable(name, &error))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let message = format!("{name} is larger than 1 GiB");
        return Err(Diagnostic::error(Code::Limit, message).help("split it by namespace"));
    }
    Source::decode(name, bytes).map_err(|place| {
        Diagnostic::error(Code::Syntax, "this is not UTF-8 text")
            .at(place)
            .help("save the file as UTF-8")
    })
}
