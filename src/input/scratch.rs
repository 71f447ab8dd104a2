//! The temporary folders of builds, and the programs that work in them. An interrupted run leaves neither behind.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, ChildStdout, Command, ExitStatus};
use std::sync::{Arc, Mutex, Once, PoisonError, RwLock, Weak};

use crate::parallel::locked;

/// What a shell reports for a program that SIGINT ended.
const INTERRUPTED: i32 = 130;

/// Whoever writes to a folder or starts a program holds this for reading. The clean-up takes it for writing.
static ACTIVITY: RwLock<()> = RwLock::new(());
static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static PROGRAMS: Mutex<Vec<Weak<Mutex<Child>>>> = Mutex::new(Vec::new());

/// It is removed when this is dropped.
pub(crate) struct Folder(PathBuf);

impl Folder {
    pub(crate) fn new() -> io::Result<Self> {
        handle_interrupts();
        unless_interrupted(|| {
            let made = tempfile::Builder::new().prefix("knplan-").tempdir()?;
            let location = made.path().canonicalize()?;
            let _ = made.keep();
            locked(&FOLDERS).push(location.clone());
            Ok(Self(location))
        })
    }

    pub(crate) fn location(&self) -> &Path {
        &self.0
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        unless_interrupted(|| {
            // What cannot be removed is left to the system's own cleaning of temporary files.
            let _ = std::fs::remove_dir_all(&self.0);
            locked(&FOLDERS).retain(|folder| *folder != self.0);
        });
    }
}

/// Does the work, or never returns if the run has been interrupted.
pub(super) fn unless_interrupted<T>(work: impl FnOnce() -> T) -> T {
    let _activity = ACTIVITY.read().unwrap_or_else(PoisonError::into_inner);
    work()
}

/// It is killed with its children when this is dropped, or the run is interrupted.
pub(super) struct Program(Arc<Mutex<Child>>);

impl Program {
    pub(crate) fn start(command: &mut Command) -> io::Result<Self> {
        handle_interrupts();
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        unless_interrupted(|| {
            let child = Arc::new(Mutex::new(command.spawn()?));
            let mut programs = locked(&PROGRAMS);
            programs.retain(|earlier| earlier.strong_count() > 0);
            programs.push(Arc::downgrade(&child));
            Ok(Self(child))
        })
    }

    pub(crate) fn take_pipes(&self) -> (Option<ChildStdout>, Option<ChildStderr>) {
        let mut child = locked(&self.0);
        (child.stdout.take(), child.stderr.take())
    }

    /// None while it runs.
    pub(crate) fn status(&self) -> io::Result<Option<ExitStatus>> {
        unless_interrupted(|| locked(&self.0).try_wait())
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        kill(&mut locked(&self.0));
    }
}

/// Each step fails only if the processes have already ended.
fn kill(program: &mut Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(program), Signal::KILL);
    }
    let _ = program.kill();
    let _ = program.wait();
}

/// SIGINT, SIGTERM and SIGHUP.
fn handle_interrupts() {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        // Without a handler builds still work, and only an interrupted one leaves its copy.
        let _ = ctrlc::set_handler(clean_up_and_exit);
    });
}

fn clean_up_and_exit() {
    let _activity = ACTIVITY.write().unwrap_or_else(PoisonError::into_inner);
    // The process is ending, and there is nobody to tell of a failure.
    for program in locked(&PROGRAMS).iter().filter_map(Weak::upgrade) {
        kill(&mut locked(&program));
    }
    for folder in locked(&FOLDERS).iter() {
        let _ = std::fs::remove_dir_all(folder);
    }
    std::process::exit(INTERRUPTED);
}
