//! A pod's ServiceAccount: whether it exists, and whether it lets the pod use its Secrets.

use std::collections::{BTreeMap, BTreeSet};

use super::pod::{Pod, spec_field};
use super::violation::Violation;
use crate::diagnostic::{nearest, quote};
use crate::go::strconv::parse_bool;
use crate::kube::{Key, Kind, Object};
use crate::value::{FieldPath, Text, Value};

/// Kubernetes makes this one in every namespace.
const DEFAULT: &str = "default";
const ENFORCE_MOUNTABLE_SECRETS: &str = "kubernetes.io/enforce-mountable-secrets";

/// The ServiceAccounts of one namespace.
#[derive(Default)]
pub(super) struct ServiceAccounts {
    /// For each ServiceAccount, the Secrets that its pods are limited to, if it enforces mountable Secrets.
    by_name: BTreeMap<Text, Option<Mountable>>,
    /// Whether these are known to be all the ServiceAccounts of the namespace.
    is_complete: bool,
}

struct Mountable {
    secrets: BTreeSet<Text>,
    pull_secrets: BTreeSet<Text>,
}

impl ServiceAccounts {
    /// `is_dumped` says that the account comes from a dump.
    pub(crate) fn add(&mut self, account: &Object, is_dumped: bool) {
        // A full listing always includes `default`, and a selection by name or label does not.
        self.is_complete |= is_dumped && account.name() == DEFAULT;
        let names = |list: &Value| list.items().iter().map(|it| it["name"].text()).collect();
        let is_enforced = parse_bool(account.annotations()[ENFORCE_MOUNTABLE_SECRETS].str());
        let mountable = (is_enforced == Some(true)).then(|| Mountable {
            secrets: names(&account["secrets"]),
            pull_secrets: names(&account["imagePullSecrets"]),
        });
        self.by_name.insert(account.name().clone(), mountable);
    }

    /// Whether any pod could be refused.
    pub(crate) fn can_refuse_pods(&self) -> bool {
        self.is_complete || self.by_name.values().any(Option::is_some)
    }

    pub(crate) fn violations(&self, pod: &Pod, namespace: &Text) -> Vec<Violation> {
        let name = match pod.spec.service_account_name.as_deref() {
            None | Some("") => DEFAULT,
            Some(name) => name,
        };
        let key = Key::new(Kind::ServiceAccount, namespace, name);
        match self.by_name.get(name) {
            Some(Some(mountable)) => mountable.violations(pod, &key),
            None if self.is_complete => vec![self.missing(key)],
            _ => Vec::new(),
        }
    }

    fn missing(&self, key: Key) -> Violation {
        let remedy = match nearest(&key.name, self.by_name.keys().map(Text::as_str)) {
            Some(near) => format!("did you mean {}?", quote(near)),
            None => "create it, and pass its manifest along with this one".into(),
        };
        Violation {
            problem: format!("the {key} is neither in the cluster nor in the manifests"),
            remedy,
            path: Some(spec_field("serviceAccountName")),
            setting: None,
            exceeds_quota: false,
            policy: key,
            policy_field: FieldPath::of(&["metadata", "name"]),
        }
    }
}

impl Mountable {
    /// Mirrors `limitSecretReferences`, which does not look into projected volumes.
    fn violations(&self, pod: &Pod, account: &Key) -> Vec<Violation> {
        let mut violations = Vec::new();
        let mut reported = BTreeSet::new();
        for (secret, path) in used_secrets(pod) {
            if !self.secrets.contains(secret) && reported.insert(secret) {
                violations.push(unlisted(secret, path, account, "secrets"));
            }
        }
        for (index, secret) in pod.spec.image_pull_secrets.iter().flatten().enumerate() {
            if !self.pull_secrets.contains(secret.name.as_str()) {
                let path = spec_field("imagePullSecrets").index(index);
                violations.push(unlisted(&secret.name, path, account, "imagePullSecrets"));
            }
        }
        violations
    }
}

fn used_secrets(pod: &Pod) -> Vec<(&str, FieldPath)> {
    let mut secrets = Vec::new();
    for (index, volume) in pod.spec.volumes.iter().flatten().enumerate() {
        if let Some(source) = &volume.secret
            && let Some(name) = &source.secret_name
        {
            let path = spec_field("volumes").index(index).key("secret");
            secrets.push((name.as_str(), path));
        }
    }
    for (container, resources) in pod.containers() {
        for (index, variable) in container.env.iter().flatten().enumerate() {
            if let Some(source) = &variable.value_from
                && let Some(secret) = &source.secret_key_ref
            {
                let path = resources.path.clone().key("env").index(index);
                secrets.push((secret.name.as_str(), path));
            }
        }
        for (index, source) in container.env_from.iter().flatten().enumerate() {
            if let Some(secret) = &source.secret_ref {
                let path = resources.path.clone().key("envFrom").index(index);
                secrets.push((secret.name.as_str(), path));
            }
        }
    }
    secrets
}

fn unlisted(secret: &str, path: FieldPath, account: &Key, list: &str) -> Violation {
    let secret = quote(secret);
    Violation {
        policy: account.clone(),
        policy_field: FieldPath::of(&["metadata", "annotations", ENFORCE_MOUNTABLE_SECRETS]),
        problem: format!(
            "the pod uses the Secret {secret}, and the {account} allows only those that it lists"
        ),
        remedy: format!(
            "add {secret} to the account's `{list}`, or remove its annotation `{ENFORCE_MOUNTABLE_SECRETS}`"
        ),
        path: Some(path),
        setting: None,
        exceeds_quota: false,
    }
}
