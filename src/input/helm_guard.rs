//! Keeping Helm inside the copy that it builds in.
//!
//! kustomize passes Helm whatever a kustomization says, even a remote one that it has just fetched: paths, flags in
//! place of names, and a folder of Helm plugins. So kustomize is told to run knplan as its Helm command, and knplan
//! checks each call before it passes it on.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::listing::Listing;
use super::path;

/// Holds the folder of the copy, and tells knplan that kustomize has started it as Helm.
const GUARDED_FOLDER: &str = "KNPLAN_HELM_FOLDER";
/// Is printed before and after the reason for a refusal, so that the reason can be found in kustomize's error output.
const REFUSAL: &str = "[knplan]";
const SCHEMA: &str = "values.schema.json";
const SWITCHES: [&str; 11] = [
    "-c",
    "--client",
    "--short",
    "--untar",
    "--devel",
    "--generate-name",
    "--include-crds",
    "--skip-tests",
    "--no-hooks",
    "--debug",
    "--skip-schema-validation",
];
const FLAGS_WITH_TEXT: [&str; 6] = [
    "--repo",
    "--version",
    "--namespace",
    "--name-template",
    "--api-versions",
    "--kube-version",
];
const FLAGS_WITH_PATH: [&str; 3] = ["-f", "--values", "--untardir"];
/// An archive may unpack to any size, or to itself.
const MAX_UNPACKED_BYTES: u64 = 128 << 20;
const MAX_ARCHIVE_DEPTH: usize = 8;

/// Has kustomize run Helm through the guard.
pub(super) fn install(kustomize: &mut Command, copy: &Path) -> io::Result<()> {
    kustomize
        .arg("--helm-command")
        .arg(std::env::current_exe()?)
        .env(GUARDED_FOLDER, copy);
    Ok(())
}

/// Why the guard refused a call, if kustomize's error output says that it did.
pub(crate) fn refusal_in(stderr: &str) -> Option<&str> {
    stderr.split(REFUSAL).nth(1).map(str::trim)
}

/// Helm's exit code, or the reason why it did not run. None unless kustomize has started this process as its Helm.
pub(crate) fn run_if_asked() -> Option<Result<u8, String>> {
    let copy = PathBuf::from(std::env::var_os(GUARDED_FOLDER)?);
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    if let Err(reason) = check_call(&arguments, &copy) {
        return Some(Err(format!("{REFUSAL} {reason} {REFUSAL}")));
    }
    let mut helm = Command::new("helm");
    for home in ["HELM_CONFIG_HOME", "HELM_CACHE_HOME", "HELM_DATA_HOME"] {
        helm.env(home, copy.join(home));
    }
    let status = helm.args(arguments).env_remove(GUARDED_FOLDER).status();
    Some(match status {
        Ok(status) => Ok(!status.success() as u8),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err("\"helm\": executable file not found".into())
        }
        Err(error) => Err(error.to_string()),
    })
}

fn check_call(arguments: &[OsString], copy: &Path) -> Result<(), String> {
    let mut words = arguments.iter().map(|it| it.to_string_lossy());
    let is_template_command = words.next().is_some_and(|verb| verb == "template");
    while let Some(word) = words.next() {
        if FLAGS_WITH_PATH.contains(&&*word) {
            // Helm takes a comma for the end of a path.
            let paths = words.next().unwrap_or_default();
            (paths.split(',')).try_for_each(|it| check_inside(Path::new(it), copy))?;
        } else if FLAGS_WITH_TEXT.contains(&&*word) {
            check_address(&words.next().unwrap_or_default())?;
        } else if word.starts_with('-') && !SWITCHES.contains(&&*word) {
            return Err("it gives Helm a flag in the place of a name".into());
        } else if is_template_command && Path::new(&*word).is_absolute() {
            check_chart(Path::new(&*word), copy)?;
        } else {
            check_address(&word)?;
        }
    }
    Ok(())
}

