//! A tree, with caches of its scanned and parsed files. The base and the head share the entries of unchanged files.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::diagnostic::Diagnostic;
use crate::input::{ContentHints, Input, Strictness, Tree, Trust, Version, namespaces_in, path};
use crate::kube::Manifest;
use crate::parallel::Memo;
use crate::source::Source;
use crate::value::Value;
use crate::yaml::{self, Origin};

/// The extensions of the templates from which other tools make manifests.
const TEMPLATE_EXTENSIONS: [&str; 15] = [
    "gotmpl",
    "tpl",
    "tmpl",
    "template",
    "tftpl",
    "j2",
    "jinja",
    "jinja2",
    "erb",
    "hbs",
    "mustache",
    "envsubst",
    "jsonnet",
    "libsonnet",
    "cue",
];
/// An archive may unpack to any size. No chart's templates are larger.
const MAX_UNPACKED_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub(crate) struct Files {
    pub tree: Tree,
    known: Arc<Caches>,
}

#[derive(Default)]
struct Caches {
    hints: Memo<(String, Version), ContentHints>,
    values: Memo<(String, Version), Value>,
    sources: Memo<(String, Version), Option<Arc<Source>>>,
    documents: Memo<(String, Version), Option<(Value, Origin)>>,
    manifests: Memo<(String, Version), Arc<Vec<Manifest>>>,
    namespaces: Memo<(String, Version), Arc<BTreeSet<String>>>,
}

pub(super) const KUSTOMIZATION_NAMES: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub(crate) fn has_kustomization_name(file: &str) -> bool {
    KUSTOMIZATION_NAMES.contains(&path::file_name(file))
}

/// Whether a search looks into a file of this name: YAML, JSON, or a template.
pub(crate) fn is_manifest_or_template(file: &str) -> bool {
    let Some(dot) = file.rfind(['.', '/']) else {
        return file == "Kustomization";
    };
    match &file[dot..] {
        "/Kustomization" => true,
        ".in" | ".dist" => path::is_manifest(&file[..dot]),
        ending => path::is_manifest(ending) || path::has_extension(ending, &TEMPLATE_EXTENSIONS),
    }
}

/// Whether a file of this name is prose, in which a manifest is only an example.
pub(crate) fn is_documentation(file: &str) -> bool {
    let extensions = ["md", "mdx", "markdown", "rst", "adoc", "html", "ipynb"];
    let stems = ["README", "LICENSE", "CHANGELOG", "OWNERS", "CODEOWNERS"];
    let stem = path::file_name(file).split('.').next().unwrap_or_default();
    path::has_extension(file, &extensions) || stems.contains(&stem)
}

