//! Putting the built units of each environment together.

use std::collections::{BTreeMap, BTreeSet};

use super::pairing::{Pair, State};
use super::reach::Reach;
use super::shared_rules::Loans;
use super::shared_settings::Provider;
use crate::diagnostic::{Code, Diagnostic};
use crate::input::{Input, is_source, path};
use crate::kube::{Key, Kind, Manifest};
use crate::settings::settings_among;
use crate::workspace::declared::title;
use crate::workspace::rendered::Hint;
use crate::workspace::summary::UnitSummary;

/// One cluster, ready to be planned.
#[derive(Default)]
pub(crate) struct Target {
    pub name: Option<String>,
    pub base: Input,
    pub head: Input,
    /// The settings that it takes from elsewhere, at the base and at the head.
    pub shared_settings: [Vec<Manifest>; 2],
    pub(in crate::workspace) hints: Vec<Hint>,
    pub units: Vec<UnitSummary>,
}

/// What the provider gives to the environments that take its settings.
#[derive(Default)]
struct Shared {
    settings: [Vec<Manifest>; 2],
    diagnostics: Vec<Diagnostic>,
}

pub(super) fn assemble(
    pairs: Vec<Pair>,
    reach: &Reach,
    provider: Option<&Provider>,
    loans: &Loans,
    is_one_cluster: bool,
) -> Vec<Target> {
    let mut borrowed_rules = BTreeMap::new();
    for (name, loan) in loans.iter().filter(|(name, _)| reach.contains_key(*name)) {
        borrowed_rules.insert(name, loan.rules(&pairs));
    }
    let mut by_environment: BTreeMap<Option<String>, Vec<Pair>> = BTreeMap::new();
    for pair in pairs.into_iter().filter(|pair| pair.built().is_some()) {
        by_environment
            .entry(pair.environment.clone())
            .or_default()
            .push(pair);
    }
    let mut shared = None;
    if let Some(provider) = provider.filter(|_| reach.values().any(|takes| *takes)) {
        let pairs = by_environment
            .get(&provider.environment)
            .map_or(&[][..], Vec::as_slice);
        shared = Some(Shared::of(provider, pairs));
    }

    let mut targets = Vec::new();
    for (name, takes_settings) in reach {
        let mut pairs = by_environment.remove(name).unwrap_or_default();
        let rivals = if is_one_cluster {
            Vec::new()
        } else {
            take_rivals(&mut pairs)
        };
        let mut target = Target::of(name.clone(), pairs);
        if let Some(shared) = shared.as_ref().filter(|_| *takes_settings) {
            target.take_settings(shared);
        }
        if let Some([base, head]) = borrowed_rules.remove(name) {
            // They go first, so that the environment's own win.
            target.base.manifests.splice(..0, base);
            target.head.manifests.splice(..0, head);
        }
        let rivals: Vec<Target> = rivals
            .into_iter()
            .map(|(pair, warning)| target.rival(pair, warning))
            .collect();
        targets.push(target);
        targets.extend(rivals);
    }
    targets
}

impl Shared {
    fn of(provider: &Provider, pairs: &[Pair]) -> Self {
        let mut shared = Self::default();
        let built = pairs.iter().filter_map(Pair::built);
        shared.settings = [
            settings_among(built.clone().flat_map(|(base, _)| &base.input.manifests)),
            settings_among(built.clone().flat_map(|(_, head)| &head.input.manifests)),
        ];
        for (_, head) in built {
            shared
                .diagnostics
                .extend_from_slice(&head.input.diagnostics);
        }
        if let Some(first) = shared.settings[1].first() {
            let place = provider
                .environment
                .as_deref()
                .unwrap_or(first.origin.file());
            let mut message = format!("the settings in {place} are taken to hold for all");
            if !provider.strangers.is_empty() {
                message += " but the folders of other clusters";
            }
            let help = "they are the only ones here. If there are several clusters, list them in knplan.yaml";
            shared
                .diagnostics
                .push(Diagnostic::note(Code::AssumedSettings, message).help(help));
        }
        shared
    }
}

impl Target {
    pub(crate) fn named(name: Option<String>) -> Self {
        Self {
            name,
            ..Self::default()
        }
    }

    /// A repository may offer an application both as a Knative Service and, in another folder, as a plain one. When
    /// nobody has said what is applied together, the two are not taken to collide.
    pub(crate) fn set_alternatives_aside(&mut self) {
        if self.name.is_none() {
            set_alternatives_aside(&mut self.base);
            set_alternatives_aside(&mut self.head);
        }
    }

