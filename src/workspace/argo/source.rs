//! One source of an Application, in the tree that it is read from.

use std::sync::Arc;

use super::objects::{Application, ApplicationSource};
use crate::go::os;
use crate::value::Value;
use crate::workspace::declared::Context;
use crate::workspace::inputs::Files;

/// The remedy for a source that cannot be planned here.
pub(crate) const PIPE_REMEDY: &str =
    "to check it, pipe the output of `argocd app manifests` to `knplan check -`";

/// Used in place of the commit id, which differs for every commit and is not known until the commit is made.
const UNKNOWN_REVISION: &str = "0000000000000000000000000000000000000000";

#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub context: &'a Context<'a>,
    pub application: &'a Arc<Application>,
    /// The Application's name, which outside Argo CD's own namespace is `NAMESPACE_NAME`.
    pub instance: &'a str,
    /// The source as it is written in the Application.
    pub written: &'a Value,
    /// The source with the `.argocd-source` files merged in.
    pub spec: &'a ApplicationSource,
    pub files: &'a Files,
    pub folder: &'a str,
}

impl Source<'_> {
    pub(crate) fn destination_namespace(&self) -> Option<&str> {
        let namespace = self.application.spec.destination.namespace.as_str();
        (!namespace.is_empty()).then_some(namespace)
    }

    /// Its values files of the form `$REF/path`, each as that source and the path.
    pub(crate) fn values_by_ref(&self) -> impl Iterator<Item = (&ApplicationSource, &str)> {
        let entries = self.spec.value_files();
        entries.filter_map(|it| self.application.spec.split_ref(it))
    }

    /// Replaces the variables of Argo CD's build environment, such as `$ARGOCD_APP_NAME`.
    pub(crate) fn with_variables(&self, text: &str) -> String {
        os::expand(text, |name| self.variable(name))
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
