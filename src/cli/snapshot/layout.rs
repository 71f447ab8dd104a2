//! Which file each child goes to: `[ENVIRONMENT/]NAMESPACE/OWNER/CHILD.yaml`.
//!
//! A Revision's children are named after their role, so that no file is renamed when the Revision's name changes.

use std::collections::BTreeMap;

use super::header::header;
use crate::api::keys::networking::SERVICE_TYPE;
use crate::api::names;
use crate::diff::cached_container;
use crate::kube::{Key, Kind, Object};
use crate::plan::Plan;
use crate::report::objects;
use crate::yaml;

/// The text of each file, by its path in the folder, with `/` between the parts.
pub(crate) type Files = BTreeMap<String, String>;

/// File systems allow 255 bytes, and a domain name may take nearly all of them.
const LONGEST_NAME: usize = 150;
/// The namespace, the Knative object and the child.
pub(super) const DEPTH: usize = 3;

/// The files of one plan.
pub(super) fn files(plan: &Plan) -> Files {
    let mut files = Files::new();
    for root in &plan.roots {
        let members = Plan::members(&plan.after, root);
        let mut revisions = members.clone();
        revisions.retain(|member| member.key.kind == Kind::Revision);
        let folder = root_folder(plan.environment.as_deref(), root);
        for child in members.iter().filter(|member| member.key.kind.is_child()) {
            let is_parent = |revision: &Object| {
                let mut owners = plan.after.lineage(child);
                owners.any(|owner| owner.key == revision.key)
            };
            let detail = match revisions[..] {
                [only] if is_parent(only) => role(child, only),
                _ if *child.name() == root.name => String::new(),
                _ => child.name().to_string(),
            };
            let path = format!("{folder}{}.yaml", dotted(child.key.kind, &detail));
            let mut text = header(&path);
            yaml::write(&objects::manifest(child), &mut text);
            files.insert(path, text);
        }
    }
    files
}

/// What the paths of a Knative object's files start with.
pub(super) fn root_folder(environment: Option<&str>, root: &Key) -> String {
    let namespace = part(&root.namespace);
    format!("{}{namespace}/{}/", prefix(environment), folder_name(root))
}

/// The namespace of the child that a file holds.
pub(super) fn namespace_of(path: &str) -> &str {
    path.rsplit('/').nth(DEPTH - 1).unwrap_or_default()
}

/// The path prefix of an environment's files. An environment that was discovered is named after its folder.
pub(super) fn prefix(environment: Option<&str>) -> String {
    environment
        .into_iter()
        .flat_map(|name| name.split('/'))
        .map(|name| part(name) + "/")
        .collect()
}

/// The [`prefix`] of the environment that a file is for.
pub(super) fn prefix_of(path: &str) -> &str {
    let slash = path.rmatch_indices('/').nth(DEPTH - 1);
    slash.map_or("", |(at, _)| &path[..=at])
}

/// Whether a file belongs to this environment, and not to another whose folder is nested inside it.
pub(super) fn belongs_to(path: &str, environment: Option<&str>) -> bool {
    path.strip_prefix(&prefix(environment))
        .is_some_and(|rest| rest.split('/').count() == DEPTH)
}

/// A Service's name has no dot, so its folder cannot be that of another kind.
fn folder_name(root: &Key) -> String {
    if root.kind == Kind::KnativeService {
        part(&root.name)
    } else {
        dotted(root.kind, &root.name)
    }
}

/// What distinguishes a child from the Revision's other children of the same kind.
fn role(child: &Object, revision: &Object) -> String {
    match child.key.kind {
        Kind::Image => match cached_container(child, revision) {
            Some(container) => container.to_string(),
            None => child.name().to_string(),
        },
        // The name of a Route's placeholder Service never has a dot, so these file names cannot clash with one.
        Kind::Service | Kind::Endpoints => {
            let service_type = child.labels()[SERVICE_TYPE].str();
            format!("revision.{}", service_type.to_lowercase())
        }
        _ => String::new(),
    }
}

fn dotted(kind: Kind, detail: &str) -> String {
    let kind = kind.name().to_lowercase();
    if detail.is_empty() {
        kind
    } else {
        format!("{kind}.{}", part(detail))
    }
}

/// A name as one part of a path, which cannot lead out of its folder.
fn part(name: &str) -> String {
    if name == "." {
        return "_top".into();
    }
    let name = if name.len() > LONGEST_NAME {
        names::child(name, "")
    } else {
        name.into()
    };
    let escaped = |(at, byte): (usize, u8)| {
        let is_plain = byte.is_ascii_alphanumeric()
            || matches!(byte, b'-' | b'_')
            || (byte == b'.' && at > 0 && name != "..");
        if is_plain {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    name.bytes().enumerate().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leads_out_of_the_folder() {
        for (name, want) in [
            ("overlays/prod", "overlays/prod/"),
            (".", "_top/"),
            ("../../x", "%2E%2E/%2E%2E/x/"),
            (".git", "%2Egit/"),
            ("c:\\x y", "c%3A%5Cx%20y/"),
        ] {
            assert_eq!(prefix(Some(name)), want, "{name}");
        }
    }
}