    fn of(name: Option<String>, pairs: Vec<Pair>) -> Self {
        let mut target = Self::named(name);
        for pair in pairs {
            let State::Built { base, mut head } = pair.state else {
                continue;
            };
            target.units.extend(
                pair.head
                    .and_then(|unit| UnitSummary::of(&unit, &head.input.manifests)),
            );
            target.hints.append(&mut head.hints);
            target.base.append(base.input);
            target.head.append(head.input);
        }
        target
    }

    fn settings(&self) -> [Vec<Manifest>; 2] {
        let mut settings = self.shared_settings.clone();
        for (found, side) in settings.iter_mut().zip([&self.base, &self.head]) {
            found.extend(settings_among(side.manifests.iter()));
        }
        settings
    }

    fn take_settings(&mut self, shared: &Shared) {
        self.shared_settings.clone_from(&shared.settings);
        self.head.diagnostics.extend_from_slice(&shared.diagnostics);
    }

    /// A unit that cannot share this cluster, planned on its own under the same settings.
    fn rival(&self, pair: Pair, warning: Option<Diagnostic>) -> Self {
        let name = path::join(self.name.as_deref().unwrap_or_default(), &pair.unit().name);
        let mut rival = Self::of(Some(name), vec![pair]);
        rival.shared_settings = self.settings();
        rival.head.diagnostics.extend(warning);
        rival
    }
}

/// Two Applications that deploy one object would fight over it, and in a plan the later would hide the other's change.
fn take_rivals(pairs: &mut Vec<Pair>) -> Vec<(Pair, Option<Diagnostic>)> {
    let mut owners: [BTreeMap<Key, String>; 2] = Default::default();
    let mut rivals = Vec::new();
    for pair in std::mem::take(pairs) {
        let (Some((base, head)), Some(declaration)) = (pair.built(), pair.unit().declaration())
        else {
            pairs.push(pair);
            continue;
        };
        let name = title(&declaration.object);
        let sources = [base, head]
            .map(|side| Vec::from_iter(side.input.manifests.iter().filter(|it| is_source(it))));
        // Of two sources of one Application the later wins, as in Argo CD.
        let clash = |side: usize| {
            sources[side].iter().find_map(|manifest| {
                let owner = owners[side]
                    .get(&manifest.key()?)
                    .filter(|owner| **owner != name)?;
                Some((*manifest, owner))
            })
        };
        if clash(0).is_none() && clash(1).is_none() {
            for (side, manifests) in sources.iter().enumerate() {
                owners[side].extend(
                    manifests
                        .iter()
                        .filter_map(|it| Some((it.key()?, name.clone()))),
                );
            }
            pairs.push(pair);
            continue;
        }
        let warning = clash(1).map(|(manifest, owner)| {
            let message = format!("{name} and {owner} both deploy this to one cluster, so each is planned on its own");
            let help = "give them different namespaces or destinations; in one cluster they overwrite each other";
            manifest.locate(Diagnostic::warning(Code::DuplicateObject, message).help(help))
        });
        rivals.push((pair, warning));
    }
    rivals
}

fn set_alternatives_aside(input: &mut Input) {
    let mut routes: BTreeMap<Key, Vec<Manifest>> = BTreeMap::new();
    if !input
        .manifests
        .iter()
        .any(|it| it.kind() == Some(Kind::Service))
    {
        return;
    }
    for manifest in &input.manifests {
        if matches!(manifest.kind(), Some(Kind::KnativeService | Kind::Route)) {
            let key = Key::new(Kind::Service, &manifest.namespace, manifest.name());
            routes.entry(key).or_default().push(manifest.clone());
        }
    }
    let mut noted = BTreeSet::new();
    let folder = |manifest: &Manifest| {
        path::parent(
            manifest
                .origin
                .file()
                .rsplit(':')
                .next()
                .unwrap_or_default(),
        )
        .to_owned()
    };
    input.manifests.retain(|plain| {
        let Some((key, namesakes)) = plain.key().and_then(|key| routes.get_key_value(&key)) else {
            return true;
        };
        let is_beside = namesakes.iter().any(|namesake| folder(namesake) == folder(plain));
        if !is_beside && noted.insert(key) {
            let message = format!("the {key} in {} is taken to be for another cluster", plain.origin.file());
            let help = "applied together, they would need the same name. Name both paths to plan them as one";
            input.diagnostics.push(namesakes[0].locate(Diagnostic::note(Code::Skipped, message).help(help)));
        }
        is_beside
    });
}
