//! How a chart is built if neither the user nor a GitOps object says how to install it.

use super::search::Search;
use crate::input::path;
use crate::workspace::inputs::variant_name;
use crate::workspace::unit::{HelmRecipe, Values};

/// The unclaimed files `values-NAME.yaml` beside a chart.
pub(super) fn variants_of<'a>(search: &'a Search, chart: &str) -> Vec<&'a String> {
    let start = path::join(chart, "values");
    let from_there = search.unclaimed.range(start.clone()..);
    let mut found = Vec::from_iter(from_there.take_while(|it| it.starts_with(&start)));
    found.retain(|it| path::parent(it) == chart && variant_name(it).is_some());
    found.retain(|it| search.files.is_file(it));
    found
}

pub(super) fn chart_recipe(search: &Search, folder: &str, values: &[&String]) -> HelmRecipe {
    // The release is named after the chart and not its folder, so that moving the folder changes nothing.
    let metadata = search.files.value(&path::join(folder, "Chart.yaml"));
    let name = metadata["name"].as_str().unwrap_or("release-name");
    let release = name.to_lowercase().replace('_', "-");
    let mut recipe = HelmRecipe::new(folder, &release, search.namespace());
    recipe.values = Vec::from_iter(values.iter().map(|it| Values::File(it.to_string())));
    recipe
}
