//! Knative's objects, judged from the bottom up: Revisions, then Configurations, Routes and Services.
//!
//! Stored conditions are read only for a failure that leaves no other trace, such as a tag that the registry lacks.

mod configuration;
mod domain_mapping;
mod evidence;
mod history;
mod network;
mod revision;
mod route;
mod service;
mod settings;
mod traffic;

use super::dump::Dump;
use crate::kube::Kind;
use crate::settings::Release;
use evidence::Verdicts;
use settings::KnownSettings;

pub(super) fn judge_all(dump: &Dump, release: Option<&'static Release>) -> Verdicts {
    let mut verdicts = Verdicts::new();
    let settings = KnownSettings::of(dump, release);
    for (id, object) in dump.revisions.iter() {
        verdicts.insert(id.clone(), revision::judge(dump, object, &settings));
    }
    for (id, object) in dump.configurations.iter() {
        verdicts.insert(id.clone(), configuration::judge(dump, object, &verdicts));
    }
    for (id, object) in dump.routes.iter() {
        let verdict = route::judge(dump, object, &verdicts, settings.release);
        verdicts.insert(id.clone(), verdict);
        for (name, share) in traffic::by_revision(dump, object) {
            let revision = object.metadata.sibling(Kind::Revision, name);
            if let Some(verdict) = verdicts.get_mut(&(&revision).into()) {
                verdict.traffic.push(share);
            }
        }
    }
    for (id, object) in dump.services.iter() {
        verdicts.insert(id.clone(), service::judge(dump, object, &verdicts));
    }
    for (id, object) in dump.mappings.iter() {
        verdicts.insert(id.clone(), domain_mapping::judge(dump, object));
    }
    history::discount_the_past(dump, &mut verdicts);
    verdicts
}
