//! Runs generators. The list, matrix and merge generators are here, and the others have their own files.

use std::collections::BTreeMap;

use super::generator::{Generator, Kind};
use super::git::Git;
use super::parameters::{Data, Parameters, show};
use super::render::{Part, Renderer};
use super::selector::Selector;
use super::{MAX_APPLICATIONS, Repository, Skipped, clusters, items_at, list_at, string_at};
use crate::diagnostic::quote;
use crate::go::template::Failure;
use crate::go::template::budget::STEP;
use crate::go::template::data::{overwrite, read_yaml, to_data_map, to_value};
use crate::value::{FieldPath, Value};

/// Runs the generators of one ApplicationSet.
pub(super) struct Generators<'a> {
    repository: &'a dyn Repository,
    git: Git<'a>,
    renderer: &'a Renderer,
}

impl<'a> Generators<'a> {
    pub(super) fn new(repository: &'a dyn Repository, renderer: &'a Renderer) -> Self {
        Self {
            repository,
            git: Git::new(repository, renderer),
            renderer,
        }
    }

    /// Mirrors `Transform`.
    pub(super) fn run(&mut self, generator: &Generator) -> Result<Vec<Parameters>, Skipped> {
        let selector = Selector::read(&generator.selector, &generator.selector_path)?;
        let mut sets = match generator.kind {
            Kind::List => self.list(generator)?,
            Kind::Clusters => clusters::run(generator, self.repository.clusters(), self.renderer)?,
            Kind::Git => self.git.run(generator)?,
            Kind::Matrix => self.matrix(generator)?,
            Kind::Merge => self.merge(generator)?,
            Kind::Needs(what) => {
                let remedy = "to plan its Applications, write their parameters in a list generator";
                return Err(generator.error(&format!("needs {what}"), remedy));
            }
        };
        if sets.len() > MAX_APPLICATIONS {
            return Err(Skipped::too_many(&generator.path));
        }
        self.charge_for(&sets, generator)?;
        sets.retain(|set| selector.matches(set));
        Ok(sets)
    }

    fn charge_for(&self, sets: &[Parameters], generator: &Generator) -> Result<(), Skipped> {
        let entries: usize = sets.iter().map(|set| set.len() + 1).sum();
        let charged = self.renderer.budget().spend(entries * STEP);
        charged.map_err(|why| Failure::Limit(why).at(generator.path.clone()))
    }

    fn list(&self, generator: &Generator) -> Result<Vec<Parameters>, Skipped> {
        let mut sets = Vec::new();
        for (path, element) in items_at(&generator.spec, "elements", &generator.path)? {
            if !element.is_map() {
                return Err(Skipped::wrong_type(path, element, "a map"));
            }
            sets.push(if self.renderer.is_go() {
                to_data_map(element)
            } else {
                flat_element(element, &path)?
            });
        }
        let text = string_at(&generator.spec, "elementsYaml", &generator.path)?;
        let bad_yaml = |what: String| {
            let path = generator.path.clone().key("elementsYaml");
            Skipped::new(
                path,
                format!("its elementsYaml {what}"),
                "make it give a list of maps",
            )
        };
        let more = read_yaml(text).map_err(|why| bad_yaml(format!("is not YAML: {why}")))?;
        if !matches!(more, Value::Null | Value::List(_)) {
            return Err(bad_yaml(format!("is {}", more.describe())));
        }
        for element in more.items() {
            if element.exists() && !element.is_map() {
                return Err(bad_yaml(format!(
                    "has {} for an element",
                    element.describe()
                )));
            }
            // Unlike `elements`, these are neither checked nor flattened in the default syntax.
            sets.push(to_data_map(element));
        }
        Ok(sets)
    }

    fn matrix(&mut self, generator: &Generator) -> Result<Vec<Parameters>, Skipped> {
        let Ok([first, second]) = <[Generator; 2]>::try_from(generator.children()?) else {
            return Err(generator.error(
                "does not have exactly two generators",
                "give it two; for three, nest a matrix",
            ));
        };
        let mut sets = Vec::new();
        for outer in self.run(&first)? {
            let filled = self.interpolate(&second, &outer)?;
            for inner in self.run(&filled)? {
                let combined = self.combine(&outer, inner).map_err(|key| {
                    let what = format!("gets two different values for {}", quote(&key));
                    generator.error(
                        &what,
                        "rename one, or set `pathParamPrefix` on a git generator",
                    )
                })?;
                self.charge_for(std::slice::from_ref(&combined), generator)?;
                sets.push(combined);
            }
            if sets.len() > MAX_APPLICATIONS {
                return Err(Skipped::too_many(&generator.path));
            }
        }
        Ok(sets)
    }

