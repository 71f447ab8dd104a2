//! One source of an Application, in the tree that it is read from.

use std::sync::Arc;

use super::objects::{Application, ApplicationSource};
use crate::kube::Manifest;
use crate::value::Value;
use crate::workspace::inputs::Files;

/// The remedy for a source that cannot be planned here.
pub(crate) const PIPE_IT: &str =
    "to check it, pipe the output of `argocd app manifests` to `knplan check -`";

/// Stands for the commit, which changes with every commit and is not known before it is made.
const UNKNOWN_REVISION: &str = "0000000000000000000000000000000000000000";

#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub object: &'a Manifest,
    pub application: &'a Arc<Application>,
    /// The Application's name, which outside Argo CD's own namespace is `NAMESPACE_NAME`.
    pub instance: &'a str,
    /// As the Application has it.
    pub written: &'a Value,
    /// With the `.argocd-source` files laid over it.
    pub spec: &'a ApplicationSource,
    pub files: &'a Files,
    pub folder: &'a str,
}

impl Source<'_> {
    pub fn destination_namespace(&self) -> Option<&str> {
        let namespace = self.application.spec.destination.namespace.as_str();
        (!namespace.is_empty()).then_some(namespace)
    }

    /// Fills in Argo CD's build variables, as Go's `os.Expand` does.
    pub fn with_variables(&self, text: &str) -> String {
        let mut filled = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            filled.push_str(before);
            let braced = after
                .strip_prefix('{')
                .and_then(|inner| inner.split_once('}'));
            let is_of_a_name = |it: char| it.is_ascii_alphanumeric() || it == '_';
            let bare = after.split_at(after.find(|it| !is_of_a_name(it)).unwrap_or(after.len()));
            let (name, following) = braced.unwrap_or(bare);
            rest = following;
            if name.is_empty() {
                filled.push('$');
                rest = rest.strip_prefix('$').unwrap_or(rest);
            } else {
                filled.push_str(self.variable(name));
            }
        }
        filled + rest
    }

    fn variable(&self, name: &str) -> &str {
        let target = &*self.spec.target_revision;
        let is_commit = target.len() == UNKNOWN_REVISION.len()
            && target.bytes().all(|it| it.is_ascii_hexdigit());
        let revision = if is_commit { target } else { UNKNOWN_REVISION };
        match name.strip_prefix("ARGOCD_APP_").unwrap_or_default() {
            "NAME" => self.instance,
            "NAMESPACE" => self.destination_namespace().unwrap_or_default(),
            "PROJECT_NAME" => &self.application.spec.project,
            "REVISION" => revision,
            "REVISION_SHORT" => &revision[..7],
            "REVISION_SHORT_8" => &revision[..8],
            "SOURCE_REPO_URL" => &self.spec.repo_url,
            "SOURCE_PATH" => &self.spec.path,
            "SOURCE_TARGET_REVISION" => target,
            _ => "",
        }
    }
}
