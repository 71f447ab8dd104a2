//! Runs generators. The list, matrix and merge generators are here, and the others have their own files.

use std::collections::BTreeMap;

use super::generator::{Generator, Kind};
use super::git::Git;
use super::node::Node;
use super::parameters::{Data, Parameters, show};
use super::render::{Part, Renderer};
use super::selector::Selector;
use super::{Repository, Skipped, clusters};
use crate::diagnostic::quote;
use crate::go::template::Failure;
use crate::go::template::budget::STEP;
use crate::go::template::data::{overwrite, read_yaml, to_data_map, to_value};
use crate::value::Value;

/// Runs the generators of one ApplicationSet.
pub(super) struct Generators<'a> {
    repository: &'a dyn Repository,
    git: Git<'a>,
    pub renderer: &'a Renderer,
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
        let selector = Selector::read(&generator.selector)?;
        let mut sets = match generator.kind {
            Kind::List => self.list(generator)?,
            Kind::Clusters => clusters::run(generator, self.repository.clusters(), self.renderer)?,
            Kind::Git => self.git.run(generator)?,
            Kind::Matrix => self.matrix(generator)?,
            Kind::Merge => self.merge(generator)?,
            Kind::NeedsAccessTo(what) => {
                let remedy = "to plan its Applications, write their parameters in a list generator";
                return Err(generator.error(&format!("needs {what}"), remedy));
            }
        };
        generator.check_count(sets.len())?;
        self.charge_for(&sets, generator)?;
        sets.retain(|set| selector.matches(set));
        Ok(sets)
    }

    fn charge_for(&self, sets: &[Parameters], generator: &Generator) -> Result<(), Skipped> {
        let entries: usize = sets.iter().map(|set| set.len() + 1).sum();
        let charged = self.renderer.budget.spend(entries * STEP);
        charged.map_err(|why| Failure::Limit(why).at(generator.spec.path.clone()))
    }

    fn list(&self, generator: &Generator) -> Result<Vec<Parameters>, Skipped> {
        let mut sets = Vec::new();
        for element in generator.spec.items("elements")? {
            sets.push(match (element.value.is_map(), self.renderer.is_go) {
                (false, _) => return Err(element.wrong_type("a map")),
                (true, true) => to_data_map(&element.value),
                (true, false) => flat_element(&element)?,
            });
        }
        let bad_yaml = |what: String| {
            let (field, remedy) = (
                generator.spec.at("elementsYaml"),
                "make it give a list of maps",
            );
            field.error(format!("its elementsYaml {what}"), remedy)
        };
        let text = generator.spec.string("elementsYaml")?;
        let more = read_yaml(text).map_err(|why| bad_yaml(format!("is not YAML: {why}")))?;
        if !matches!(more, Value::Null | Value::List(_)) {
            return Err(bad_yaml(format!("is {}", more.describe())));
        }
        if let Some(bad) = more.items().iter().find(|it| it.exists() && !it.is_map()) {
            return Err(bad_yaml(format!("has {} for an element", bad.describe())));
        }
        // Unlike `elements`, these are neither checked nor flattened in the default syntax.
        sets.extend(more.items().iter().map(to_data_map));
        Ok(sets)
    }

    fn matrix(&mut self, generator: &Generator) -> Result<Vec<Parameters>, Skipped> {
        let Ok([first, second]) = <[Generator; 2]>::try_from(generator.children()?) else {
            let remedy = "give it two; for three, nest a matrix";
            return Err(generator.error("does not have exactly two generators", remedy));
        };
        let mut sets = Vec::new();
        for outer in self.run(&first)? {
            // Mirrors `InterpolateGenerator`. The generator's own selector is not filled in.
            let mut filled = second.clone();
            if !outer.is_empty() && !matches!(second.kind, Kind::NeedsAccessTo(_)) {
                let data = Data::from(outer.clone());
                filled.spec.value = self.renderer.value(&second.spec, &data, Part::Generator)?;
            }
            for inner in self.run(&filled)? {
                let combined = self.combine(&outer, inner).map_err(|key| {
                    let what = format!("gets two different values for {}", quote(&key));
                    let remedy = "rename one, or set `pathParamPrefix` on a git generator";
                    generator.error(&what, remedy)
                })?;
                self.charge_for(std::slice::from_ref(&combined), generator)?;
                sets.push(combined);
            }
            generator.check_count(sets.len())?;
        }
        Ok(sets)
    }

    /// The error is a key on which the two disagree.
    fn combine(&self, first: &Parameters, mut second: Parameters) -> Result<Parameters, String> {
        if self.renderer.is_go {
            overwrite(&mut second, first);
            return Ok(second);
        }
        let mut combined = Parameters::new();
        for (key, value) in first.iter().chain(&second) {
            let text = match value {
                Data::String(_) => value.clone(),
                other => show(other).into(),
            };
            let old = combined.insert(key.clone(), text.clone());
            if old.is_some_and(|old| old != text) {
                return Err(key.to_string());
            }
        }
        Ok(combined)
    }

    /// The sets keep the order of the first generator. Argo CD's order is random.
    fn merge(&mut self, generator: &Generator) -> Result<Vec<Parameters>, Skipped> {
        let children = generator.children()?;
        let Some((base, overrides @ [_, ..])) = children.split_first() else {
            let remedy = "add a generator, or remove the merge";
            return Err(generator.error("has fewer than two generators", remedy));
        };
        let keys = &generator.spec.items("mergeKeys")?;
        if keys.is_empty() {
            let remedy = "list the parameters by which sets are paired";
            return Err(generator.error("has no `mergeKeys`", remedy));
        }
        let mut sets = self.run(base)?;
        let positions = by_merge_keys(&sets, keys, base)?;
        for child in overrides {
            let overriding = self.run(child)?;
            for (identity, overriding_position) in by_merge_keys(&overriding, keys, child)? {
                let winner = &overriding[overriding_position];
                match positions.get(&identity) {
                    Some(&it) if self.renderer.is_go => overwrite(&mut sets[it], winner),
                    Some(&it) => sets[it].extend(winner.clone()),
                    None => {}
                }
            }
        }
        Ok(sets)
    }
}

/// The position of each set, by its values for the keys. A key is looked up whole, even if it has dots.
fn by_merge_keys(
    sets: &[Parameters],
    keys: &[Node],
    source: &Generator,
) -> Result<BTreeMap<String, usize>, Skipped> {
    let mut positions = BTreeMap::new();
    for (position, set) in sets.iter().enumerate() {
        let values = keys.iter().map(|it| set.get(it.value.str()).map(to_value));
        let identity = values.collect::<Value>().to_string();
        if positions.insert(identity.clone(), position).is_some() {
            let what = format!("gives the merge keys the values {} twice", quote(&identity));
            return Err(source.error(&what, "choose `mergeKeys` that tell all its sets apart"));
        }
    }
    Ok(positions)
}

/// In the default syntax an element holds only strings, and a map of them under `values`.
fn flat_element(element: &Node) -> Result<Parameters, Skipped> {
    let mut set = Parameters::new();
    let mut add = |name: &str, field: Node| {
        let remedy = "quote it, or set `goTemplate: true`".to_owned();
        let text = field.as_str().map_err(|it| Skipped { remedy, ..it })?;
        set.insert(name.into(), text.into());
        Ok(())
    };
    for (key, value) in element.value.map().iter() {
        if key != "values" {
            add(key, element.at(key))?;
        } else if !value.is_map() {
            return Err(element.at(key).wrong_type("a map"));
        }
        for name in value.map().keys() {
            add(&format!("values.{name}"), element.at(key).at(name))?;
        }
    }
    Ok(set)
}
