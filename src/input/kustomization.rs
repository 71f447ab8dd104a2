//! What a kustomization refers to. Only kustomize can say what it builds; this is for choosing which ones to build.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::files::read_source;
use super::objects::is_about_knative;
use crate::settings::SYSTEM_NAMESPACE;
use crate::source::Source;
use crate::value::Value;
use crate::yaml;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const RESOURCE_KEYS: [&str; 3] = ["resources", "bases", "components"];
const PLUGIN_KEYS: [&str; 3] = ["generators", "transformers", "validators"];

pub(super) fn has_its_name(file: &Path) -> bool {
    FILE_NAMES.iter().any(|name| file.ends_with(name))
}

/// Every path in it is canonical.
pub(super) struct Kustomization {
    pub file: PathBuf,
    /// Null if it cannot be read.
    pub body: Value,
    pub includes: Vec<PathBuf>,
    /// The local files that it names, for whatever purpose.
    pub files: Vec<PathBuf>,
    pub patches: Vec<PathBuf>,
    /// Whether it patches or generates something of Knative's in its own text.
    pub is_about_knative: bool,
}

impl Kustomization {
    fn read(folder: &Path) -> Option<Self> {
        let file = FILE_NAMES
            .iter()
            .map(|name| folder.join(name))
            .find(|file| file.is_file())?;
        let source = read_source(&file, "").ok();
        let document = source
            .as_ref()
            .and_then(|source| yaml::read(source).into_iter().next());
        let body = document.map_or(Value::EMPTY_MAP, |read| {
            read.map(|document| document.value).unwrap_or_default()
        });
        // Flux has a resource of the same name, and people save it under the same file name.
        if body["apiVersion"].str().contains("fluxcd.io") {
            return None;
        }
        let local = |text: &str| {
            folder
                .join(text)
                .canonicalize()
                .ok()
                .filter(|_| !text.is_empty())
        };
        let listed = |key: &str| {
            body[key]
                .items()
                .iter()
                .map(|item| item.as_str().unwrap_or(item["path"].str()))
        };
        let mut texts = Vec::new();
        strings(&body, &mut texts);
        // A generator's file may be given as `key=path`.
        let named = texts
            .into_iter()
            .filter_map(|text| local(text.rsplit('=').next()?));
        Some(Self {
            includes: RESOURCE_KEYS
                .into_iter()
                .chain(PLUGIN_KEYS)
                .flat_map(listed)
                .filter_map(local)
                .filter(|it| it.is_dir())
                .collect(),
            files: named.filter(|path| path.is_file()).collect(),
            patches: ["patchesStrategicMerge", "patches"]
                .into_iter()
                .flat_map(listed)
                .filter_map(local)
                .collect(),
            is_about_knative: body["namespace"].str() == SYSTEM_NAMESPACE
                || source.is_some_and(|source| is_about_knative(source.text())),
            file,
            body,
        })
    }

    /// The plugins that it names. What is not in a local file is not known, and may be any.
    fn plugins(&self) -> Vec<Plugin> {
        let folder = self.file.parent().unwrap_or(&self.file);
        let entries = |keys: &'static [&str]| {
            keys.iter()
                .flat_map(|key| self.body[*key].items())
                .map(Value::str)
        };
        let remote = entries(&RESOURCE_KEYS)
            .filter(|entry| !folder.join(entry).exists())
            .map(|_| Plugin::Other);
        let configured = entries(&PLUGIN_KEYS).flat_map(|entry| {
            // An entry is a path, or else the configuration itself.
            let source = read_source(&folder.join(entry), "")
                .unwrap_or_else(|_| Source::new("", entry.into()));
            // kustomize may read more than kubectl would from a document that has warnings.
            let documents = yaml::read(&source)
                .into_iter()
                .map(|read| read.ok().filter(|it| it.warnings.is_empty()));
            documents.map(|document| document.map_or(Plugin::Other, |it| Plugin::of(&it.value)))
        });
        remote.chain(configured).collect()
    }

    /// A component is only ever a part of another.
    pub fn is_component(&self) -> bool {
        self.body["kind"].str() == "Component"
    }
}

