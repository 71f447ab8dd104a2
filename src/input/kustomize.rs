//! Building a kustomization with the user's kustomize, and tracing what comes out to the files that went in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::files::{Tree, identity, way_between, without_dots};
use super::kustomization::{Kustomization, can_skip_functions};
use super::objects::{Input, Strictness, is_for_serving};
use super::program::{self, Failure};
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::Manifest;
use crate::source::Source;
use crate::value::{Value, omit_empty};
use crate::yaml::{self, Origin, Provenance};

const ORIGIN: &str = "config.kubernetes.io/origin";
/// Set for kustomize, and so for any `knplan fn` that it runs.
const BUILDING: &str = "KNPLAN_BUILDING";
/// kustomize heeds these only in the kustomization that it is given, so one that has any is built as it is.
const TOP_LEVEL_KEYS: [&str; 2] = ["buildMetadata", "openapi"];
/// What kustomize says, what that means, and the flags that allow it.
const NEEDS_FLAGS: [(&str, &str, &str); 3] = [
    (
        "is not in or below",
        "it reads a file outside its own folder",
        "--load-restrictor, LoadRestrictionsNone",
    ),
    (
        "must specify --enable-helm",
        "it uses a Helm chart",
        "--enable-helm",
    ),
    (
        "external plugins disabled",
        "it runs a function or a plugin",
        "--enable-alpha-plugins, --enable-exec",
    ),
];

/// Whether this process was started by a kustomize that knplan started.
pub fn is_inside_a_build() -> bool {
    std::env::var_os(BUILDING).is_some()
}

pub(super) struct Kustomize<'a> {
    pub tree: &'a Tree,
    pub arguments: &'a [String],
    pub namespace: &'a str,
}

impl Kustomize<'_> {
    /// `folder` is canonical, and `family` ends with its kustomization.
    pub fn build(&self, folder: &Path, family: &[&Kustomization]) -> Result<Input, Diagnostic> {
        let Some(top) = family.last() else {
            return Ok(Input::default());
        };
        let name = self
            .tree
            .name(&self.tree.folder.join(self.tree.relative(folder)));
        let name = if name.is_empty() { "." } else { &name };
        let can_wrap =
            !top.is_component() && !TOP_LEVEL_KEYS.iter().any(|key| top.body[*key].exists());
        let wrapper = can_wrap.then(|| wrap(folder)).flatten();
        let start = wrapper
            .as_ref()
            .map_or(folder.to_owned(), |wrapper| identity(wrapper.path()));
        // With this flag and without --enable-exec kustomize passes over the function, whose work is done here anyway.
        let skip_function = can_skip_functions(family).then_some("--enable-alpha-plugins");
        let printed = self
            .run(&start, skip_function)
            .map_err(|failure| self.explain(failure, name, top))?;
        let source = Source::new(
            format!("kustomize build {name}"),
            String::from_utf8_lossy(&printed).into_owned(),
        );
        let mut input = Input::default();
        input.add(&source, Strictness::Named, self.namespace);

        let mut files = Files {
            kustomize: self,
            read: BTreeMap::new(),
        };
        let patches = family.iter().flat_map(|member| &member.patches);
        let patches: Vec<Manifest> = patches
            .filter_map(|file| files.get(file))
            .flat_map(|(_, all)| all)
            .collect();
        for manifest in &mut input.manifests {
            let origin = yaml::read_value(manifest.body["metadata"]["annotations"][ORIGIN].str())
                .unwrap_or_default();
            if wrapper.is_some() {
                let metadata = manifest.body.entry("metadata");
                metadata.set(
                    "annotations",
                    omit_empty(metadata["annotations"].map().without(|key| key == ORIGIN)),
                );
            }
            if is_for_serving(manifest) {
                let is_local = !origin["repo"].exists();
                let local = |key: &str| {
                    Some(without_dots(
                        &start.join(origin[key].as_str().filter(|_| is_local)?),
                    ))
                };
                let resources = family
                    .iter()
                    .flat_map(|it| it.files.iter().filter(|file| !it.patches.contains(file)));
                let has_it =
                    |(_, all): &File| all.iter().any(|other| may_have_become(other, manifest));
                let found = match local("path") {
                    Some(file) => files.get(&file),
                    // kustomize was not asked, or a patch replaced all annotations.
                    None => resources.filter_map(|file| files.get(file)).find(has_it),
                };
                let found = found.or_else(|| files.get(&local("configuredIn")?));
                // What came from the network is put down to the kustomization that was built.
                if let Some((file, written)) = found.or_else(|| files.get(&top.file)) {
                    manifest.origin = manifest
                        .origin
                        .clone()
                        .built_from(provenance(manifest, file, &written, &patches));
                }
            }
        }
        Ok(input)
    }

    fn run(&self, folder: &Path, flag: Option<&str>) -> Result<Vec<u8>, Failure> {
        let run = |program: &str, verb: &str| {
            program::run(
                Command::new(program)
                    .arg(verb)
                    .arg(folder)
                    .args(flag)
                    .args(self.arguments)
                    .env(BUILDING, "1"),
            )
        };
        match run("kustomize", "build") {
            Err(Failure::NotInstalled) => run("kubectl", "kustomize"),
            result => result,
        }
    }

    fn explain(&self, failure: Failure, name: &str, top: &Kustomization) -> Diagnostic {
        let (reason, help) = match failure {
            Failure::NotInstalled => (
                "neither kustomize nor kubectl is installed".into(),
                "put one of them on PATH".into(),
            ),
            Failure::Said(said) => {
                match NEEDS_FLAGS.iter().find(|(sign, ..)| said.contains(sign)) {
                    Some((_, reason, flags)) => (
                        (*reason).into(),
                        format!(
                            "if you build it that way, put `kustomizeArgs: [{flags}]` in knplan.yaml"
                        ),
                    ),
                    None => {
                        let here = format!(
                            "{}/",
                            identity(&Path::new(".").join(&self.tree.folder)).display()
                        );
                        let reason = program::fit_to_show(&innermost(&said).replace(&here, ""));
                        (
                            reason,
                            format!("run `kustomize build {name}` to see all that it says"),
                        )
                    }
                }
            }
        };
        let mut fault = Diagnostic::error(
            Code::BuildFailed,
            format!("kustomize cannot build {name}: {reason}"),
        );
        fault.place = self
            .tree
            .read(&top.file)
            .ok()
            .map(|source| source.place(0).unquoted());
        fault.help(help)
    }
}

