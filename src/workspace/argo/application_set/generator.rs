//! An entry of `generators`, and which kind it is.

use super::parameters::{Data, Parameters};
use super::render::Renderer;
use super::{Skipped, items_at, strings_at};
use crate::diagnostic::quote;
use crate::value::{FieldPath, Value};

/// In the order in which Argo CD runs those of one entry.
const KINDS: [(&str, Kind); 9] = [
    ("list", Kind::List),
    ("clusters", Kind::Clusters),
    ("git", Kind::Git),
    ("scmProvider", Kind::Needs("the network")),
    ("clusterDecisionResource", Kind::Needs("a cluster")),
    ("pullRequest", Kind::Needs("the network")),
    ("matrix", Kind::Matrix),
    ("merge", Kind::Merge),
    ("plugin", Kind::Needs("the network")),
];

/// Argo CD allows a matrix or a merge inside another, but no deeper.
const MAX_NESTING: usize = 1;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    List,
    Clusters,
    Git,
    Matrix,
    Merge,
    Needs(&'static str),
}

#[derive(Clone)]
pub(super) struct Generator {
    pub(super) kind: Kind,
    /// The generator's own fields, under the key that names its kind.
    pub(super) spec: Value,
    pub(super) path: FieldPath,
    pub(super) selector: Value,
    pub(super) selector_path: FieldPath,
    /// How many generators this one is inside.
    depth: usize,
}

impl Generator {
    /// Mirrors `GetRelevantGenerators`. Only a top-level entry may have more than one generator.
    pub(super) fn all_in(entry: &Value, path: &FieldPath) -> Result<Vec<Self>, Skipped> {
        let mut found = Vec::new();
        for (name, kind) in KINDS {
            let spec = &entry[name];
            if spec.is_map() {
                found.push(Self {
                    kind,
                    spec: spec.clone(),
                    path: path.clone().key(name),
                    selector: entry["selector"].clone(),
                    selector_path: path.clone().key("selector"),
                    depth: 0,
                });
            } else if spec.exists() {
                return Err(Skipped::wrong_type(path.clone().key(name), spec, "a map"));
            }
        }
        if found.is_empty() {
            let reason = match entry
                .map()
                .iter()
                .find(|(key, spec)| *key != "selector" && spec.exists())
            {
                Some((key, _)) => format!(
                    "its generator {} is of a kind that knplan does not know",
                    quote(key)
                ),
                None => "one of its generators is empty".to_owned(),
            };
            return Err(Skipped::new(
                path.clone(),
                reason,
                "use `list`, `clusters`, `git`, `matrix` or `merge`",
            ));
        }
        Ok(found)
    }

    pub(super) fn children(&self) -> Result<Vec<Self>, Skipped> {
        if self.depth > MAX_NESTING {
            return Err(self.error(
                "is nested deeper than Argo CD allows",
                "nest matrix and merge generators only once",
            ));
        }
        let mut children = Vec::new();
        for (path, entry) in items_at(&self.spec, "generators", &self.path)? {
            let Ok([child]) = <[Self; 1]>::try_from(Self::all_in(entry, &path)?) else {
                return Err(Skipped::new(
                    path,
                    "it nests two generators in one entry",
                    "put each generator in its own list entry",
                ));
            };
            children.push(Self {
                depth: self.depth + 1,
                ..child
            });
        }
        Ok(children)
    }

    /// Mirrors `appendTemplatedValues`. One value cannot refer to another.
    pub(super) fn add_values(
        &self,
        set: &mut Parameters,
        renderer: &Renderer,
    ) -> Result<(), Skipped> {
        let sources = strings_at(&self.spec, "values", &self.path)?;
        if sources.is_empty() {
            return Ok(());
        }
        let data = Data::from(set.clone());
        let mut values = Parameters::new();
        for (key, source) in sources {
            let filled = renderer.string(source, &data);
            let filled =
                filled.map_err(|failure| failure.at(self.path.clone().key("values").key(key)))?;
            values.insert(key.into(), filled.as_str().into());
        }
        let nested = Parameters::from([("values".into(), values.into())]);
        set.extend(renderer.shape(nested));
        Ok(())
    }

    /// `what` completes the sentence "its list generator …".
    pub(super) fn error(&self, what: &str, remedy: &str) -> Skipped {
        Skipped::new(
            self.path.clone(),
            format!("its {} generator {what}", self.path.last_key()),
            remedy,
        )
    }
}
