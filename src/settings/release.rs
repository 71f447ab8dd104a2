//! The Knative releases that knplan knows. Nothing else in the code compares versions.

/// What a release does that another does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    pub name: &'static str,
    pub queue_proxy_image: &'static str,
    /// A Deployment is rewritten only when a hash of the desired one changes, so edits by hand last until then.
    pub hashes_deployments: bool,
    /// With `multi-container-probing`, a liveness probe keeps a port of its own.
    pub keeps_liveness_port: bool,
    /// An Ingress has an annotation with the hosts of each tag.
    pub lists_tag_hosts: bool,
    pub has_ephemeral_volumes: bool,
    /// The webhook checks startup probes, and a sidecar needs `multi-container-probing` to have one.
    pub validates_startup_probes: bool,
}

const V1_21: Release = Release {
    name: "1.21",
    queue_proxy_image: "gcr.io/knative-releases/knative.dev/serving/cmd/queue:v1.21.3",
    hashes_deployments: false,
    keeps_liveness_port: false,
    lists_tag_hosts: false,
    has_ephemeral_volumes: false,
    validates_startup_probes: false,
};

const V1_22: Release = Release {
    name: "1.22",
    queue_proxy_image: "gcr.io/knative-releases/knative.dev/serving/cmd/queue:v1.22.1",
    hashes_deployments: true,
    keeps_liveness_port: true,
    lists_tag_hosts: true,
    ..V1_21
};

const V1_23: Release = Release {
    name: "1.23",
    queue_proxy_image: "gcr.io/knative-releases/knative.dev/serving/cmd/queue:v1.23.0",
    has_ephemeral_volumes: true,
    validates_startup_probes: true,
    ..V1_22
};

impl Release {
    /// Oldest first.
    pub const ALL: &[Self] = &[V1_21, V1_22, V1_23];
    pub const NEWEST: &Self = &Self::ALL[Self::ALL.len() - 1];

    /// Takes `1.22`, `1.22.1`, `v1.22` or `knative-v1.22.1`. The error lists the known releases.
    pub fn find(version: &str) -> Result<&'static Self, String> {
        let number = version
            .trim_start_matches("knative-")
            .trim_start_matches('v');
        if let Some(release) = Self::ALL.iter().find(|release| release.includes(number)) {
            return Ok(release);
        }
        let known: Vec<&str> = Self::ALL.iter().map(|release| release.name).collect();
        Err(format!(
            "the Knative releases that knplan knows are {}",
            known.join(", ")
        ))
    }

    /// Whether a version is this release's name, with or without the number of a patch.
    fn includes(&self, version: &str) -> bool {
        match version.rsplit_once('.') {
            Some((minor, patch)) if minor == self.name => patch.parse::<u32>().is_ok(),
            _ => version == self.name,
        }
    }
}
