//! Decides whether a source's URL is this repository, and which revision of it the source reads.

use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock};

use crate::diagnostic::{Code, Diagnostic};
use crate::input::{Git, Node, Tree, path};
use crate::parallel::{Memo, locked};
use crate::workspace::inputs::Files;

const USUAL_REVISIONS: [&str; 6] = [
    "",
    "HEAD",
    "main",
    "master",
    "refs/heads/main",
    "refs/heads/master",
];

/// The base and the head share one, so that they make the same guess about a fork.
pub(crate) struct RepoResolver {
    tree: Tree,
    listed: Vec<String>,
    /// The URLs of the remotes and of `listed`. git is asked when a source first needs them.
    own_urls: OnceLock<BTreeSet<String>>,
    tags: OnceLock<Vec<String>>,
    guess: Mutex<ForkGuess>,
    pinned_names: Memo<String, bool>,
    pinned_trees: Memo<String, Option<Tree>>,
}

#[derive(Default)]
struct ForkGuess {
    has_match: bool,
    /// The URLs of sources that match no remote, and whose path exists here.
    candidates: BTreeSet<String>,
    assumed: BTreeSet<String>,
}

/// The tree that a source is read from.
pub(crate) struct Revision {
    pub files: Files,
    /// Whether it is a tag or a commit, and so is the same tree for the base and the head.
    pub is_pinned: bool,
    /// The branch that it follows, if that is none of the usual default ones.
    pub other_branch: Option<String>,
}

impl RepoResolver {
    /// `listed` are the URLs that `knplan.yaml` gives.
    pub(crate) fn new(tree: &Tree, listed: &[String]) -> Self {
        Self {
            tree: tree.clone(),
            listed: listed.to_vec(),
            own_urls: OnceLock::new(),
            tags: OnceLock::new(),
            guess: Mutex::default(),
            pinned_names: Memo::default(),
            pinned_trees: Memo::default(),
        }
    }

    /// `folder` is the source's path. If no URL matches a remote, the fact that it exists here suggests that this is a
    /// fork.
    pub(crate) fn is_this_repository(&self, files: &Files, url: &str, folder: &str) -> bool {
        let url = normalize_url(url);
        if url.is_empty() {
            // A chart of Applications often gets the URL only when it is installed.
            return files.tree.resolve("", folder).node == Some(Node::Folder);
        }
        let (mut guess, own) = (locked(&self.guess), self.own_urls());
        if own.contains(&url) {
            guess.has_match = true;
            return true;
        }
        let folder = files.tree.resolve("", folder.trim_start_matches('/'));
        // Every repository has a top folder, so that is evidence only if a remote has the same name, as a fork's does.
        let has_same_name = |own: &String| path::file_name(own) == path::file_name(&url);
        let is_evidence =
            !folder.path.is_empty() || own.iter().any(has_same_name) || own.is_empty();
        if is_evidence && folder.is_folder_inside() {
            guess.candidates.insert(url.clone());
        }
        guess.assumed.contains(&url)
    }

    /// If no source has matched a remote, this clone may be a fork. Then assumes that each URL whose path exists here
    /// is this repository. Returns whether that adds a URL, in which case discovery has to run again.
    pub(crate) fn assume_fork(&self) -> bool {
        let mut guess = locked(&self.guess);
        if guess.has_match || guess.candidates.is_subset(&guess.assumed) {
            return false;
        }
        let candidates = guess.candidates.clone();
        guess.assumed.extend(candidates);
        true
    }

    pub(crate) fn has_match(&self) -> bool {
        locked(&self.guess).has_match
    }

    /// Drops that assumption, for when the side that is searched second has a source that matches a remote. Returns
    /// whether it had been made.
    pub(crate) fn drop_fork_assumption(&self) -> bool {
        !std::mem::take(&mut locked(&self.guess).assumed).is_empty()
    }

    pub(crate) fn fork_note(&self) -> Option<Diagnostic> {
        let urls = Vec::from_iter(locked(&self.guess).assumed.clone()).join(" and ");
        let message =
            format!("no source matches a git remote, so {urls} is assumed to be this repository");
        let help = "to confirm that, list the URL under `sources` in knplan.yaml";
        (!urls.is_empty()).then(|| Diagnostic::note(Code::AssumedSource, message).help(help))
    }

