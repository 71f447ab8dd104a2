//! Does in the copy of a chart what `helm dependency build` would.

use std::io;

use super::outcome::BuildFailure;
use crate::input::program::Failure;
use crate::input::{TempCopy, helm, helm_guard, path};
use crate::value::{Value, object};
use crate::workspace::inputs::{Chart, DependencySource, Files, Inputs};
use crate::yaml;

/// Without `fetches`, remote dependencies are removed from the chart.
pub(super) fn place_dependencies(
    files: &Files,
    copy: &TempCopy,
    chart: &str,
    fetches: bool,
) -> Result<(), BuildFailure> {
    // Each chart with its place in the copy, and the charts that it is a part of.
    let mut pending = vec![(chart.to_owned(), chart.to_owned(), Vec::new())];
    while let Some((folder, place, mut parents)) = pending.pop() {
        if parents.contains(&folder) {
            let name = files.relative_path(&folder);
            let reason = format!("the chart {name} depends on itself");
            let help = "break the cycle of `file://` dependencies";
            return Err(BuildFailure::new(reason, help));
        }
        parents.push(folder.clone());
        let chart = Chart::read(files, &folder);
        for subchart in chart.subcharts(files) {
            let inner_place = path::join(&place, &path::relative_from(&folder, &subchart));
            pending.push((files.real_path(&subchart), inner_place, parents.clone()));
        }
        let mut remote = Vec::new();
        for dependency in &chart.dependencies {
            let name = path::file_name(dependency.entry["name"].str());
            let inner_place = format!("{}/{name}", path::join(&place, "charts"));
            match &dependency.source {
                DependencySource::Remote => remote.push(dependency.entry.clone()),
                // A chart may be listed twice, under two aliases.
                DependencySource::Local(relative) if !copy.location(&inner_place).exists() => {
                    let inner = files.tree.resolve(&folder, relative).path;
                    copy_chart(files, copy, &inner, &inner_place)?;
                    pending.push((inner, inner_place, parents.clone()));
                }
                _ => {}
            }
        }
        if !remote.is_empty() && fetches {
            fetch(copy, &place, remote)?;
        } else if !remote.is_empty() {
            let mut listing = files.value(&chart.dependency_file);
            let kept = listing["dependencies"]
                .children()
                .filter(|it| !remote.contains(it));
            listing.set("dependencies", Value::from_iter(kept));
            let file = path::join(&place, path::file_name(&chart.dependency_file));
            copy.write(&file, yaml::to_string(&listing).as_bytes())?;
        }
    }
    Ok(())
}

fn copy_chart(files: &Files, copy: &TempCopy, folder: &str, place: &str) -> io::Result<()> {
    let mut inputs = Inputs::of_chart(files, folder);
    inputs.files.append(&mut inputs.chart_files);
    for file in inputs.paths().filter(|file| path::is_within(file, folder)) {
        copy.add(file, &path::join(place, &path::relative_from(folder, file)))?;
    }
    Ok(())
}

/// Fetches remote dependencies through a temporary chart that lists only them, since Helm would also rebuild the local
/// ones.
fn fetch(copy: &TempCopy, place: &str, dependencies: Vec<Value>) -> Result<(), BuildFailure> {
    for entry in dependencies.iter().filter(|_| copy.trust().is_confined()) {
        helm_guard::check_address(entry["repository"].str()).map_err(BuildFailure::untrusted)?;
    }
    let chart =
        object! { apiVersion: "v2", name: "remote", version: "0.0.0", dependencies: dependencies };
    let file = format!("remote/{}/Chart.yaml", place.replace("..", "up"));
    let file = copy.write_temp(&file, yaml::to_string(&chart).as_bytes())?;
    let folder = file.with_file_name("");
    if let Err(cause) = helm::fetch_dependencies(copy, &folder) {
        let help = "try `helm dependency update`";
        let mut failure = BuildFailure::new("a dependency cannot be fetched", help);
        failure.is_system_error = matches!(cause, Failure::System(_));
        return Err(failure);
    }
    for archive in folder.join("charts").read_dir()? {
        let archive = archive?;
        let file = format!("charts/{}", archive.file_name().to_string_lossy());
        copy.write(&path::join(place, &file), &std::fs::read(archive.path())?)?;
    }
    Ok(())
}
