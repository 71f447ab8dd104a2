//! What a dump shows of Knative's settings, as far as readiness depends on them.

use crate::kube::go::parse_bool;
use crate::kube::{Key, Kind};
use crate::settings::SYSTEM_NAMESPACE;
use crate::status::dump::Dump;
use crate::value::Value;

const CONFIG_DEPLOYMENT: &str = "config-deployment";
const POD_IS_ALWAYS_SCHEDULABLE: &str = "pod-is-always-schedulable";

pub(super) struct KnownSettings {
    /// A Pod with no node is only waiting for the cluster to grow.
    pub pod_is_always_schedulable: bool,
}

impl KnownSettings {
    pub fn of(dump: &Dump) -> Self {
        let flag = deployment_settings(dump)
            .into_iter()
            .find_map(|data| parse_bool(data[POD_IS_ALWAYS_SCHEDULABLE].str()));
        Self {
            pod_is_always_schedulable: flag.unwrap_or(false),
        }
    }
}

/// The operator's come first, since it writes them over the ConfigMap's.
fn deployment_settings(dump: &Dump) -> Vec<&Value> {
    let objects = dump.cluster.objects();
    let mut operators: Vec<_> = objects
        .filter(|object| object.key.kind == Kind::KnativeServing)
        .collect();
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