#[derive(PartialEq)]
enum Plugin {
    Builtin,
    Knplan,
    Other,
}

impl Plugin {
    fn of(config: &Value) -> Self {
        let annotations = &config["metadata"]["annotations"];
        let function = yaml::read_value(annotations["config.kubernetes.io/function"].str())
            .unwrap_or_default();
        let is_only_exec = annotations.map().len() == 1 && function.map().len() == 1;
        match Path::new(function["exec"]["path"].str()).file_stem() {
            Some(program) if program == "knplan" && is_only_exec => Self::Knplan,
            _ if config["apiVersion"].str() == "builtin" && annotations.is_empty() => Self::Builtin,
            _ => Self::Other,
        }
    }
}

/// Whether kustomize may pass over a build's functions: it has `knplan fn`, and certainly no other function or plugin.
/// A validator cannot be passed over, since kustomize then accuses it of changing the objects.
pub(super) fn can_skip_functions(family: &[&Kustomization]) -> bool {
    let plugins: Vec<Plugin> = family.iter().flat_map(|member| member.plugins()).collect();
    let validates = family
        .iter()
        .any(|member| !member.body["validators"].is_empty());
    !validates && plugins.contains(&Plugin::Knplan) && !plugins.contains(&Plugin::Other)
}

fn strings<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    found.extend(value.as_str());
    value
        .items()
        .iter()
        .chain(value.map().iter().map(|(_, inner)| inner))
        .for_each(|inner| strings(inner, found));
}

/// The kustomizations that have been read, by canonical folder.
#[derive(Default)]
pub(super) struct Kustomizations(BTreeMap<PathBuf, Kustomization>);

impl Kustomizations {
    /// Reads a folder's kustomization and all that it includes. False if it has none.
    pub fn load(&mut self, folder: &Path) -> bool {
        let mut pending = vec![folder.to_owned()];
        while let Some(next) = pending.pop() {
            if !self.0.contains_key(&next)
                && let Some(read) = Kustomization::read(&next)
            {
                pending.extend(read.includes.iter().cloned());
                self.0.insert(next, read);
            }
        }
        self.0.contains_key(folder)
    }

    pub fn get(&self, folder: &Path) -> Option<&Kustomization> {
        self.0.get(folder)
    }

    /// A kustomization after all that it includes, which is the order in which their patches apply.
    pub fn family<'a>(&'a self, folder: &'a Path) -> Vec<&'a Kustomization> {
        let (mut family, mut seen, mut pending) = (Vec::new(), BTreeSet::new(), vec![folder]);
        while let Some(next) = pending.pop() {
            if let Some(member) = self.0.get(next).filter(|_| seen.insert(next)) {
                pending.extend(member.includes.iter().map(PathBuf::as_path));
                family.push(member);
            }
        }
        family.reverse();
        family
    }

    /// Those among `folders` that no other includes. Of several that include each other, the first.
    pub fn outermost<'a>(&self, folders: &'a BTreeSet<PathBuf>) -> Vec<&'a PathBuf> {
        let included: BTreeSet<&PathBuf> = folders
            .iter()
            .flat_map(|folder| self.family(folder))
            .flat_map(|each| &each.includes)
            .collect();
        let (inner, outer): (Vec<_>, Vec<_>) =
            folders.iter().partition(|folder| included.contains(folder));
        let mut covered = BTreeSet::new();
        let mut outermost = [outer, inner].concat();
        outermost.retain(|folder| {
            let is_new = self
                .get(folder)
                .is_some_and(|it| !it.is_component() && !covered.contains(&it.file));
            if is_new {
                covered.extend(
                    self.family(folder)
                        .into_iter()
                        .map(|member| member.file.clone()),
                );
            }
            is_new
        });
        outermost
    }
}
