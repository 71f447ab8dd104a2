//! The fields of Fission's Function that a verdict reads, and the labels of its Deployment.

use k8s_openapi::api::core::v1::{EnvFromSource, EnvVar};
use serde::Deserialize;

use crate::api::{NoFields, Resource, Spec};
use crate::value::Text;

pub(super) mod labels {
    pub(crate) const EXECUTOR_TYPE: &str = "executorType";
    pub(crate) const FUNCTION_NAME: &str = "functionName";
    pub(crate) const FUNCTION_NAMESPACE: &str = "functionNamespace";
    pub(crate) const FUNCTION_UID: &str = "functionUid";
    pub(crate) const FUNCTION_VERSION: &str = "fission.io/function-version";
}

/// The executor that runs a Function in its Environment's pool, and the default.
pub(super) const POOL_EXECUTOR: &str = "poolmgr";
/// The executor that runs an image of the user's.
pub(super) const CONTAINER_EXECUTOR: &str = "container";

pub(super) type Function = Resource<FunctionSpec>;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct FunctionSpec {
    #[serde(rename = "InvokeStrategy")]
    invoke_strategy: InvokeStrategy,
    pub environment: Reference,
    pub secrets: Vec<Reference>,
    pub configmaps: Vec<Reference>,
    pub env: Vec<EnvVar>,
    pub env_from: Vec<EnvFromSource>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct InvokeStrategy {
    execution_strategy: ExecutionStrategy,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct ExecutionStrategy {
    pub executor_type: Text,
    pub min_scale: i64,
    /// In seconds.
    pub specialization_timeout: i64,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Reference {
    pub namespace: Text,
    pub name: Text,
}

impl FunctionSpec {
    pub(crate) fn strategy(&self) -> &ExecutionStrategy {
        &self.invoke_strategy.execution_strategy
    }
}

impl Spec for FunctionSpec {
    type Status = NoFields;
}
