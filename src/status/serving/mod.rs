//! Knative's objects, evaluated from the bottom up: Revisions, then Configurations, Routes and Services.
//!
//! Stored conditions are read only for a failure that leaves no other trace, such as a tag that the registry lacks.

mod common;
mod configuration;
mod domain_mapping;
mod network;
mod revision;
mod route;
mod service;
mod settings;
mod superseded;
mod traffic;

use super::dump::Dump;
use super::id::Id;
use crate::kube::Kind;
use crate::settings::Release;
use common::Verdicts;
use settings::KnownSettings;

pub(super) fn evaluate_all(dump: &Dump, release: Option<&'static Release>) -> Verdicts {
    let mut verdicts = Verdicts::new();
    let settings = KnownSettings::of(dump, release);
    for (id, object) in dump.revisions.iter() {
        verdicts.insert(id.clone(), revision::evaluate(dump, object, &settings));
    }
    for (id, object) in dump.configurations.iter() {
        verdicts.insert(id.clone(), configuration::evaluate(dump, object, &verdicts));
    }
    for (id, object) in dump.routes.iter() {
        let verdict = route::evaluate(dump, object, &verdicts, settings.release);
        verdicts.insert(id.clone(), verdict);
        for (name, share) in traffic::by_revision(dump, object) {
            let revision = object.metadata.sibling(Kind::Revision, name);
            if let Some(verdict) = verdicts.get_mut(&Id::from(&revision)) {
                verdict.traffic.push(share);
            }
        }
    }
    for (id, object) in dump.services.iter() {
        verdicts.insert(id.clone(), service::evaluate(dump, object, &verdicts));
    }
    for (id, object) in dump.mappings.iter() {
        verdicts.insert(id.clone(), domain_mapping::evaluate(dump, object));
    }
    superseded::exclude_superseded(dump, &mut verdicts);
    verdicts
}
