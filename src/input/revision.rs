//! How a git revision differs from the checkout.
//!
//! Only these differences are read from git, and all else from disk. So the work is proportional to the size of the
//! change, and an unchanged file is identical on both sides, even if a git filter rewrote it on checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Bound;
use std::sync::{Arc, OnceLock};

use super::blobs::Blobs;
use super::checkout::{Checkout, Node};
use super::git::{Git, GitError};
use super::listing::{LINK_MODE, SUBMODULE_MODE};
use super::path;
use crate::diagnostic::{Code, Diagnostic, quote};

const ABSENT_MODE: &[u8] = b"000000";
const EXECUTABLE_MODE: &[u8] = b"100755";

pub(super) struct GitRevision {
    /// The revision as the user wrote it.
    pub name: String,
    /// All of `entries` and `left_out`, and the submodules that have moved.
    pub changed_paths: BTreeSet<String>,
    /// The paths that differ from the checkout. The value is None if the revision does not have the file.
    pub entries: BTreeMap<String, Option<Blob>>,
    /// Changed files that a sparse checkout leaves out, each with the versions that it has had.
    pub left_out: Vec<(String, Vec<Blob>)>,
    /// Submodules that have moved, and whose files cannot be compared.
    pub unread_submodules: Vec<String>,
    is_partial_clone: OnceLock<bool>,
}

pub(super) struct Blob {
    pub id: String,
    pub is_link: bool,
    pub is_executable: bool,
    store: Arc<Blobs>,
    /// The path in its own repository, which differs for a submodule's.
    own_path: String,
    /// Whether the content is the same as on disk. It is if only the mode has changed, or the file was only removed
    /// from the index.
    equals_checkout: OnceLock<bool>,
}

