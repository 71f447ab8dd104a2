//! Reading git's object store, through one `git cat-file` for each repository.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{Mutex, PoisonError};

use super::git::Git;

/// No manifest, and no input to a build of one, is larger.
const LARGEST_BLOB: u64 = 64 << 20;

pub(super) struct Blobs {
    git: Git,
    batch: Mutex<Option<Batch>>,
}

struct Batch {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Blobs {
    pub fn new(git: Git) -> Self {
        Self {
            git,
            batch: Mutex::new(None),
        }
    }

    /// The error's kind is `FileTooLarge` for a blob beyond the limit.
    pub fn read(&self, id: &str) -> io::Result<Vec<u8>> {
        let mut running = self.batch.lock().unwrap_or_else(PoisonError::into_inner);
        let mut batch = match running.take() {
            Some(batch) => batch,
            None => Batch::start(&self.git)?,
        };
        // After a failure its replies may be out of step, so it is not used again.
        let content = batch.read(id)?;
        *running = Some(batch);
        Ok(content)
    }

    /// A blob with the line ends and filters that a checkout would give it at this path.
    pub fn read_as_checked_out(&self, id: &str, path: &str) -> io::Result<Vec<u8>> {
        let path = format!("--path={path}");
        self.git
            .output(&["cat-file", "--filters", &path, id])
            .map_err(io::Error::other)
    }
}

impl Batch {
    fn start(git: &Git) -> io::Result<Self> {
        let mut process = git
            .command(&["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let replies = process.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self {
            process,
            replies: BufReader::new(replies),
        })
    }

    fn read(&mut self, id: &str) -> io::Result<Vec<u8>> {
        let requests = self.process.stdin.as_mut();
        let requests = requests.ok_or(io::ErrorKind::BrokenPipe)?;
        requests.write_all(format!("{id}\n").as_bytes())?;

        // The reply is `ID TYPE SIZE`, the content and a line break; or else `ID missing`.
        let mut header = String::new();
        self.replies.read_line(&mut header)?;
        let size = header.split_whitespace().nth(2);
        let Some(size) = size.and_then(|size| size.parse::<u64>().ok()) else {
            return Err(io::Error::other("the clone does not have its content"));
        };
        if size > LARGEST_BLOB {
            let reason = "it is larger than 64 MiB";
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, reason));
        }
        let mut content = Vec::new();
        (&mut self.replies)
            .take(size + 1)
            .read_to_end(&mut content)?;
        content.pop();
        Ok(content)
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // It only reads, so nothing is lost if it has already gone or is stopped halfway.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
