//! Checks a pod against a Pod Security standard.
//!
//! Knative refuses some fields whatever its feature flags say, so their checks are left out: privileged containers,
//! `procMount`, `seLinuxOptions`, `windowsOptions`, `appArmorProfile`, `sysctls`, `hostPort`, `lifecycle`, and the types
//! of volume that only `restricted` forbids.

use k8s_openapi::api::core::v1::{Container, Probe, SeccompProfile, SecurityContext};

use super::pod::{Pod, spec_field};
use super::resources::ContainerResources;
use super::standard::{Level, Standard};
use super::violation::Violation;
use crate::diagnostic::{all_of, quote};
use crate::value::FieldPath;

/// The minor version of Kubernetes that added each check.
mod since {
    pub(super) const PRIVILEGE_ESCALATION: i64 = 8;
    /// Before, the profile was an annotation.
    pub(super) const SECCOMP_FIELD: i64 = 19;
    pub(super) const DROPPED_CAPABILITIES: i64 = 22;
    pub(super) const ROOT_USER: i64 = 23;
    pub(super) const PROBE_HOST: i64 = 34;
}

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
const RESTRICTED_CAPABILITIES: [&str; 1] = ["NET_BIND_SERVICE"];

const APP_ARMOR_PREFIX: &str = "container.apparmor.security.beta.kubernetes.io/";
const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
const CONTAINER_SECCOMP_PREFIX: &str = "container.seccomp.security.alpha.kubernetes.io/";

const SECURE_DEFAULTS: &str = "secure-pod-defaults";

// What `restricted` requires of each container's `securityContext`.
const NO_ESCALATION: &str = "allowPrivilegeEscalation: false";
const DROP_ALL: &str = "capabilities: {drop: [ALL]}";
const NON_ROOT: &str = "runAsNonRoot: true";
const SECCOMP: &str = "seccompProfile: {type: RuntimeDefault}";

/// One violation for each forbidden field, and one for all the required fields that are missing.
pub(super) fn violations(standard: &Standard, pod: &Pod) -> Vec<Violation> {
    let mut check = Check {
        standard,
        pod,
        violations: Vec::new(),
    };
    check.host_access();
    check.annotations();
    if let Some(context) = &pod.spec.security_context {
        let identity = Identity {
            run_as_non_root: context.run_as_non_root,
            run_as_user: context.run_as_user,
            seccomp_profile: context.seccomp_profile.as_ref(),
        };
        check.identity("the pod", &identity, &spec_field("securityContext"));
    }
    for (container, resources) in pod.containers() {
        check.probes(container, resources);
        if let Some(context) = &container.security_context {
            check.container_context(context, resources);
        }
    }
    check.required_fields();
    check.violations
}

/// The fields that the security contexts of a pod and of a container have in common.
struct Identity<'a> {
    run_as_non_root: Option<bool>,
    run_as_user: Option<i64>,
    seccomp_profile: Option<&'a SeccompProfile>,
}

struct Check<'a> {
    standard: &'a Standard,
    pod: &'a Pod,
    violations: Vec<Violation>,
}