/// Some of Helm's plugins fetch from URLs such as `git+file://`.
pub(crate) fn check_address(address: &str) -> Result<(), String> {
    if address.to_lowercase().contains("file:") {
        return Err("it takes a chart from a `file://` URL".into());
    }
    Ok(())
}

fn check_inside(location: &Path, copy: &Path) -> Result<(), String> {
    // A folder to download into need not be there yet.
    let real = location.ancestors().find_map(|it| it.canonicalize().ok());
    let is_inside = real.zip(copy.canonicalize().ok());
    if !is_inside.is_some_and(|(real, copy)| real.starts_with(copy))
        || (!location.exists() && path::from_system(location).split('/').any(|it| it == ".."))
    {
        return Err("it gives Helm a path outside the repository".into());
    }
    Ok(())
}

/// Helm follows a chart's links, and the references of its schemas, to anywhere.
pub(crate) fn check_chart(chart: &Path, copy: &Path) -> Result<(), String> {
    let mut pending = vec![chart.to_owned()];
    let mut seen = std::collections::BTreeSet::new();
    while let Some(location) = pending.pop() {
        check_inside(&location, copy)?;
        if location.is_file() {
            let name = location.file_name().unwrap_or_default().to_string_lossy();
            if let Ok(mut file) = std::fs::File::open(&location) {
                check_file(&name, &mut file, 0)?;
            }
        } else if location.canonicalize().is_ok_and(|real| seen.insert(real)) {
            let Listing { files, links, .. } = Listing::of_all_in(&location);
            let matters =
                |it: &&String| links.contains(*it) || is_archive(it) || it.ends_with(SCHEMA);
            let others = files.iter().filter(matters);
            pending.extend(others.map(|it| location.join(path::to_system(it))));
        }
    }
    Ok(())
}

fn is_archive(name: &str) -> bool {
    path::has_extension(name, &["tgz", "gz"])
}

/// What cannot be unpacked or parsed is left for Helm to refuse.
fn check_file(name: &str, content: &mut dyn Read, depth: usize) -> Result<(), String> {
    if is_archive(name) && depth < MAX_ARCHIVE_DEPTH {
        let unpacked = flate2::read::GzDecoder::new(content).take(MAX_UNPACKED_BYTES);
        let mut archive = tar::Archive::new(unpacked);
        for mut entry in archive
            .entries()
            .into_iter()
            .flatten()
            .map_while(Result::ok)
        {
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            check_file(&name, &mut entry, depth + 1)?;
        }
    } else if name.ends_with(SCHEMA) {
        let schema = serde_json::from_reader(io::BufReader::new(content));
        if schema.is_ok_and(|schema| refers_to_a_file(&schema, false)) {
            return Err(format!(
                "a chart's {SCHEMA} refers to a file of this machine"
            ));
        }
    }
    Ok(())
}

/// Helm resolves a relative `$ref` from the root of the file system, unless an enclosing `$id` is an HTTP URL.
fn refers_to_a_file(schema: &Value, is_on_a_server: bool) -> bool {
    let is_url = |text: &str| text.starts_with("http://") || text.starts_with("https://");
    let id = schema["$id"].as_str().filter(|id| id.contains(':'));
    let is_on_a_server = id.map_or(is_on_a_server, is_url);
    let is_file = |to: &str| {
        !(to.is_empty() || to.starts_with('#') || is_url(to))
            && (to.contains(':') || !is_on_a_server)
    };
    let mut references = ["$ref", "$dynamicRef", "$recursiveRef", "$schema"].into_iter();
    let fields = schema.as_object().into_iter().flat_map(|it| it.values());
    let mut inner = fields.chain(schema.as_array().into_iter().flatten());
    references.any(|key| schema[key].as_str().is_some_and(is_file))
        || inner.any(|it| refers_to_a_file(it, is_on_a_server))
}