/// Like git, this skips a line that is not a valid pattern.
pub(crate) fn gitignore<'a>(lines: impl Iterator<Item = &'a str>) -> Gitignore {
    let mut builder = GitignoreBuilder::new("");
    for line in lines {
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// The `func` command deploys a Knative Service from this file. The Fn project has another of the same name.
fn is_function(file: &str, text: &str) -> bool {
    let has_key = |key: &str| text.lines().any(|line| line.starts_with(key));
    path::file_name(file) == "func.yaml" && has_key("runtime:") && !has_key("schema_version:")
}

impl Files {
    pub(crate) fn new(tree: Tree) -> Self {
        Self {
            tree,
            known: Arc::default(),
        }
    }

    pub(crate) fn in_tree(&self, tree: Tree) -> Self {
        Self {
            tree,
            known: Arc::clone(&self.known),
        }
    }

    /// The same files, including the untracked ones that `--tracked` would hide.
    pub(crate) fn with_untracked(&self) -> Self {
        if !self.tree.is_checkout() || !self.tree.checkout.hides_untracked_files("") {
            return self.clone();
        }
        self.in_tree(Tree::new(self.tree.checkout.with_untracked()))
    }

    pub(crate) fn relative_path(&self, path: &str) -> String {
        self.tree.checkout.relative_path(path)
    }

    pub(crate) fn path_of(&self, typed: &Path) -> String {
        self.tree.checkout.path_of(typed)
    }

    /// The path with its links followed.
    pub(crate) fn real_path(&self, path: &str) -> String {
        self.tree.resolve("", path).path
    }

    pub(crate) fn is_file(&self, path: &str) -> bool {
        self.tree.is_file("", path)
    }

    pub(crate) fn under(&self, folder: &str) -> Vec<Cow<'_, str>> {
        self.tree.files_under(folder)
    }

    pub(crate) fn trust(&self) -> &Trust {
        &self.tree.checkout.trust
    }

    /// The file in which an object is written, from the top of the repository.
    pub(crate) fn file_of(&self, object: &Manifest) -> String {
        self.tree.path_from_name(object.origin.file())
    }

    /// The folder of the chart that has this file among its templates.
    pub(crate) fn chart_with_template<'a>(&self, file: &'a str) -> Option<&'a str> {
        let templates = path::ancestors(file).filter(|it| path::file_name(it) == "templates");
        templates.map(path::parent).find(|it| self.is_chart(it))
    }

    pub(crate) fn is_chart(&self, folder: &str) -> bool {
        self.tree.is_file(folder, "Chart.yaml")
    }

    /// For a packed chart, this covers every file in the archive.
    pub(crate) fn hints(&self, file: &str) -> ContentHints {
        self.known.hints.get(self.key(file), || {
            match self.tree.bytes(file) {
                Ok(packed) if file.ends_with(".tgz") => hints_of_archive(&packed),
                Ok(bytes) => {
                    let text = as_text(bytes);
                    let mut hints = ContentHints::of(&text);
                    hints.makes_services |= is_function(file, &text);
                    hints
                }
                Err(error) => ContentHints {
                    is_absent: error.kind() == io::ErrorKind::NotFound,
                    // An unreadable file may hold anything. Treating it as a Knative file makes a build read it, and
                    // report the error.
                    defines_serving_object: error.kind() == io::ErrorKind::PermissionDenied,
                    mentions_knative: error.kind() == io::ErrorKind::PermissionDenied,
                    ..ContentHints::default()
                },
            }
        })
    }

    /// The first document. Null if the file cannot be read, and an empty map if it is empty.
    pub(crate) fn value(&self, file: &str) -> Value {
        let file = self.real_path(file);
        self.known.values.get(self.key(&file), || {
            let Ok(source) = self.tree.source(&file) else {
                return Value::Null;
            };
            match yaml::read(&source).into_iter().next() {
                Some(document) => document.map_or(Value::Null, |it| it.value),
                None => Value::EMPTY_MAP,
            }
        })
    }

    /// A chart's `values.yaml`.
    pub(crate) fn default_values(&self, chart: &str) -> Value {
        self.value(&path::join(chart, "values.yaml"))
    }

    /// Why a file is not valid YAML.
    pub(crate) fn syntax_error(&self, file: &str) -> Option<Diagnostic> {
        match self.tree.source(file) {
            Ok(source) => yaml::read(&source).into_iter().find_map(Result::err),
            Err(error) => Some(error),
        }
    }

    /// Read once, since each of a file's objects keeps it for its messages. A link is followed.
    pub(crate) fn source(&self, file: &str) -> Option<Arc<Source>> {
        let file = self.real_path(file);
        let read = || self.tree.source(&file).ok();
        self.known.sources.get(self.key(&file), read)
    }

    /// The first document, with the places of its fields.
    pub(crate) fn first_document(&self, file: &str) -> Option<(Value, Origin)> {
        let file = self.real_path(file);
        self.known.documents.get(self.key(&file), || {
            let document = yaml::read(&self.source(&file)?).into_iter().next()?.ok()?;
            Some((document.value, document.origin))
        })
    }

    /// The objects in a file, as far as it can be read. Those that name no namespace have none.
    pub(crate) fn manifests(&self, file: &str) -> Arc<Vec<Manifest>> {
        self.known.manifests.get(self.key(file), || {
            let mut input = Input::default();
            if let Ok(source) = self.tree.source(file) {
                input.add(&source, Strictness::Found, "");
            }
            Arc::new(input.manifests)
        })
    }

    pub(crate) fn namespaces(&self, file: &str) -> Arc<BTreeSet<String>> {
        let read = || Arc::new(namespaces_in(&self.text(file)));
        self.known.namespaces.get(self.key(file), read)
    }

    /// The text, for searching. Empty if the file cannot be read.
    pub(crate) fn text(&self, file: &str) -> String {
        as_text(self.tree.bytes(file).unwrap_or_default())
    }

    fn key(&self, file: &str) -> (String, Version) {
        (file.to_owned(), self.tree.version(file))
    }
}

/// Decodes leniently, so that a file with invalid UTF-8 can still be searched.
fn as_text(bytes: Vec<u8>) -> String {
    match Source::decode("", bytes.clone()) {
        Ok(source) => source.text().to_owned(),
        Err(_) => String::from_utf8_lossy(&bytes).replace('\0', ""),
    }
}

fn hints_of_archive(packed: &[u8]) -> ContentHints {
    let mut hints = ContentHints::default();
    let unpacked = flate2::read::GzDecoder::new(packed).take(MAX_UNPACKED_BYTES);
    let mut archive = tar::Archive::new(unpacked);
    let Ok(entries) = archive.entries() else {
        return hints;
    };
    for mut entry in entries.map_while(Result::ok) {
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let mut text = String::new();
        // `helm package` unpacks the charts inside a chart, so there is no archive in this one.
        if is_manifest_or_template(&name) && entry.read_to_string(&mut text).is_ok() {
            hints = hints.and(ContentHints::of(&text));
        }
    }
    hints
}