impl Check<'_> {
    fn host_access(&mut self) {
        let spec = &self.pod.spec;
        for (field, value) in [
            ("hostNetwork", spec.host_network),
            ("hostPID", spec.host_pid),
            ("hostIPC", spec.host_ipc),
        ] {
            if value == Some(true) {
                let what = format!("the pod has `{field}: true`");
                self.forbid(&what, spec_field(field), "remove it");
            }
        }
        for (index, volume) in spec.volumes.iter().flatten().enumerate() {
            if volume.host_path.is_some() {
                let what = format!("the volume {} is a `hostPath`", quote(&volume.name));
                let path = spec_field("volumes").index(index).key("hostPath");
                self.forbid(&what, path, "use an `emptyDir` or a claim");
            }
        }
    }

    fn annotations(&mut self) {
        for (key, value) in self.pod.annotations.iter() {
            let profile = value.str();
            let is_allowed = if profile == "runtime/default" || profile.starts_with("localhost/") {
                true
            } else if key.starts_with(APP_ARMOR_PREFIX) {
                profile.is_empty()
            } else {
                profile == "docker/default" || !self.is_seccomp_annotation(key)
            };
            if !is_allowed {
                let what = format!("the annotation {} is {}", quote(key), quote(profile));
                let path = FieldPath::of(&["metadata", "annotations", key]);
                self.forbid(&what, path, "use `runtime/default`");
            }
        }
    }

    fn is_seccomp_annotation(&self, key: &str) -> bool {
        if self.standard.is_since(since::SECCOMP_FIELD) {
            return false;
        }
        match key.strip_prefix(CONTAINER_SECCOMP_PREFIX) {
            Some(name) => self
                .pod
                .container_resources
                .iter()
                .any(|resources| resources.name == name),
            None => key == POD_SECCOMP,
        }
    }

    fn probes(&mut self, container: &Container, resources: &ContainerResources) {
        if !self.standard.is_since(since::PROBE_HOST) {
            return;
        }
        for (field, probe) in [
            ("livenessProbe", &container.liveness_probe),
            ("readinessProbe", &container.readiness_probe),
            ("startupProbe", &container.startup_probe),
        ] {
            if let Some((handler, host)) = probe.as_ref().and_then(probed_host) {
                let title = resources.title();
                let what = format!("the `{field}` of {title} has the host {}", quote(host));
                let path = resources.path.clone().key(field).key(handler).key("host");
                self.forbid(
                    &what,
                    path,
                    "remove it; a `Host` header goes in `httpHeaders`",
                );
            }
        }
    }

    fn container_context(&mut self, context: &SecurityContext, resources: &ContainerResources) {
        let title = resources.title();
        let path = resources.path.clone().key("securityContext");
        let identity = Identity {
            run_as_non_root: context.run_as_non_root,
            run_as_user: context.run_as_user,
            seccomp_profile: context.seccomp_profile.as_ref(),
        };
        self.identity(&title, &identity, &path);

        if context.allow_privilege_escalation == Some(true)
            && self.restricts_since(since::PRIVILEGE_ESCALATION)
        {
            let what = format!("{title} has `allowPrivilegeEscalation: true`");
            let path = path.clone().key("allowPrivilegeEscalation");
            self.forbid(&what, path, "set it to `false`");
        }

        let allowed: &[&str] = if self.restricts_since(since::DROPPED_CAPABILITIES) {
            &RESTRICTED_CAPABILITIES
        } else {
            &BASELINE_CAPABILITIES
        };
        let added = context.capabilities.as_ref().and_then(|it| it.add.as_ref());
        let mut forbidden = Vec::new();
        for capability in added.into_iter().flatten() {
            if !allowed.contains(&capability.as_str()) {
                forbidden.push(quote(capability));
            }
        }
        if !forbidden.is_empty() {
            let what = format!("{title} adds {} to its capabilities", all_of(&forbidden));
            let remedy = format!("add only {}", allowed.join(", "));
            self.forbid(&what, path.key("capabilities").key("add"), &remedy);
        }
    }

    fn identity(&mut self, title: &str, identity: &Identity, context: &FieldPath) {
        if let Some(profile) = identity.seccomp_profile
            && !matches!(profile.type_.as_str(), "RuntimeDefault" | "Localhost")
            && self.standard.is_since(since::SECCOMP_FIELD)
        {
            let what = format!("{title} has the seccomp profile {}", quote(&profile.type_));
            let path = context.clone().key("seccompProfile").key("type");
            self.forbid(&what, path, "use `RuntimeDefault`");
        }
        if identity.run_as_non_root == Some(false) && self.restricts_since(0) {
            let what = format!("{title} has `runAsNonRoot: false`");
            let path = context.clone().key("runAsNonRoot");
            self.forbid(&what, path, "set it to `true`");
        }
        if identity.run_as_user == Some(0) && self.restricts_since(since::ROOT_USER) {
            let what = format!("{title} has `runAsUser: 0`");
            let path = context.clone().key("runAsUser");
            self.forbid(&what, path, "run as a user other than root");
        }
    }

    /// Containers that lack the same fields share one violation.
    fn required_fields(&mut self) {
        let mut groups: Vec<(MissingFields, Vec<&ContainerResources>)> = Vec::new();
        for (container, resources) in self.pod.containers() {
            let missing = self.missing_fields(container);
            if missing.fields.is_empty() {
                continue;
            }
            match groups.iter_mut().find(|(other, _)| *other == missing) {
                Some((_, container_resources)) => container_resources.push(resources),
                None => groups.push((missing, vec![resources])),
            }
        }
        for (missing, container_resources) in groups {
            self.violations
                .push(missing.violation(&container_resources, self.standard));
        }
    }

    /// A field with a forbidden value has its own violation, so it is not reported as missing too.
    fn missing_fields(&self, container: &Container) -> MissingFields {
        let own = container.security_context.clone().unwrap_or_default();
        let of_pod = self.pod.spec.security_context.clone().unwrap_or_default();
        let mut missing = MissingFields {
            fields: Vec::new(),
            is_fixed_by_secure_defaults: true,
        };
        if own.allow_privilege_escalation.is_none()
            && self.restricts_since(since::PRIVILEGE_ESCALATION)
        {
            missing.fields.push(NO_ESCALATION);
        }
        let dropped = own.capabilities.as_ref().and_then(|it| it.drop.as_ref());
        let drops_all = dropped.is_some_and(|names| names.iter().any(|name| name == "ALL"));
        if !drops_all && self.restricts_since(since::DROPPED_CAPABILITIES) {
            missing.fields.push(DROP_ALL);
            // The secure defaults leave alone a container that has any `capabilities`.
            missing.is_fixed_by_secure_defaults = own.capabilities.is_none();
        }
        if own.run_as_non_root.or(of_pod.run_as_non_root).is_none() && self.restricts_since(0) {
            missing.fields.push(NON_ROOT);
        }
        if own.seccomp_profile.or(of_pod.seccomp_profile).is_none()
            && self.restricts_since(since::SECCOMP_FIELD)
        {
            missing.fields.push(SECCOMP);
        }
        missing
    }

    fn restricts_since(&self, minor: i64) -> bool {
        self.standard.level == Level::Restricted && self.standard.is_since(minor)
    }

    fn forbid(&mut self, what: &str, path: FieldPath, remedy: &str) {
        self.violations.push(Violation {
            policy: self.standard.namespace.clone(),
            policy_field: self.standard.label.clone(),
            problem: format!("{what}, which {} forbids", self.standard),
            remedy: remedy.into(),
            path: Some(path),
            setting: None,
            exceeds_quota: false,
        });
    }
}

