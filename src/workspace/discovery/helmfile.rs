//! The releases of a helmfile, as far as they can be read without running it.

use crate::input::path;
use crate::workspace::inputs::{Files, PathPatterns, UNKNOWN, filled_in, to_glob};
use crate::yaml;

/// The chart and the values of each release. Empty if the file is not a helmfile.
pub(super) fn releases(files: &Files, file: &str) -> Vec<PathPatterns> {
    let mut releases = Vec::new();
    if !file.contains("helmfile") {
        return releases;
    }
    let pattern = |relative: &str| path::join(path::parent(file), &relative.replace(UNKNOWN, "*"));
    for document in files.text(file).split("\n---") {
        let Ok(body) = yaml::read_value(&filled_in(document)) else {
            let mut paths = PathPatterns::of_text(document);
            paths.folders = paths.folders.iter().map(|it| pattern(it)).collect();
            let words = to_glob(document).replace(['"', '\'', '[', ']', ','], " ");
            let named = words.split_whitespace().filter(|it| it.contains(".y"));
            paths.files = named.map(|it| format!("/{}", pattern(it))).collect();
            paths.inline.is_partial = true;
            releases.push(paths);
            continue;
        };
        let templates = body["templates"].map().iter().map(|(_, it)| it);
        for release in body["releases"].items().iter().chain(templates) {
            let mut paths = PathPatterns::default();
            paths.folders.extend(release["chart"].as_str().map(pattern));
            for values in ["values", "secrets"]
                .iter()
                .flat_map(|it| release[*it].items())
            {
                match values.as_str() {
                    Some(relative) => paths.files.push(format!("/{}", pattern(relative))),
                    None => paths.inline.add(values),
                }
            }
            paths.inline.set(&release["set"]);
            paths.inline.is_partial |= release["inherit"].exists();
            releases.push(paths);
        }
    }
    releases
}
