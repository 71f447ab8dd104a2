//! How a chart is built if neither the user nor a GitOps object says how to install it.

use super::search::Search;
use crate::input::path;
use crate::workspace::inputs::{Chart, variant_name};
use crate::workspace::unit::{HelmRecipe, Values};

/// The unclaimed files `values-NAME.yaml` beside a chart.
pub(super) fn variants_of<'a>(search: &'a Search, chart: &str) -> Vec<&'a String> {
    let start = path::join(chart, "values");
    let beside = search.unclaimed.range(start.clone()..);
    beside
        .take_while(|it| it.starts_with(&start))
        .filter(|it| {
            path::parent(it) == chart
                && variant_name(it).is_some()
                && search.files.tree.is_file("", it)
        })
        .collect()
}

pub(super) fn chart_recipe(search: &Search, chart: &Chart, values: &[&String]) -> HelmRecipe {
    // The release is named after the chart and not its folder, so that moving the folder changes nothing.
    let name = chart.metadata["name"].as_str().unwrap_or("release-name");
    HelmRecipe {
        chart: chart.folder.clone(),
        release: name.to_lowercase().replace('_', "-"),
        namespace: search.namespace().to_owned(),
        values: values
            .iter()
            .map(|file| Values::File((*file).clone()))
            .collect(),
        ..HelmRecipe::default()
    }
}