/// One line of `git diff-index`: the mode and the id at the revision, and then in the checkout.
struct Difference<'a> {
    modes: [&'a [u8]; 2],
    /// The second is all zeros if the file on disk is not known to be as in the index.
    ids: [&'a [u8]; 2],
    own_path: String,
}

impl GitRevision {
    /// With no `commit`, a revision that has no files: the one before the first commit.
    pub(crate) fn new(
        checkout: &Checkout,
        git: &Git,
        name: &str,
        commit: Option<&str>,
    ) -> Result<Self, Diagnostic> {
        let mut revision = Self {
            name: name.to_owned(),
            changed_paths: BTreeSet::new(),
            entries: BTreeMap::new(),
            left_out: Vec::new(),
            unread_submodules: Vec::new(),
            is_partial_clone: OnceLock::new(),
        };
        let listing = checkout.listing();
        revision.lack(&listing.untracked);
        let Some(commit) = commit else {
            revision.lack(&listing.files);
            return Ok(revision);
        };
        match revision.compare(checkout, git, "", commit) {
            Ok(()) => Ok(revision),
            Err(error) if error.remedy.is_some() => Err(error.diagnostic()),
            Err(error) => Err(revision.unreadable(name, &error.reason)),
        }
    }

    pub(crate) fn under<'a>(
        &'a self,
        folder: &str,
    ) -> impl Iterator<Item = (&'a str, Option<&'a Blob>)> {
        let prefix = if folder.is_empty() {
            String::new()
        } else {
            format!("{folder}/")
        };
        let from_there = (Bound::Included(prefix.clone()), Bound::Unbounded);
        self.entries
            .range(from_there)
            .take_while(move |(file, _)| file.starts_with(&prefix))
            .map(|(file, blob)| (file.as_str(), blob.as_ref()))
    }

    /// Whether a path is one of `entries`, or a folder that holds one.
    pub(crate) fn touches(&self, path: &str) -> bool {
        let from_there = (Bound::Included(path), Bound::Unbounded);
        let same_named = self
            .entries
            .range::<str, _>(from_there)
            .map(|(file, _)| file);
        same_named
            .take_while(|file| file.starts_with(path))
            .any(|file| path::is_within(file, path))
    }

    pub(crate) fn node(&self, checkout: &Checkout, file: &str, blob: &Blob) -> Option<Node> {
        if !blob.is_link {
            return Some(Node::File);
        }
        let target = path::from_bytes(&self.content(file, blob).ok()?);
        let target = checkout.path_from(path::parent(file), &path::to_system(&target));
        Some(Node::Link(target))
    }

    /// The content as it would be in a checkout, or the target of a link.
    pub(crate) fn content(&self, file: &str, blob: &Blob) -> io::Result<Vec<u8>> {
        blob.read()
            .inspect_err(|error| self.fail(file, blob, error))
    }

    /// The content of a file that a sparse checkout leaves out. None if a partial clone has left it out too.
    pub(crate) fn content_left_out(&self, file: &str, blob: &Blob) -> Option<Vec<u8>> {
        if *self
            .is_partial_clone
            .get_or_init(|| blob.store.git.is_partial_clone())
        {
            return blob.store.read(&blob.id).ok();
        }
        self.content(file, blob).ok()
    }

    pub(crate) fn equals_checkout(&self, checkout: &Checkout, file: &str, blob: &Blob) -> bool {
        *blob.equals_checkout.get_or_init(|| {
            let now = checkout.node(file);
            if blob.is_link || now != Some(Node::File) {
                return self.node(checkout, file, blob) == now;
            }
            let then = self.content(file, blob);
            let now = checkout.read(file);
            matches!((then, now), (Ok(then), Ok(now)) if then == now)
        })
    }

    fn fail(&self, file: &str, blob: &Blob, error: &io::Error) {
        if error.kind() != io::ErrorKind::FileTooLarge {
            let what = format!("{}:{}", self.name, path::readable(file));
            let failure = &blob.store.git.failure;
            failure.get_or_init(|| self.unreadable(&what, &error.to_string()));
        }
    }

    fn unreadable(&self, what: &str, reason: &str) -> Diagnostic {
        let message = format!("cannot read {} from git: {reason}", quote(what));
        Diagnostic::error(Code::Unreadable, message).help(format!(
            "knplan fetches nothing. In a partial clone, `git diff {}` fetches what it needs, and \
             `git fetch --refetch --no-filter` everything; else check the clone with `git fsck`, and the \
             filters that `.gitattributes` names",
            self.name
        ))
    }

    fn lack(&mut self, files: &[String]) {
        for file in files {
            self.changed_paths.insert(file.clone());
            self.entries.insert(file.clone(), None);
        }
    }

    /// Adds the differences of one repository, which is in `folder`, and of its submodules.
    fn compare(
        &mut self,
        checkout: &Checkout,
        git: &Git,
        folder: &str,
        commit: &str,
    ) -> Result<(), GitError> {
        let printed = git.output(&[
            "diff-index",
            "-z",
            "--raw",
            "--no-renames",
            "--ignore-submodules=dirty",
            commit,
            "--",
        ])?;
        let store = Arc::new(Blobs::new(git.clone(), commit));
        let mut moved_submodules = BTreeMap::new();
        let differences = differences(&printed);
        let unchanged = unchanged_paths(git, &store, &differences)?;
        for difference in &differences {
            if unchanged.contains(difference.own_path.as_str()) {
                continue;
            }
            let file = path::join(folder, &difference.own_path);
            self.changed_paths.insert(file.clone());
            if difference.modes.contains(&SUBMODULE_MODE) {
                let was_there = difference.modes[0] == SUBMODULE_MODE;
                let earlier = was_there.then(|| path::from_bytes(difference.ids[0]));
                moved_submodules.insert(file, earlier);
            } else if checkout.listing().left_out.contains(&file) {
                let versions = (0..2).filter_map(|side| difference.blob(side, &store));
                self.left_out.push((file, versions.collect()));
            } else {
                self.entries.insert(file, difference.blob(0, &store));
            }
        }

        let submodules = &checkout.listing().submodules;
        for (inner, submodule) in submodules {
            let owner = path::ancestors(inner)
                .find(|above| above.is_empty() || submodules.iter().any(|(it, _)| it == above));
            if owner != Some(folder) {
                continue;
            }
            match moved_submodules.remove(inner) {
                None => self.compare(checkout, submodule, inner, "HEAD")?,
                Some(None) => self.lack(checkout.listing().under(inner)),
                Some(Some(earlier)) if submodule.commit(&earlier).is_none() => {
                    self.unread_submodules.push(inner.clone());
                }
                Some(Some(earlier)) => self.compare(checkout, submodule, inner, &earlier)?,
            }
        }
        self.unread_submodules.extend(moved_submodules.into_keys());
        Ok(())
    }
}

