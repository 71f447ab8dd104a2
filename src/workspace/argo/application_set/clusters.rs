//! The clusters generator: a set of parameters for each cluster that is registered with Argo CD.

use std::collections::BTreeMap;

use super::Skipped;
use super::generator::Generator;
use super::parameters::{Data, Parameters};
use super::render::Renderer;
use super::selector::Selector;
use crate::go::template::sanitize_name;
use crate::workspace::argo::clusters::{REGISTER_CLUSTERS_REMEDY, SECRET_TYPE};
use crate::workspace::argo::objects::IN_CLUSTER;
use crate::workspace::options::Cluster;

const OWN_SERVER: &str = "https://kubernetes.default.svc";

/// Mirrors `ClusterGenerator.GenerateParams`. The sets keep the order of `clusters`, where Argo CD's is random.
pub(super) fn run(
    generator: &Generator,
    clusters: &[Cluster],
    renderer: &Renderer,
) -> Result<Vec<Parameters>, Skipped> {
    if clusters.is_empty() {
        return Err(generator.error("needs to know the clusters", REGISTER_CLUSTERS_REMEDY));
    }
    let selector = Selector::read(&generator.spec.at("selector"))?;
    let mut sets = Vec::new();
    for cluster in clusters {
        let mut labels = strings(&cluster.labels);
        labels.insert(SECRET_TYPE.into(), "cluster".into());
        if !selector.matches(&labels) {
            continue;
        }
        let mut metadata = Parameters::from([("labels".into(), labels.into())]);
        if !cluster.annotations.is_empty() {
            metadata.insert("annotations".into(), strings(&cluster.annotations).into());
        }
        let mut set = identity(&cluster.name, &cluster.server, &cluster.project);
        set.insert("metadata".into(), metadata.into());
        sets.push(renderer.shape(set));
    }
    // Argo CD's own cluster needs no Secret, and then has no labels to select it by.
    if selector.is_empty() && clusters.iter().all(|it| it.server != OWN_SERVER) {
        sets.push(identity(IN_CLUSTER, OWN_SERVER, ""));
    }
    for set in &mut sets {
        generator.add_values(set, renderer)?;
    }
    if generator.spec.value["flatList"].is_true() {
        let all = Data::List(sets.into_iter().map(Data::from).collect());
        return Ok(vec![Parameters::from([("clusters".into(), all)])]);
    }
    Ok(sets)
}

fn identity(name: &str, server: &str, project: &str) -> Parameters {
    Parameters::from([
        ("name".into(), name.into()),
        ("nameNormalized".into(), sanitize_name(name).into()),
        ("server".into(), server.into()),
        ("project".into(), project.into()),
    ])
}

fn strings(map: &BTreeMap<String, String>) -> Parameters {
    map.iter()
        .map(|(key, value)| (key.as_str().into(), value.as_str().into()))
        .collect()
}
