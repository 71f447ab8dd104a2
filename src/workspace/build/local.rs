//! Editing a kustomization so that it builds without its remote parts.

use std::io;

use crate::input::{TempCopy, path};
use crate::kube::{Kind, Manifest};
use crate::source::Source;
use crate::value::{Value, object};
use crate::workspace::inputs::{Files, KustomizeGraph, Member, Remote, RemoteKind};
use crate::yaml;

const LIST_KEYS: [&str; 7] = [
    "resources",
    "bases",
    "components",
    "generators",
    "transformers",
    "validators",
    "helmCharts",
];
const GENERATORS: [(&str, &str); 2] = [
    ("configMapGenerator", "ConfigMap"),
    ("secretGenerator", "Secret"),
];
/// The file in which patches to remote `config-*` ConfigMaps become resources.
const SETTINGS_FILE: &str = "knplan-patched-settings.yaml";

pub(super) struct LocalEdits<'a> {
    files: &'a Files,
    pub left_out: Vec<&'a Remote>,
    /// The kind and name of each object that the members so far have.
    objects: Vec<(String, String)>,
}

impl<'a> LocalEdits<'a> {
    /// With `fetches`, only the plugins that may not run are left out.
    pub(crate) fn new(files: &'a Files, graph: &'a KustomizeGraph, fetches: bool) -> Self {
        let mut left_out = Vec::from_iter(&graph.inputs.remotes);
        left_out.retain(|it| !fetches || it.kind == RemoteKind::Plugin);
        let mut objects = Vec::new();
        if !left_out.is_empty() {
            let names = |it: Manifest| (it.kind_name().into(), it.name().into());
            objects.extend(graph.objects(files).into_iter().map(names));
        }
        Self {
            files,
            left_out,
            objects,
        }
    }

    /// An empty list stays, since kustomize refuses a kustomization that has no key at all.
    pub(crate) fn remove(body: &mut Value, key: &str, entry: &Value) {
        if body[key].items().contains(entry) {
            let kept: Value = body[key].children().filter(|it| *it != entry).collect();
            body.set(key, kept);
        }
    }

    /// Call this for each kustomization, in the order of the graph. kustomize fails on a patch or a merge whose target
    /// is missing, so patches and merges for a skipped remote part are removed too.
    pub(crate) fn leave_out_remotes(
        &mut self,
        member: &Member,
        body: &mut Value,
        copy: &TempCopy,
    ) -> io::Result<()> {
        if self.left_out.is_empty() {
            return Ok(());
        }
        for remote in self.left_out.iter().filter(|it| it.file == member.file) {
            for key in LIST_KEYS {
                Self::remove(body, key, &remote.entry);
            }
        }
        self.create_instead_of_merging(body);
        let mut settings = Vec::new();
        for key in ["patchesStrategicMerge", "patches"] {
            let entries = member.body[key].items().iter();
            // A patch with a target may match nothing.
            for entry in entries.filter(|it| !it["target"].exists()) {
                settings.extend(self.drop_patches_without_object(member, body, key, entry));
            }
        }
        if !settings.is_empty() {
            let file = path::join(&member.folder, SETTINGS_FILE);
            copy.write(&file, as_text(&settings).as_bytes())?;
            body.append("resources", [SETTINGS_FILE.into()]);
        }
        Ok(())
    }

    fn create_instead_of_merging(&mut self, body: &mut Value) {
        for (key, kind) in GENERATORS {
            for generator in body.each_mut(key) {
                let name = generator["name"].str().to_owned();
                if !self.has(kind, &name) && generator.remove("behavior").exists() {
                    // The object that it was merged into had no hash in its name.
                    let options = generator.entry("options");
                    options.set("disableNameSuffixHash", true);
                }
                self.objects.push((kind.to_owned(), name));
            }
        }
    }

    /// Returns the dropped patches to Knative's ConfigMaps. Such a patch has all the keys that differ from the
    /// defaults, so it can replace that ConfigMap.
    fn drop_patches_without_object(
        &mut self,
        member: &Member,
        body: &mut Value,
        key: &str,
        entry: &Value,
    ) -> Vec<Manifest> {
        let (_, patches) = read_patch(self.files, member, entry);
        let has_object = |it: &Manifest| self.has(it.kind_name(), it.name());
        let (kept, mut dropped): (Vec<_>, Vec<_>) = patches.into_iter().partition(has_object);
        if !dropped.is_empty() {
            Self::remove(body, key, entry);
            for patch in kept {
                body.append("patches", [object! { patch: as_text(&[patch]) }]);
            }
        }
        dropped.retain(|it| {
            it.kind() == Some(Kind::ConfigMap)
                && it.name().starts_with("config-")
                && !it.body["$patch"].exists()
        });
        for map in &dropped {
            self.objects.push(("ConfigMap".into(), map.name().into()));
        }
        dropped
    }

    /// A base may have given the object a prefix or a suffix.
    fn has(&self, kind: &str, name: &str) -> bool {
        let is_it = |(its_kind, its_name): &(String, String)| {
            its_kind == kind && name.contains(its_name.as_str())
        };
        self.objects.iter().any(is_it)
    }
}

/// The documents of an entry of `patches` or `patchesStrategicMerge`, and their file unless they are inline.
pub(crate) fn read_patch(
    files: &Files,
    member: &Member,
    entry: &Value,
) -> (Option<String>, Vec<Manifest>) {
    let mut written = [entry, &entry["path"], &entry["patch"]].into_iter();
    let written = written.find_map(Value::as_str).unwrap_or_default();
    let file = (!written.contains(':')).then(|| files.tree.resolve(&member.folder, written).path);
    let text = file.as_ref().map_or(written.into(), |it| files.text(it));
    let documents = yaml::read(&Source::new("", text)).into_iter().flatten();
    let patches = documents.map(|it| Manifest::new(it.value, it.origin, ""));
    (file, patches.collect())
}

fn as_text(manifests: &[Manifest]) -> String {
    let mut text = String::new();
    for manifest in manifests {
        text.push_str("---\n");
        yaml::write(&manifest.body, &mut text);
    }
    text
}
