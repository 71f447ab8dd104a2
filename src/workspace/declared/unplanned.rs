//! What a tool deploys and knplan cannot plan, with every file that it may read.

use super::{Context, PathPatterns, hints, title};
use crate::diagnostic::quote;
use crate::input::path;
use crate::kube::Manifest;
use crate::source::Place;
use crate::value::Value;
use crate::workspace::inputs::{Files, is_documentation};
use crate::workspace::not_planned::UnplannedItem;
use crate::workspace::unit::{Recipe, Unit, Values};

pub(super) const FILL_IN_REMEDY: &str = "commit the filled-in file so that knplan can plan what it deploys, or list this one under `exclude` in knplan.yaml";
/// The files and folders that Helm reads in every chart. A template may read others too.
const CHART_PARTS: [&str; 9] = [
    ".helmignore",
    "Chart.lock",
    "Chart.yaml",
    "charts",
    "crds",
    "requirements.yaml",
    "templates",
    "values.schema.json",
    "values.yaml",
];

/// Something that cannot be planned. It becomes an `UnplannedItem` at the end of the search, once it is known which of its
/// files are planned in some other way.
pub(in crate::workspace) struct Unplanned {
    pub unplanned_item: UnplannedItem,
    /// A text that, with `inputs`, changes whenever the deployed objects may. None if this is a whole file, which is
    /// then among `inputs`.
    pub evidence: Option<String>,
    pub inputs: Vec<String>,
    pub has_knative: bool,
    /// What it deploys from this tree, and with which values.
    pub paths: PathPatterns,
    /// Whether it is a template file that names no fixed folder. The known Applications may have been generated from
    /// it, so the files that they build count as planned.
    pub is_generic_template: bool,
}

impl Unplanned {
    pub(crate) fn new(
        unplanned_item: UnplannedItem,
        inputs: Vec<String>,
        has_knative: bool,
    ) -> Self {
        Self {
            unplanned_item,
            evidence: None,
            inputs,
            has_knative,
            paths: PathPatterns::default(),
            is_generic_template: false,
        }
    }
    /// For a whole file, which can be read only as text.
    pub(crate) fn of_file(files: &Files, file: &str, unplanned_item: UnplannedItem) -> Self {
        let paths = PathPatterns::of_text(&files.text(file));
        let (mut inputs, has_knative) = paths.inputs(files);
        inputs.push(file.to_owned());
        let has_knative = has_knative || paths.have_knative_name();
        Self {
            is_generic_template: !path::is_manifest(file)
                && paths.folders.iter().all(|it| it.contains('*')),
            paths,
            ..Self::new(unplanned_item, inputs, has_knative)
        }
    }

    pub(crate) fn of_template(files: &Files, file: &str) -> Self {
        let reason = "another tool must fill it in before it says what it deploys";
        Self::of_file(
            files,
            file,
            UnplannedItem::new(file, reason, FILL_IN_REMEDY),
        )
    }

    /// Marks it as a release of the chart in `folder`, if there is one, with values that cannot be read.
    pub(crate) fn with_unknown_values(mut self, folder: &str) -> Self {
        self.paths.folders.push(folder.to_owned());
        self.paths.inline.is_partial = true;
        self
    }

    pub(crate) fn at(self, place: Place) -> Self {
        Self {
            unplanned_item: self.unplanned_item.at(place),
            ..self
        }
    }

    /// Documentation, and the files that are planned in some other way, are dropped from its inputs.
    pub(crate) fn unplanned_into(mut self, is_planned: impl Fn(&str) -> bool) -> UnplannedItem {
        self.inputs.sort();
        self.inputs.dedup();
        self.inputs
            .retain(|file| !is_documentation(file) && !is_planned(file));
        let unplanned_item = self.unplanned_item.about_knative(self.has_knative);
        match self.evidence {
            Some(evidence) => unplanned_item.with_fingerprint(evidence, self.inputs),
            None => unplanned_item.with_inputs(self.inputs),
        }
    }
}

impl Context<'_> {
    /// For a part of `object` that cannot be planned. What it deploys depends only on `part` and on the files at
    /// `paths`.
    pub(crate) fn unplanned(
        &self,
        object: &Manifest,
        part: &Value,
        paths: &PathPatterns,
        reason: String,
        remedy: &str,
    ) -> Unplanned {
        let (inputs, has_knative) = paths.inputs(self.files);
        let place = object.name_place();
        let unplanned_item =
            UnplannedItem::new(&self.files.file_of(object), reason, remedy).at(place);
        Unplanned {
            evidence: Some(format!("{} {part}", title(object))),
            paths: paths.clone(),
            ..Unplanned::new(unplanned_item, inputs, has_knative || hints::in_spec(part))
        }
    }

    /// For an object with a placeholder that another tool must fill in. Its folder is still planned, as if no GitOps
    /// object deployed it.
    pub(crate) fn templated(
        &self,
        object: &Manifest,
        placeholder: &str,
        paths: &PathPatterns,
    ) -> Box<Unplanned> {
        let reason = format!(
            "another tool must first fill in {} in {}",
            quote(placeholder),
            title(object)
        );
        Box::new(self.unplanned(object, &object.body["spec"], paths, reason, FILL_IN_REMEDY))
    }
}

/// Whether a unit's build certainly reads a file. Its inputs are an over-estimate, and may include a chart's whole
/// folder.
pub(in crate::workspace) fn is_read_by(unit: &Unit, file: &str) -> bool {
    if !unit.inputs.files.contains_key(file) {
        return false;
    }
    let Recipe::Helm(recipe) = &unit.recipe else {
        return !unit.is_plain() || unit.files.hints(file).defines_knative();
    };
    let relative = path::relative_from(&recipe.chart, file);
    let first = relative.split('/').next().unwrap_or_default();
    first == ".."
        || CHART_PARTS.contains(&first)
        || recipe.values.contains(&Values::File(file.to_owned()))
}
