//! Reading the files of a commit, through one `git cat-file` for all of them.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;

use super::git::{Git, stdout_of};
use super::path;
use crate::parallel::locked;

/// No manifest, and no input to a build of one, is larger.
const MAX_BLOB_BYTES: u64 = 64 << 20;

/// The error of a read has the kind `FileTooLarge` for a blob beyond the limit.
pub(super) struct Blobs {
    pub git: Git,
    commit: String,
    stored: Mutex<Option<Batch>>,
    filtered: Mutex<Option<Batch>>,
}

struct Batch {
    process: Child,
    replies: BufReader<ChildStdout>,
    /// A name that no git object has. It is requested after each file, and git's "missing" reply marks the end of that
    /// file. The size that git reports cannot be used, since it is the size before filters.
    end_mark: String,
}

impl Blobs {
    pub(crate) fn new(git: Git, commit: &str) -> Self {
        Self {
            git,
            commit: commit.to_owned(),
            stored: Mutex::default(),
            filtered: Mutex::default(),
        }
    }

    /// A blob as it is stored.
    pub(crate) fn read(&self, id: &str) -> io::Result<Vec<u8>> {
        request(
            &self.stored,
            || self.git.command(&["cat-file"]),
            id.as_bytes(),
        )
    }

    /// A blob with the filters, the encoding and the line ends that a checkout of the commit gives it at this path.
    pub(crate) fn read_as_checked_out(&self, id: &str, file: &str) -> io::Result<Vec<u8>> {
        let name = path::to_system(file);
        if !file.contains(['\n', '\r']) && !file.starts_with([' ', '\t']) {
            let line = [id.as_bytes(), name.as_os_str().as_encoded_bytes()].join(&b' ');
            match request(&self.filtered, || self.filtering_command(), &line) {
                Err(error) if error.kind() != io::ErrorKind::FileTooLarge => {}
                result => return result,
            }
        }
        // A separate process accepts any file name, and says why it fails.
        let output = self
            .filtering_command()
            .arg("--path")
            .arg(name)
            .arg(id)
            .output()?;
        stdout_of(output).map_err(|error| io::Error::other(error.reason))
    }

    fn filtering_command(&self) -> Command {
        let mut command = self.git.command(&[]);
        // If a filter that is not required fails, git gives the stored bytes and succeeds.
        for (key, program) in self.git.settings(r"^filter\..*\.(smudge|process)$") {
            if let Some((filter, _)) = key.rsplit_once('.')
                && !program.is_empty()
            {
                command.arg("-c").arg(format!("{filter}.required=true"));
            }
        }
        // Before 2.41 git ignores this, and goes by the `.gitattributes` of the checkout.
        command.env("GIT_ATTR_SOURCE", &self.commit);
        command.args(["cat-file", "--filters"]);
        command
    }
}

fn request(
    batch: &Mutex<Option<Batch>>,
    cat_file: impl FnOnce() -> Command,
    line: &[u8],
) -> io::Result<Vec<u8>> {
    let mut running = locked(batch);
    let mut batch = match running.take() {
        Some(batch) => batch,
        None => Batch::start(cat_file())?,
    };
    // After a failure its replies may be out of step, so it is not used again.
    let content = batch.read(line)?;
    *running = Some(batch);
    Ok(content)
}

impl Batch {
    fn start(mut cat_file: Command) -> io::Result<Self> {
        let mut process = cat_file
            .arg("--batch")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let replies = process.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self {
            process,
            replies: BufReader::new(replies),
            end_mark: format!("end.{}", RandomState::new().hash_one(())),
        })
    }

    fn read(&mut self, line: &[u8]) -> io::Result<Vec<u8>> {
        let requests = self.process.stdin.as_mut();
        let requests = requests.ok_or(io::ErrorKind::BrokenPipe)?;
        requests.write_all(&[line, b"\n", self.end_mark.as_bytes(), b"\n"].concat())?;

        // The reply is `ID TYPE SIZE`, the content and a line break; or else `ID missing`.
        let mut header = String::new();
        self.replies.read_line(&mut header)?;
        let size = header.split_whitespace().nth(2);
        let Some(size) = size.and_then(|size| size.parse::<u64>().ok()) else {
            return Err(io::Error::other("the clone does not have its content"));
        };
        let too_large = || io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than 64 MiB");
        if size > MAX_BLOB_BYTES {
            return Err(too_large());
        }
        let end = format!("\n{} missing\n", self.end_mark);
        let mut replies = (&mut self.replies).take(MAX_BLOB_BYTES + end.len() as u64);
        let mut content = Vec::new();
        while !content.ends_with(end.as_bytes()) {
            if replies.read_until(b'\n', &mut content)? == 0 {
                return Err(match replies.limit() {
                    0 => too_large(),
                    _ => io::Error::other("git stopped before the end of it"),
                });
            }
        }
        content.truncate(content.len() - end.len());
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
