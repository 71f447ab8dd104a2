//! Running Helm.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::copy::TempCopy;
use super::program::{self, Failure};
use crate::kube::Kind;

/// What a chart finds of Knative Serving in `.Capabilities.APIVersions`.
pub(crate) fn knative_apis() -> impl Iterator<Item = String> {
    let kinds = Kind::ALL.iter().filter(|kind| kind.is_serving());
    kinds.flat_map(|kind| {
        let version = kind.api_version();
        [version.to_owned(), format!("{version}/{}", kind.name())]
    })
}

/// Runs `helm template`.
pub(crate) fn template(
    copy: &TempCopy,
    release: &str,
    chart: &Path,
    arguments: &[OsString],
) -> Result<Vec<u8>, Failure> {
    let mut helm = command(copy);
    helm.arg("template").args(arguments);
    program::run(helm.arg("--").arg(release).arg(chart))
}

/// Downloads a chart's dependencies into its `charts` folder.
pub(crate) fn fetch_dependencies(copy: &TempCopy, chart: &Path) -> Result<(), Failure> {
    let mut helm = command(copy);
    helm.args(["dependency", "update"]).arg(chart);
    program::run(&mut helm).map(drop)
}

fn command(copy: &TempCopy) -> Command {
    let mut helm = Command::new("helm");
    // The template function `date` uses the local time zone, and Argo CD and Flux run in UTC.
    helm.env("TMPDIR", copy.temp_folder()).env("TZ", "UTC");
    helm
}