    /// Mirrors `InterpolateGenerator`. The generator's own selector is not filled in.
    fn interpolate(
        &self,
        generator: &Generator,
        parameters: &Parameters,
    ) -> Result<Generator, Skipped> {
        let mut filled = generator.clone();
        if !parameters.is_empty() && !matches!(generator.kind, Kind::Needs(_)) {
            let data = Data::from(parameters.clone());
            filled.spec =
                self.renderer
                    .value(&generator.spec, &data, Part::Generator, &generator.path)?;
        }
        Ok(filled)
    }

    /// The error is a key on which the two disagree.
    fn combine(&self, first: &Parameters, mut second: Parameters) -> Result<Parameters, String> {
        if self.renderer.is_go() {
            overwrite(&mut second, first);
            return Ok(second);
        }
        let mut combined = Parameters::new();
        for (key, value) in first.iter().chain(&second) {
            let text = match value {
                Data::String(_) => value.clone(),
                other => show(other).into(),
            };
            if combined
                .insert(key.clone(), text.clone())
                .is_some_and(|old| old != text)
            {
                return Err(key.to_string());
            }
        }
        Ok(combined)
    }

    /// The sets keep the order of the first generator. Argo CD's order is random.
    fn merge(&mut self, generator: &Generator) -> Result<Vec<Parameters>, Skipped> {
        let children = generator.children()?;
        let Some((base, overrides @ [_, ..])) = children.split_first() else {
            return Err(generator.error(
                "has fewer than two generators",
                "add a generator, or remove the merge",
            ));
        };
        let keys = list_at(&generator.spec, "mergeKeys", &generator.path)?;
        if keys.is_empty() {
            return Err(generator.error(
                "has no `mergeKeys`",
                "list the parameters by which sets are paired",
            ));
        }
        let mut sets = self.run(base)?;
        let positions = by_merge_keys(&sets, keys, base)?;
        for child in overrides {
            let overriding = self.run(child)?;
            for (identity, overriding_position) in by_merge_keys(&overriding, keys, child)? {
                let Some(&position) = positions.get(&identity) else {
                    continue;
                };
                if self.renderer.is_go() {
                    overwrite(&mut sets[position], &overriding[overriding_position]);
                } else {
                    sets[position].extend(overriding[overriding_position].clone());
                }
            }
        }
        Ok(sets)
    }
}

/// The position of each set, by its values for the keys. A key is looked up whole, even if it has dots.
fn by_merge_keys(
    sets: &[Parameters],
    keys: &[Value],
    source: &Generator,
) -> Result<BTreeMap<String, usize>, Skipped> {
    let mut positions = BTreeMap::new();
    for (position, set) in sets.iter().enumerate() {
        let values = keys.iter().map(|key| set.get(key.str()).map(to_value));
        let identity = values.collect::<Value>().to_string();
        if positions.insert(identity.clone(), position).is_some() {
            let what = format!("gives the merge keys the values {} twice", quote(&identity));
            return Err(source.error(&what, "choose `mergeKeys` that tell all its sets apart"));
        }
    }
    Ok(positions)
}

/// In the default syntax an element holds only strings, and a map of them under `values`.
fn flat_element(element: &Value, path: &FieldPath) -> Result<Parameters, Skipped> {
    let not_a_string = |path: FieldPath, found: &Value| Skipped {
        remedy: "quote it, or set `goTemplate: true`".to_owned(),
        ..Skipped::wrong_type(path, found, "a string")
    };
    let mut set = Parameters::new();
    for (key, value) in element.map().iter() {
        if key != "values" {
            let text = value
                .as_str()
                .ok_or_else(|| not_a_string(path.clone().key(key), value))?;
            set.insert(key.as_str().into(), text.into());
            continue;
        }
        if !value.is_map() {
            return Err(Skipped::wrong_type(path.clone().key(key), value, "a map"));
        }
        for (name, value) in value.map().iter() {
            let text = value
                .as_str()
                .ok_or_else(|| not_a_string(path.clone().key(key).key(name), value))?;
            set.insert(format!("values.{name}").into(), text.into());
        }
    }
    Ok(set)
}
