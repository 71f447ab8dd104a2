//! `config-features`.

use super::history::{POD_DRY_RUN, releases_reading};
use super::reader::Reader;
use super::release::Releases;
use crate::diagnostic::{one_of, quote};

macro_rules! features {
    ($($variant:ident = $key:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature {
            $($variant,)*
        }

        impl Feature {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn key(self) -> &'static str {
                match self {
                    $(Self::$variant => $key,)*
                }
            }
        }
    };
}

features! {
    AddCapabilities = "kubernetes.containerspec-addcapabilities",
    Affinity = "kubernetes.podspec-affinity",
    DnsConfig = "kubernetes.podspec-dnsconfig",
    DnsPolicy = "kubernetes.podspec-dnspolicy",
    FieldRef = "kubernetes.podspec-fieldref",
    HostAliases = "kubernetes.podspec-hostaliases",
    HostIpc = "kubernetes.podspec-hostipc",
    HostNetwork = "kubernetes.podspec-hostnetwork",
    HostPid = "kubernetes.podspec-hostpid",
    InitContainers = "kubernetes.podspec-init-containers",
    NodeSelector = "kubernetes.podspec-nodeselector",
    PersistentVolumeClaim = "kubernetes.podspec-persistent-volume-claim",
    PersistentVolumeWrite = "kubernetes.podspec-persistent-volume-write",
    PriorityClassName = "kubernetes.podspec-priorityclassname",
    RuntimeClassName = "kubernetes.podspec-runtimeclassname",
    SchedulerName = "kubernetes.podspec-schedulername",
    SecurityContext = "kubernetes.podspec-securitycontext",
    ShareProcessNamespace = "kubernetes.podspec-shareprocessnamespace",
    Tolerations = "kubernetes.podspec-tolerations",
    TopologySpreadConstraints = "kubernetes.podspec-topologyspreadconstraints",
    CsiVolumes = "kubernetes.podspec-volumes-csi",
    EmptyDirVolumes = "kubernetes.podspec-volumes-emptydir",
    EphemeralVolumes = "kubernetes.podspec-volumes-ephemeral",
    HostPathVolumes = "kubernetes.podspec-volumes-hostpath",
    ImageVolumes = "kubernetes.podspec-volumes-image",
    MountPropagation = "kubernetes.podspec-volumes-mount-propagation",
    MultiContainer = "multi-container",
    MultiContainerProbing = "multi-container-probing",
    AutodetectHttp2 = "autodetect-http2",
    DirectRouteTraffic = "domainmapping-direct-route-traffic",
    MountPodInfo = "queueproxy.mount-podinfo",
    QueueResourceDefaults = "queueproxy.resource-defaults",
    TagHeaderRouting = "tag-header-based-routing",
}

impl Feature {
    /// The releases that have the flag, and the fields behind it.
    pub fn releases(self) -> Releases {
        releases_reading("config-features", self.key())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flag {
    Disabled,
    /// Turns some features on, while others need `Enabled`.
    Allowed,
    Enabled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecureDefaults {
    Disabled,
    AllowRootBounded,
    Enabled,
}

const FLAG_WORDS: [(&str, Flag); 3] = [
    ("enabled", Flag::Enabled),
    ("allowed", Flag::Allowed),
    ("disabled", Flag::Disabled),
];

const SECURE_DEFAULTS_WORDS: [(&str, SecureDefaults); 3] = [
    ("enabled", SecureDefaults::Enabled),
    ("AllowRootBounded", SecureDefaults::AllowRootBounded),
    ("disabled", SecureDefaults::Disabled),
];

/// In earlier releases, `secure-pod-defaults` was an ordinary flag, and had an effect only if it was `enabled`.
const HAS_ALLOW_ROOT_BOUNDED: Releases = Releases::since("1.20");

/// Pairs of a flag and the flag without which it has no effect.
const PREREQUISITES: [(Feature, Feature); 2] = [
    (
        Feature::PersistentVolumeWrite,
        Feature::PersistentVolumeClaim,
    ),
    (Feature::MultiContainerProbing, Feature::MultiContainer),
];

pub struct Features {
    /// In the order of `Feature::ALL`.
    flags: Vec<Flag>,
    pub secure_pod_defaults: SecureDefaults,
    /// `Allowed` leaves it to an annotation.
    pub pod_dry_run: Flag,
    /// The cluster's settings are unknown, so a field that needs a feature flag is planned as allowed, with a warning.
    pub assume_open: bool,
}

impl Features {
    pub(super) fn read(reader: &mut Reader) -> Self {
        let mut flags = Vec::new();
        for &feature in Feature::ALL {
            let default = match feature {
                Feature::MultiContainer | Feature::EmptyDirVolumes => Flag::Enabled,
                _ => Flag::Disabled,
            };
            flags.push(word(reader, feature.key(), FLAG_WORDS).unwrap_or(default));
        }
        let pod_dry_run = if reader.release.is_in(POD_DRY_RUN) {
            word(reader, "kubernetes.podspec-dryrun", FLAG_WORDS).unwrap_or(Flag::Allowed)
        } else {
            Flag::Disabled
        };
        let features = Self {
            flags,
            secure_pod_defaults: secure_pod_defaults(reader).unwrap_or(SecureDefaults::Disabled),
            pod_dry_run,
            assume_open: false,
        };
        for (feature, needed) in PREREQUISITES {
            if features.is_enabled(feature) && features.flag(needed) == Flag::Disabled {
                let problem = format!("does nothing without `{}`", needed.key());
                reader.warn_unintended(feature.key(), &problem, "enable that flag too");
            }
        }
        features
    }

    pub(crate) fn flag(&self, feature: Feature) -> Flag {
        self.flags[feature as usize]
    }

    pub(crate) fn is_enabled(&self, feature: Feature) -> bool {
        self.flag(feature) == Flag::Enabled
    }
}

fn secure_pod_defaults(reader: &mut Reader) -> Option<SecureDefaults> {
    const KEY: &str = "secure-pod-defaults";
    if reader.release.is_in(HAS_ALLOW_ROOT_BOUNDED) {
        return word(reader, KEY, SECURE_DEFAULTS_WORDS);
    }
    match word(reader, KEY, FLAG_WORDS)? {
        Flag::Enabled => Some(SecureDefaults::Enabled),
        Flag::Allowed | Flag::Disabled => Some(SecureDefaults::Disabled),
    }
}

/// Knative accepts an unknown value, such as "true", and uses the default instead.
fn word<T: Copy>(reader: &mut Reader, key: &'static str, words: [(&str, T); 3]) -> Option<T> {
    let (_, text) = reader.find(&[key])?;
    for (word, meaning) in words {
        if word.eq_ignore_ascii_case(text) {
            return Some(meaning);
        }
    }
    let help = format!("use {}", one_of(&words.map(|(word, _)| word)));
    reader.ignored(key, &format!("is {}", quote(text)), &help);
    None
}