impl Blob {
    fn read(&self) -> io::Result<Vec<u8>> {
        if self.is_link {
            return self.store.read(&self.id);
        }
        self.store.read_as_checked_out(&self.id, &self.own_path)
    }
}

impl Difference<'_> {
    /// Whether git may list it only because its time or size on disk is not that in the index.
    fn may_be_unchanged(&self) -> bool {
        self.modes[0] == self.modes[1] && self.ids[1].iter().all(|digit| *digit == b'0')
    }

    fn blob(&self, side: usize, store: &Arc<Blobs>) -> Option<Blob> {
        let mode = self.modes[side];
        (mode != ABSENT_MODE).then(|| Blob {
            id: path::from_bytes(self.ids[side]),
            is_link: mode == LINK_MODE,
            is_executable: mode == EXECUTABLE_MODE,
            store: Arc::clone(store),
            own_path: self.own_path.clone(),
            // With the same mode on both sides, git lists a file only for its content.
            equals_checkout: if self.modes[0] == self.modes[1] {
                OnceLock::from(false)
            } else {
                OnceLock::new()
            },
        })
    }
}

/// The paths that `git diff-index` lists and `git diff` does not. The latter would write to the index.
fn unchanged_paths<'a>(
    git: &Git,
    store: &Blobs,
    differences: &'a [Difference],
) -> Result<BTreeSet<&'a str>, GitError> {
    let mut unchanged = BTreeSet::new();
    let mut files = Vec::new();
    for difference in differences.iter().filter(|it| it.may_be_unchanged()) {
        let location = git.top.join(path::to_system(&difference.own_path));
        let is_unchanged = if let Ok(target) = location.read_link() {
            let stored = store.read(&path::from_bytes(difference.ids[0]));
            stored.is_ok_and(|it| it == target.as_os_str().as_encoded_bytes())
        } else {
            files.extend(location.is_file().then_some(difference));
            false
        };
        if is_unchanged {
            unchanged.insert(difference.own_path.as_str());
        }
    }
    // Under `text=auto`, git does not convert a file that was committed with CRLF, but `hash-object` does.
    for flags in [&[][..], &["--no-filters"]] {
        files.retain(|file| !unchanged.contains(file.own_path.as_str()));
        if files.is_empty() {
            break;
        }
        let paths: Vec<&str> = files.iter().map(|file| file.own_path.as_str()).collect();
        for (file, id) in files.iter().zip(git.hash(&paths, flags)?) {
            if id.as_bytes() == file.ids[0] {
                unchanged.insert(&file.own_path);
            }
        }
    }
    Ok(unchanged)
}

/// Each is `:MODE MODE ID ID STATUS`, a zero byte, the path and another zero byte.
fn differences(printed: &[u8]) -> Vec<Difference<'_>> {
    let mut differences = Vec::new();
    let mut fields = printed.split(|byte| *byte == 0);
    while let (Some([b':', details @ ..]), Some(name)) = (fields.next(), fields.next()) {
        let words: Vec<&[u8]> = details.split(|byte| *byte == b' ').collect();
        let own_path = path::from_bytes(name);
        // A crafted commit could name a path that leads out of the repository.
        let is_plain = !own_path.split('/').any(|part| matches!(part, "" | ".."));
        if is_plain && let [old_mode, new_mode, old_id, new_id, _] = words[..] {
            differences.push(Difference {
                modes: [old_mode, new_mode],
                ids: [old_id, new_id],
                own_path,
            });
        }
    }
    differences
}