    /// A source that tracks any branch reads the tree that is being planned. None if it is pinned to a revision that
    /// this clone lacks.
    pub(crate) fn revision(&self, files: &Files, name: &str) -> Option<Revision> {
        if !self.is_pinned(name) {
            let branch = name.trim_start_matches("refs/heads/");
            return Some(Revision {
                files: files.clone(),
                is_pinned: false,
                other_branch: (!USUAL_REVISIONS.contains(&name)).then(|| branch.to_owned()),
            });
        }
        let tree = self.pinned_trees.get(name.to_owned(), || {
            let git = self.tree.checkout.git()?;
            let commit = git.commit(name)?;
            // An error is not lost: the tree records it, and it ends the run.
            self.tree.at(git, name, Some(&commit)).ok()
        })?;
        Some(Revision {
            files: files.in_tree(tree),
            is_pinned: true,
            other_branch: None,
        })
    }

    /// Whether a revision is a tag, a commit or a range of versions.
    pub(crate) fn is_pinned(&self, name: &str) -> bool {
        if USUAL_REVISIONS.contains(&name) || name.starts_with("refs/heads/") {
            return false;
        }
        let is_commit = name.len() >= 7 && name.bytes().all(|it| it.is_ascii_hexdigit());
        let number = name.trim_start_matches(['v', '^', '~', '>', '<', '=', ' ']);
        let is_version = number.starts_with(|it: char| it.is_ascii_digit() || it == '*');
        let Some(git) = self.tree.checkout.git() else {
            return is_commit || is_version;
        };
        self.pinned_names.get(name.to_owned(), || {
            let has = |prefix: &str| git.commit(&format!("{prefix}{name}")).is_some();
            let is_tag = name.starts_with("refs/tags/") || has("refs/tags/");
            let is_branch = !is_tag && (has("refs/heads/") || has("refs/remotes/origin/"));
            is_tag || (!is_branch && (is_commit || is_version))
        })
    }

    pub(crate) fn tags(&self) -> &[String] {
        let ask = || self.tree.checkout.git().map(Git::tags).unwrap_or_default();
        self.tags.get_or_init(ask)
    }

    fn own_urls(&self) -> &BTreeSet<String> {
        self.own_urls.get_or_init(|| {
            let remotes = self.tree.checkout.git().map(Git::remote_urls);
            let all = remotes.iter().flatten().chain(&self.listed);
            all.map(|url| normalize_url(url)).collect()
        })
    }
}

/// `HOST/PATH` in lower case, without scheme, user, port and `.git`. It holds no password, so it may be shown.
pub(crate) fn normalize_url(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let (has_scheme, address) = match url.split_once("://") {
        Some((_, address)) => (true, address),
        None => (false, url.as_str()),
    };
    // Without a scheme, a colon ends the host, as in `git@host:path`.
    let ends_host = |it: char| it == '/' || (it == ':' && !has_scheme);
    let (authority, path) = address.split_once(ends_host).unwrap_or((address, ""));
    let host = authority.rsplit('@').next().unwrap_or_default();
    let host = host.split(':').next().unwrap_or_default();
    let path = path.trim_matches('/').trim_end_matches(".git");
    // Azure DevOps and Bitbucket Server spell one repository differently for ssh and for https.
    let host = host.trim_start_matches("ssh.");
    let short = path.strip_prefix("v3/").or(path.strip_prefix("scm/"));
    let short = short.filter(|it| it.contains('/'));
    let path = short.unwrap_or(path).replace("/_git/", "/");
    format!("{host}/{path}").trim_end_matches('/').to_owned()
}

#[cfg(test)]
mod tests {
    use super::normalize_url;

    #[test]
    fn every_spelling_of_a_url_is_the_same() {
        for url in [
            "https://git.example/shop/deploy",
            "https://bot:token@Git.Example/shop/Deploy.git/",
            "git@git.example:shop/deploy.git",
            "ssh://git@git.example:22/shop/deploy",
            "git@ssh.git.example:v3/shop/deploy",
            "https://git.example/shop/_git/deploy",
            "https://git.example/scm/shop/deploy.git",
        ] {
            assert_eq!(normalize_url(url), "git.example/shop/deploy", "{url}");
        }
    }
}
