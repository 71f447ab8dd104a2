//! What a dump shows of Knative's settings, as far as readiness depends on them.

use crate::go::strconv::parse_bool;
use crate::kube::{Key, Kind, Object};
use crate::settings::history::ALWAYS_SCHEDULABLE;
use crate::settings::{Release, SYSTEM_NAMESPACE, release_of_deployment, version_field};
use crate::status::dump::Dump;
use crate::value::Value;

const CONFIG_DEPLOYMENT: &str = "config-deployment";
const POD_IS_ALWAYS_SCHEDULABLE: &str = "pod-is-always-schedulable";

pub(super) struct KnownSettings {
    pub release: &'static Release,
    /// If set, an unscheduled Pod is not a failure, since the cluster is expected to add nodes.
    pub pod_is_always_schedulable: bool,
}

impl KnownSettings {
    pub(crate) fn of(dump: &Dump, release: Option<&'static Release>) -> Self {
        let flag = deployment_settings(dump)
            .into_iter()
            .find_map(|data| parse_bool(data[POD_IS_ALWAYS_SCHEDULABLE].str()));
        let release = release.or_else(|| release_in(dump));
        let release = release.unwrap_or_else(Release::assumed);
        Self {
            release,
            pod_is_always_schedulable: flag == Some(true) && release.is_in(ALWAYS_SCHEDULABLE),
        }
    }
}

/// The release from a version field in the dump, or else the one inferred from its newest Deployment.
fn release_in(dump: &Dump) -> Option<&'static Release> {
    let mut objects: Vec<&Object> = dump.cluster.objects().collect();
    objects.retain(|object| match object.key.kind {
        Kind::ConfigMap => object.namespace() == SYSTEM_NAMESPACE,
        kind => matches!(kind, Kind::KnativeServing | Kind::Deployment),
    });
    objects.sort_by_key(|object| (object["metadata"]["creationTimestamp"].str(), &object.key));
    let mut named = Vec::new();
    for object in &objects {
        if let Some((evidence, field)) = version_field(object.key.kind, object.namespace(), object)
            && let Ok(release) = Release::find(field.follow(object).str())
        {
            named.push((evidence, release));
        }
    }
    if let Some((_, release)) = named.into_iter().max_by_key(|(evidence, _)| *evidence) {
        return Some(release);
    }
    let mut newest_first = objects.into_iter().rev();
    newest_first.find_map(|object| release_of_deployment(object))
}

/// The sources of `config-deployment`. A KnativeServing comes first, since the operator overwrites the ConfigMap.
fn deployment_settings(dump: &Dump) -> Vec<&Value> {
    let mut operators: Vec<_> = dump.cluster.of_kind(Kind::KnativeServing).collect();
    operators.sort_by_key(|operator| &operator.key);
    let mut sections = Vec::new();
    for operator in operators {
        let config = &operator.spec()["config"];
        sections.extend([&config["deployment"], &config[CONFIG_DEPLOYMENT]]);
    }
    let key = Key::new(Kind::ConfigMap, &SYSTEM_NAMESPACE.into(), CONFIG_DEPLOYMENT);
    if let Some(config_map) = dump.cluster.get(&key) {
        sections.push(&config_map["data"]);
    }
    sections
}
