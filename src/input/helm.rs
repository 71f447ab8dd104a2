//! Running Helm.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::copy::Copy;
use super::program::{self, Failure};
use crate::kube::Kind;

/// Fills in a chart, for a cluster that has Knative.
pub(crate) fn template(
    copy: &Copy,
    release: &str,
    chart: &Path,
    arguments: &[OsString],
) -> Result<Vec<u8>, Failure> {
    let mut helm = command(copy);
    helm.arg("template").args(arguments);
    for kind in Kind::ALL.iter().filter(|kind| kind.is_source()) {
        let version = kind.api_version();
        helm.arg(format!(
            "--api-versions={version},{version}/{}",
            kind.name()
        ));
    }
    program::run(helm.arg("--").arg(release).arg(chart))
}

/// Downloads a chart's dependencies into its `charts` folder.
pub(crate) fn fetch_dependencies(copy: &Copy, chart: &Path) -> Result<(), Failure> {
    let mut helm = command(copy);
    helm.args(["dependency", "update"]).arg(chart);
    program::run(&mut helm).map(drop)
}

fn command(copy: &Copy) -> Command {
    let mut helm = Command::new("helm");
    helm.env("TMPDIR", copy.spare_folder());
    helm
}
