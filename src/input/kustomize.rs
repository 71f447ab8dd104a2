//! Running `kustomize build`.

use std::path::Path;
use std::process::Command;

use super::copy::TempCopy;
use super::helm_guard;
use super::program::{self, Failure};

/// Set for kustomize, and so for any `knplan fn` that it runs.
const BUILDING: &str = "KNPLAN_BUILDING";

/// Whether this process was started by a kustomize that knplan started.
pub(crate) fn is_inside_a_build() -> bool {
    std::env::var_os(BUILDING).is_some()
}

/// Builds a folder of a copy. kubectl stands in if there is no kustomize.
pub(crate) fn build(
    copy: &TempCopy,
    folder: &Path,
    arguments: &[String],
) -> Result<Vec<u8>, Failure> {
    let run = |name: &str, verb: &str| {
        let mut command = Command::new(name);
        command.arg(verb).arg(folder).args(arguments);
        command
            .env(BUILDING, "1")
            .env("TZ", "UTC")
            .env("TMPDIR", copy.temp_folder());
        if copy.trust().is_confined() {
            refuse_file_urls(&mut command);
            if arguments.iter().any(|it| it.starts_with("--enable-helm")) {
                helm_guard::install(&mut command, copy.temp_folder())
                    .map_err(|error| Failure::System(error.to_string()))?;
            }
        }
        program::run(&mut command)
    };
    match run("kustomize", "build") {
        Err(Failure::NotInstalled) => run("kubectl", "kustomize"),
        result => result,
    }
}

/// A remote base may name a `file://` base in turn. Forbidding the protocol would also break the user's own `insteadOf`
/// to a local mirror, so such URLs are rewritten to one that fails.
fn refuse_file_urls(kustomize: &mut Command) {
    const VARIABLE: &str = "GIT_CONFIG_PARAMETERS";
    let own = std::env::var(VARIABLE).unwrap_or_default();
    let all = format!("{own} 'url.untrusted://.insteadOf=file://'");
    kustomize.env(VARIABLE, all.trim_start());
}

/// The real cause in kustomize's error. Before that, it says for each enclosing folder that it could not read it as a
/// file.
pub(crate) fn innermost_reason(stderr: &str) -> &str {
    let after = |marker: &str| Some(stderr.rsplit_once(marker)?.1.split_once("': ")?.1);
    let markers = [
        "recursed accumulation of path '",
        "recursed merging from path '",
        "couldn't make target for path '",
    ];
    let reasons = markers.into_iter().filter_map(after);
    let reason = reasons.min_by_key(|reason| reason.len()).unwrap_or(stderr);
    reason
        .trim_start_matches("Error: ")
        .trim_start_matches("accumulating resources: ")
        .trim_start_matches("accumulation err='")
}