/// A kustomization that holds only `folder`, and asks kustomize where each object comes from.
fn wrap(folder: &Path) -> Option<tempfile::TempDir> {
    let wrapper = tempfile::Builder::new()
        .prefix("knplan-build-")
        .tempdir()
        .ok()?;
    let place = identity(wrapper.path());
    // kustomize takes no absolute path, and sees a cycle if a kustomization includes a folder above its own.
    if place.starts_with(folder) || place.components().next() != folder.components().next() {
        return None;
    }
    let resource = yaml::scalar_text(&way_between(&place, folder));
    let text = format!("resources:\n- {resource}\nbuildMetadata: [originAnnotations]\n");
    std::fs::write(place.join("kustomization.yaml"), text)
        .ok()
        .map(|()| wrapper)
}

/// kustomize says how it failed to read each including folder as a file before it gets to the reason.
fn innermost(said: &str) -> &str {
    let after = |marker: &str| Some(said.rsplit_once(marker)?.1.split_once("': ")?.1);
    let reasons = [
        "recursed accumulation of path '",
        "couldn't make target for path '",
    ]
    .into_iter()
    .filter_map(after);
    reasons.min_by_key(|reason| reason.len()).unwrap_or(said)
}

type File = (Arc<Source>, Vec<Manifest>);

/// The files that objects came from, each read once.
struct Files<'a> {
    kustomize: &'a Kustomize<'a>,
    read: BTreeMap<PathBuf, Option<File>>,
}

impl Files<'_> {
    fn get(&mut self, file: &Path) -> Option<File> {
        let read = || {
            let (source, mut input) = (self.kustomize.tree.read(file).ok()?, Input::default());
            input.add(&source, Strictness::Found, self.kustomize.namespace);
            Some((source, input.manifests))
        };
        self.read
            .entry(file.to_owned())
            .or_insert_with(read)
            .clone()
    }
}

/// kustomize may have added a prefix and a suffix to the name.
fn may_have_become(written: &Manifest, built: &Manifest) -> bool {
    written.kind() == built.kind()
        && written.body["kind"] == built.body["kind"]
        && built.name().contains(written.name())
}

fn provenance(
    built: &Manifest,
    file: Arc<Source>,
    written: &[Manifest],
    patches: &[Manifest],
) -> Provenance {
    let is_same = |other: &&Manifest| may_have_become(other, built);
    let parts = |manifest: &Manifest| -> (Value, Origin) {
        (manifest.body.clone(), manifest.origin.clone())
    };
    let original = written
        .iter()
        .filter(is_same)
        .max_by_key(|other| (other.name().len(), other.namespace == built.namespace));
    let is_for_it =
        |patch: &&Manifest| original.is_none_or(|original| patch.name().contains(original.name()));
    Provenance {
        built: built.body.clone(),
        file,
        overrides: Vec::new(),
        original: original.map(parts),
        patches: patches
            .iter()
            .filter(is_same)
            .filter(is_for_it)
            .map(parts)
            .collect(),
    }
}
