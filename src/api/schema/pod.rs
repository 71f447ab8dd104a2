//! A Revision's spec: most of a pod's, and four fields of Knative's own.

use super::common::{LABEL_SELECTOR, NEVER, REQUIREMENTS, SECCOMP_PROFILE};
use super::container::CONTAINER;
use super::volume::VOLUME;
use super::{STRING_MAP, STRINGS};
use crate::kube::schema::Shape::{self, Bool, Int32, Int64, List, Open, Str, Struct};
use crate::kube::schema::{always, defaulted, field, optional, unsupported};

pub(super) const REVISION: Shape = Struct(&[
    field("containers", List(&CONTAINER)),
    optional("containerConcurrency", Int64),
    optional("timeoutSeconds", Int64),
    optional("responseStartTimeoutSeconds", Int64),
    optional("idleTimeoutSeconds", Int64),
    optional("enableServiceLinks", Bool),
    field("volumes", List(&VOLUME)),
    field("serviceAccountName", Str),
    optional("automountServiceAccountToken", Bool),
    field("imagePullSecrets", List(&Struct(&[defaulted("name", "")]))),
    field("initContainers", List(&Open(&CONTAINER))),
    optional("affinity", Open(&AFFINITY)),
    field("tolerations", List(&Open(&TOLERATION))),
    field("topologySpreadConstraints", List(&Open(&SPREAD_CONSTRAINT))),
    field("nodeSelector", STRING_MAP),
    optional("securityContext", Open(&SECURITY_CONTEXT)),
    field("dnsPolicy", Str),
    optional("dnsConfig", Open(&DNS_CONFIG)),
    field(
        "hostAliases",
        List(&Open(&Struct(&[
            always("ip", Str),
            field("hostnames", STRINGS),
        ]))),
    ),
    field("hostIPC", Bool),
    field("hostPID", Bool),
    field("hostNetwork", Bool),
    optional("shareProcessNamespace", Bool),
    field("priorityClassName", Str),
    optional("runtimeClassName", Str),
    field("schedulerName", Str),
    unsupported("serviceAccount", "write `serviceAccountName`"),
    unsupported(
        "terminationGracePeriodSeconds",
        "set `timeoutSeconds`, which Knative also uses as the grace period",
    ),
    unsupported(
        "restartPolicy",
        "remove it; a Revision's containers always restart",
    ),
    unsupported(
        "nodeName",
        "use `nodeSelector` with the label `kubernetes.io/hostname`",
    ),
    unsupported("resources", "set `resources` on each container"),
    unsupported("priority", "use `priorityClassName`"),
    unsupported("activeDeadlineSeconds", NEVER),
    unsupported("ephemeralContainers", NEVER),
    unsupported("hostname", NEVER),
    unsupported("hostUsers", NEVER),
    unsupported("os", NEVER),
    unsupported("overhead", NEVER),
    unsupported("preemptionPolicy", NEVER),
    unsupported("readinessGates", NEVER),
    unsupported("resourceClaims", NEVER),
    unsupported("schedulingGates", NEVER),
    unsupported("setHostnameAsFQDN", NEVER),
    unsupported("subdomain", NEVER),
]);

const SECURITY_CONTEXT: Shape = Struct(&[
    optional("runAsUser", Int64),
    optional("runAsGroup", Int64),
    optional("runAsNonRoot", Bool),
    optional("fsGroup", Int64),
    field("supplementalGroups", List(&Int64)),
    optional("seccompProfile", SECCOMP_PROFILE),
    unsupported("appArmorProfile", NEVER),
    unsupported("fsGroupChangePolicy", NEVER),
    unsupported("seLinuxChangePolicy", NEVER),
    unsupported("seLinuxOptions", NEVER),
    unsupported("supplementalGroupsPolicy", NEVER),
    unsupported("sysctls", NEVER),
    unsupported("windowsOptions", NEVER),
]);

const DNS_CONFIG: Shape = Struct(&[
    field("nameservers", STRINGS),
    field("searches", STRINGS),
    field(
        "options",
        List(&Struct(&[field("name", Str), optional("value", Str)])),
    ),
]);

const TOLERATION: Shape = Struct(&[
    field("key", Str),
    field("operator", Str),
    field("value", Str),
    field("effect", Str),
    optional("tolerationSeconds", Int64),
]);

const SPREAD_CONSTRAINT: Shape = Struct(&[
    always("maxSkew", Int32),
    always("topologyKey", Str),
    always("whenUnsatisfiable", Str),
    optional("labelSelector", LABEL_SELECTOR),
    optional("minDomains", Int32),
    optional("nodeAffinityPolicy", Str),
    optional("nodeTaintsPolicy", Str),
    field("matchLabelKeys", STRINGS),
]);

const AFFINITY: Shape = Struct(&[
    optional("nodeAffinity", NODE_AFFINITY),
    optional("podAffinity", POD_AFFINITY),
    optional("podAntiAffinity", POD_AFFINITY),
]);

const NODE_TERM: Shape = Struct(&[
    field("matchExpressions", REQUIREMENTS),
    field("matchFields", REQUIREMENTS),
]);

const NODE_AFFINITY: Shape = Struct(&[
    optional(
        "requiredDuringSchedulingIgnoredDuringExecution",
        Struct(&[always("nodeSelectorTerms", List(&NODE_TERM))]),
    ),
    field(
        "preferredDuringSchedulingIgnoredDuringExecution",
        List(&Struct(&[
            always("weight", Int32),
            always("preference", NODE_TERM),
        ])),
    ),
]);

const POD_TERM: Shape = Struct(&[
    optional("labelSelector", LABEL_SELECTOR),
    field("namespaces", STRINGS),
    always("topologyKey", Str),
    optional("namespaceSelector", LABEL_SELECTOR),
    field("matchLabelKeys", STRINGS),
    field("mismatchLabelKeys", STRINGS),
]);

const POD_AFFINITY: Shape = Struct(&[
    field(
        "requiredDuringSchedulingIgnoredDuringExecution",
        List(&POD_TERM),
    ),
    field(
        "preferredDuringSchedulingIgnoredDuringExecution",
        List(&Struct(&[
            always("weight", Int32),
            always("podAffinityTerm", POD_TERM),
        ])),
    ),
]);
