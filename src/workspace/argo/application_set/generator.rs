//! An entry of `generators`, and which kind it is.

use super::node::Node;
use super::parameters::{Data, Parameters};
use super::render::Renderer;
use super::{MAX_APPLICATIONS, Skipped};
use crate::diagnostic::quote;

/// In the order in which Argo CD runs those of one entry.
const KINDS: [(&str, Kind); 9] = [
    ("list", Kind::List),
    ("clusters", Kind::Clusters),
    ("git", Kind::Git),
    ("scmProvider", Kind::NeedsAccessTo("the network")),
    ("clusterDecisionResource", Kind::NeedsAccessTo("a cluster")),
    ("pullRequest", Kind::NeedsAccessTo("the network")),
    ("matrix", Kind::Matrix),
    ("merge", Kind::Merge),
    ("plugin", Kind::NeedsAccessTo("the network")),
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
    NeedsAccessTo(&'static str),
}

#[derive(Clone)]
pub(super) struct Generator {
    pub(super) kind: Kind,
    /// The generator's own fields, under the key that names its kind.
    pub(super) spec: Node,
    pub(super) selector: Node,
    /// How many generators this one is inside.
    depth: usize,
}

impl Generator {
    /// Mirrors `GetRelevantGenerators`. Only a top-level entry may have more than one generator.
    pub(super) fn all_in(entry: &Node) -> Result<Vec<Self>, Skipped> {
        let mut found = Vec::new();
        for (name, kind) in KINDS.into_iter().filter(|it| entry.value[it.0].exists()) {
            entry.at(name).check_map()?;
            found.push(Self {
                kind,
                spec: entry.at(name),
                selector: entry.at("selector"),
                depth: 0,
            });
        }
        if !found.is_empty() {
            return Ok(found);
        }
        let mut fields = entry.value.map().iter();
        let reason = match fields.find(|(key, spec)| *key != "selector" && spec.exists()) {
            Some((key, _)) => format!(
                "its generator {} is of a kind that knplan does not know",
                quote(key)
            ),
            None => "one of its generators is empty".to_owned(),
        };
        Err(entry.error(reason, "use `list`, `clusters`, `git`, `matrix` or `merge`"))
    }

    pub(super) fn children(&self) -> Result<Vec<Self>, Skipped> {
        if self.depth > MAX_NESTING {
            let remedy = "nest matrix and merge generators only once";
            return Err(self.error("is nested deeper than Argo CD allows", remedy));
        }
        let mut children = Vec::new();
        for entry in self.spec.items("generators")? {
            let Ok([mut child]) = <[Self; 1]>::try_from(Self::all_in(&entry)?) else {
                let remedy = "put each generator in its own list entry";
                return Err(entry.error("it nests two generators in one entry", remedy));
            };
            child.depth = self.depth + 1;
            children.push(child);
        }
        Ok(children)
    }

    /// Mirrors `appendTemplatedValues`. One value cannot refer to another.
    pub(super) fn add_values(
        &self,
        set: &mut Parameters,
        renderer: &Renderer,
    ) -> Result<(), Skipped> {
        let written = self.spec.at("values");
        let sources = written.strings()?;
        if sources.is_empty() {
            return Ok(());
        }
        let data = Data::from(set.clone());
        let mut values = Parameters::new();
        for (key, source) in sources {
            let filled = renderer.string(source, &data);
            let filled = filled.map_err(|failure| failure.at(written.at(key).path))?;
            values.insert(key.into(), filled.as_str().into());
        }
        set.extend(renderer.shape(Parameters::from([("values".into(), values.into())])));
        Ok(())
    }

    pub(super) fn check_count(&self, sets: usize) -> Result<(), Skipped> {
        if sets <= MAX_APPLICATIONS {
            return Ok(());
        }
        let reason =
            format!("one of its generators gives more than {MAX_APPLICATIONS} Applications");
        let remedy = "make the generator match less, or split it into several";
        Err(self.spec.error(reason, remedy))
    }

    /// `what` completes the sentence "its list generator …".
    pub(super) fn error(&self, what: &str, remedy: &str) -> Skipped {
        let reason = format!("its {} generator {what}", self.spec.path.last_key());
        self.spec.error(reason, remedy)
    }
}
