//! What a tool deploys and knplan cannot plan, with every file that it may read.

use super::resolver::normalize_url;
use super::{Context, Declared};
use crate::diagnostic::quote;
use crate::input::{is_knative_address, path};
use crate::value::Value;
use crate::workspace::inputs::{Files, PathPatterns, files_deployed_from, in_spec};
use crate::workspace::unplanned::{Change, Unplanned};

pub(crate) const FILL_IN_REMEDY: &str = "commit the filled-in file so that knplan can plan what it deploys, or list this one under `exclude` in knplan.yaml";

/// Why the files of a source cannot be read.
pub(crate) enum Unavailable {
    /// This completes the sentence "the Application deploys …".
    Remote(String),
    /// It is this repository, at a revision that the clone lacks.
    Revision(String),
}

impl Unavailable {
    pub(crate) fn other_repository(url: &str) -> Self {
        let url = quote(&normalize_url(url));
        Self::Remote(format!("from another repository, {url}"))
    }

    pub(crate) fn reason(&self, context: &Context) -> String {
        let what = match self {
            Self::Remote(what) => what,
            Self::Revision(name) => &format!(
                "the revision {}, which this clone does not have",
                quote(name)
            ),
        };
        format!("{} deploys {what}", context.object.title())
    }

    /// Adds to `item` what depends on the reason. `folder` is the source's path.
    pub(crate) fn complete(
        self,
        mut item: Unplanned,
        folder: &str,
        context: &Context,
        declared: &mut Declared,
    ) -> Box<Unplanned> {
        if let Self::Revision(_) = self {
            item.remedy = "run `git fetch --tags`".into();
            item.is_about_knative = context.folder_mentions_knative(folder);
            declared
                .claimed
                .extend(files_deployed_from(context.files, folder));
        } else {
            item.remote = Some(context.object.name().to_owned());
        }
        Box::new(item)
    }
}

impl Unplanned {
    /// For a whole file of GitOps objects, which can be read only as text.
    pub(crate) fn with_paths_in_its_text(mut self, files: &Files) -> Self {
        self.paths = PathPatterns::of_text(&files.text(&self.files[0]));
        let (inputs, has_knative) = self.paths.inputs(files);
        self.inputs.extend(inputs);
        let folders = &self.paths.folders;
        self.is_generic_template =
            !path::is_manifest(&self.files[0]) && folders.iter().all(|it| it.contains('*'));
        let has_knative_name = folders.iter().any(|it| is_knative_address(it));
        self.about_knative(has_knative || has_knative_name)
    }

    /// Marks it as a release of the chart in `folder`, if there is one, with values that cannot be read.
    pub(crate) fn with_unknown_values(mut self, folder: &str) -> Self {
        self.paths.folders.push(folder.to_owned());
        self.paths.inline.is_partial = true;
        self
    }
}

impl Context<'_> {
    /// For a part of the object that cannot be planned. What it deploys depends only on `part` and on the files at
    /// `paths`.
    pub(crate) fn unplanned(
        &self,
        part: &Value,
        paths: PathPatterns,
        reason: &str,
        remedy: &str,
    ) -> Unplanned {
        let change = Change::InputsOr(format!("{} {part}", self.object.title()));
        let mut item = Unplanned::new(&self.file(), reason, remedy).part(change);
        (item.inputs, item.is_about_knative) = paths.inputs(self.files);
        item.is_about_knative = item.is_about_knative || in_spec(part);
        item.paths = paths;
        item.at(self.object.name_place())
    }

    /// For an object with a placeholder that another tool must fill in. Its folder is still planned, as if no GitOps
    /// object deployed it.
    pub(crate) fn templated(&self, placeholder: &str, paths: PathPatterns) -> Box<Unplanned> {
        let (placeholder, name) = (quote(placeholder), self.object.title());
        let reason = format!("another tool must first fill in {placeholder} in {name}");
        Box::new(self.unplanned(&self.object.body["spec"], paths, &reason, FILL_IN_REMEDY))
    }
}