/// What a container's `securityContext` lacks.
#[derive(PartialEq)]
struct MissingFields {
    fields: Vec<&'static str>,
    is_fixed_by_secure_defaults: bool,
}

impl MissingFields {
    fn violation(&self, containers: &[&ContainerResources], standard: &Standard) -> Violation {
        let titles: Vec<String> = containers
            .iter()
            .map(|resources| resources.title())
            .collect();
        let fields: Vec<String> = self.fields.iter().map(|field| quote(field)).collect();
        let (verb, whose) = match containers {
            [_] => ("lacks", "the container's"),
            _ => ("lack", "each container's"),
        };
        let mut remedy = format!("add that to {whose} `securityContext`");
        if self.is_fixed_by_secure_defaults {
            remedy += &format!(
                ", or set `{SECURE_DEFAULTS}: enabled` in `config-features`, which adds it to every new Revision"
            );
        }
        Violation {
            policy: standard.namespace.clone(),
            policy_field: standard.label.clone(),
            problem: format!(
                "{} {verb} {}, which {standard} requires",
                all_of(&titles),
                all_of(&fields)
            ),
            remedy,
            path: Some(containers[0].path.clone().key("securityContext")),
            setting: self
                .is_fixed_by_secure_defaults
                .then(|| SECURE_DEFAULTS.into()),
            exceeds_quota: false,
        }
    }
}

/// The handler of a probe that names a host, and that host.
fn probed_host(probe: &Probe) -> Option<(&'static str, &str)> {
    let (handler, host) = match (&probe.http_get, &probe.tcp_socket) {
        (Some(get), _) => ("httpGet", get.host.as_deref()?),
        (_, Some(socket)) => ("tcpSocket", socket.host.as_deref()?),
        _ => return None,
    };
    (!host.is_empty()).then_some((handler, host))
}
