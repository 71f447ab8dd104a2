//! The plugins that a kustomization lists under `generators`, `transformers` or `validators`.

use std::path::Path;

use crate::value::Value;
use crate::yaml;

/// Ordered by how much each needs from a build: the later ones run programs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Plugin {
    /// `knplan fn`, which need not run, since knplan plans the output in any case.
    Knplan,
    /// The same with `role: validator`, which prints nothing.
    KnplanValidator,
    Builtin,
    External,
    /// An exec function: a local program, as opposed to a container.
    Exec,
}

impl Plugin {
    pub(super) fn of(config: &Value) -> Self {
        let function = config["metadata"]["annotations"]["config.kubernetes.io/function"].str();
        let function = yaml::read_value(function).unwrap_or_default();
        let program = Path::new(function["exec"]["path"].str()).file_stem();
        if program.is_some_and(|it| it == "knplan") {
            let roles = ["spec", "data"].map(|it| config[it]["role"].str());
            if roles.contains(&"validator") {
                Self::KnplanValidator
            } else {
                Self::Knplan
            }
        } else if program.is_some() {
            Self::Exec
        } else if config["apiVersion"].str() == "builtin" {
            Self::Builtin
        } else {
            Self::External
        }
    }
}
