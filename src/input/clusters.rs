//! From an environment to what is planned: a request for each cluster, and the same at the base.
//!
//! A named environment is one cluster. Without one, each kustomization that a search finds is taken for a cluster of its
//! own, since overlays usually define the same objects, and all else for one more.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::checkout::Checkout;
use super::files::{Tree, read_reference};
use super::helm::Chart;
use super::objects::{Input, is_for_serving, is_settings, is_source};
use super::project::Environment;
use super::reader::{Reader, Reading};
use crate::diagnostic::{Code, Diagnostic, Severity, one_of, quote};
use crate::kube::{Key, Kind, Manifest};
use crate::plan::{Live, Options, Request};
use crate::settings::{ConfigMaps, Release};

/// What holds for a whole run.
#[derive(Default)]
pub struct Scope {
    /// If set, a search sees no other files.
    pub tracked: Option<Arc<BTreeSet<PathBuf>>>,
    /// All that is found goes to one cluster, since it is compared with one.
    pub is_one_cluster: bool,
    /// The only one of the kustomizations that are found to be planned.
    pub only: Option<String>,
    /// Manifests that the caller has in hand. With them, an environment without paths is not searched for.
    pub given: Option<Input>,
}

/// The earlier side of a comparison.
pub struct Base<'a> {
    pub checkout: &'a Checkout,
    /// None if the environment is new.
    pub environment: Option<&'a Environment>,
    pub release: Option<&'static Release>,
}

pub struct Target {
    pub name: Option<String>,
    pub request: Request,
    pub base: Option<Request>,
    pub live: Option<Live>,
}

pub struct Gathered {
    /// Never empty.
    pub targets: Vec<Target>,
    /// The clusters that lack something, because a kustomization that was found cannot be built.
    pub incomplete: Vec<Option<String>>,
}

type Clusters = BTreeMap<Option<String>, Input>;

pub fn gather(
    environment: &Environment,
    base: Option<&Base>,
    scope: &Scope,
) -> Result<Gathered, Diagnostic> {
    let choices = &environment.choices;
    let options = choices.options()?;
    let live = choices.live.as_ref().filter(|_| base.is_none());
    let mut then = base
        .map(|base| Side::at_base(base, environment))
        .unwrap_or_default();
    let mut now = Side::at_head(environment, base, &then, scope);
    if let Some(only) = &scope.only {
        keep_only(
            only.trim_start_matches("./").trim_end_matches('/'),
            &mut now.reading,
            &mut then.reading,
        )?;
    }
    if let Some(base) = base {
        now.remarks.extend(caveats(environment, base)?);
    }
    let unbuilt = set_failures_aside(&mut now.reading, &mut then.reading);

    let is_one = scope.is_one_cluster || environment.name.is_some() || live.is_some();
    let name = |found: String| {
        if is_one {
            environment.name.clone()
        } else {
            Some(found)
        }
    };
    let [mut earlier, mut later] =
        [&mut then, &mut now].map(|side| side.clusters(environment.name.clone(), name));
    follow_moves(&mut earlier, &later);
    let mut names: BTreeSet<_> = earlier.keys().chain(later.keys()).cloned().collect();
    // The plain files are no cluster if they hold nothing to plan on either side.
    let is_idle = |side: &Clusters| {
        side.get(&None)
            .is_none_or(|it| !it.manifests.iter().any(is_for_serving))
    };
    if names.len() > 1 && is_idle(&earlier) && is_idle(&later) {
        names.remove(&None);
    }

    let mut live = live.map(|path| {
        let dump = read_reference(path, choices.namespace());
        let matters = |found: &Diagnostic| found.is_error() || found.code == Code::EmptyInput;
        now.remarks
            .extend(dump.diagnostics.into_iter().filter(matters));
        Live::new(&dump.manifests)
    });
    let earlier_options = base.map(|base| {
        let mut earlier = base.environment.unwrap_or(environment).choices.clone();
        (earlier.digests, earlier.knative) = (None, base.release.or(earlier.knative));
        earlier.options().map(|earlier| Options {
            digests: options.digests.clone(),
            ..earlier
        })
    });
    let earlier_options = earlier_options.transpose()?;
    let target = |name: Option<String>| Target {
        request: now.request(later.remove(&name), &options),
        base: earlier_options
            .as_ref()
            .map(|options| then.request(earlier.remove(&name), options)),
        live: live.take(),
        name,
    };
    Ok(Gathered {
        targets: names.into_iter().map(target).collect(),
        incomplete: unbuilt.into_iter().map(name).collect(),
    })
}

/// Where the base is not what a reader would take it for. Fails if it has nothing to say about the paths.
fn caveats(environment: &Environment, base: &Base) -> Result<Vec<Diagnostic>, Diagnostic> {
    let outside: Vec<_> = environment
        .paths
        .iter()
        .filter(|path| !base.checkout.holds(path))
        .collect();
    let describe = |path: &Path| {
        format!(
            "{} is outside this repository, so git has no earlier version",
            path.display()
        )
    };
    if let Some(first) = outside
        .first()
        .filter(|_| outside.len() == environment.paths.len() && environment.helm.is_none())
    {
        let help =
            "run knplan inside the repository that has it, or compare with --live or --against";
        return Err(Diagnostic::error(Code::Unreadable, describe(first)).help(help));
    }
    let unchanged = |path: &&PathBuf| {
        Diagnostic::note(Code::Skipped, describe(path)).help("it is taken to be unchanged")
    };
    let names = environment
        .name
        .as_ref()
        .zip(base.environment.and_then(|earlier| earlier.name.as_ref()));
    let renamed = names.filter(|(now, then)| now != then).map(|(now, then)| {
        let message = format!(
            "the environment {} is taken to be {}, renamed",
            quote(now),
            quote(then)
        );
        let help =
            "they have the same paths. If it is another cluster, pass --env with each name in turn";
        Diagnostic::note(Code::AssumedRename, message).help(help)
    });
    Ok(outside
        .iter()
        .map(unchanged)
        .chain(renamed)
        .chain(base.checkout.notes.iter().cloned())
        .collect())
}

/// An environment as one tree has it.
#[derive(Default)]
struct Side {
    reading: Reading,
    config: Vec<Manifest>,
    /// What reading found. The first request takes it.
    remarks: Vec<Diagnostic>,
}

impl Side {
    fn at_base(base: &Base, head: &Environment) -> Self {
        let mut earlier = base.environment.unwrap_or(head).clone();
        let translate = |path: &mut PathBuf| *path = base.checkout.translate(path);
        earlier
            .paths
            .iter_mut()
            .chain(&mut earlier.choices.config)
            .for_each(translate);
        earlier
            .helm
            .iter_mut()
            .flat_map(|chart| chart.values.iter_mut().chain([&mut chart.path]))
            .for_each(translate);
        let is_there = |chart: &Chart| chart.path.exists();
        let searches = earlier.is_everything();
        earlier.helm = earlier.helm.filter(is_there);
        if base.environment.is_none() {
            (earlier.paths, earlier.helm) = (Vec::new(), None);
        }
        Self::read(&earlier, searches, &reader(&base.checkout.tree, &earlier))
    }

    fn at_head(environment: &Environment, base: Option<&Base>, then: &Self, scope: &Scope) -> Self {
        let searches = environment.is_everything() && scope.given.is_none();
        // A path that only the base has was deleted.
        let is_deleted = |path: &Path| {
            !path.exists() && base.is_some_and(|it| it.checkout.translate(path).exists())
        };
        let mut present = environment.clone();
        present.paths.retain(|path| !is_deleted(path));
        present.choices.config.retain(|path| !is_deleted(path));
        present.helm = present.helm.filter(|chart| !is_deleted(&chart.path));
        let (tree, expected) = (
            Tree::default(),
            then.reading.builds.keys().cloned().collect(),
        );
        let reader = Reader {
            tracked: scope.tracked.clone(),
            expected,
            ..reader(&tree, environment)
        };
        let mut side = Self::read(&present, searches, &reader);
        side.reading
            .direct
            .append(scope.given.clone().unwrap_or_default());
        side
    }

    fn read(environment: &Environment, searches: bool, reader: &Reader) -> Self {
        let mut reading = if searches {
            reader.search()
        } else {
            reader.read(&environment.paths)
        };
        if searches {
            set_alternatives_aside(&mut reading.direct);
        }
        match environment
            .helm
            .as_ref()
            .map(|chart| chart.template(reader.tree, reader.namespace))
        {
            Some(Ok(input)) => reading.direct.append(input),
            Some(Err(fault)) => reading.direct.diagnostics.push(fault),
            None => {}
        }
        // Settings are asked for by name, so it does not matter whether git tracks them.
        let config = self::reader(reader.tree, environment).read(&environment.choices.config);
        let mut settings = config.direct;
        for built in config.builds.into_values() {
            settings.append(built.unwrap_or_else(|fault| Input {
                manifests: Vec::new(),
                diagnostics: vec![fault],
            }));
        }
        let mut remarks = settings.diagnostics;
        let is_given = !environment.choices.config.is_empty();
        if is_given && remarks.is_empty() && ConfigMaps::find(&settings.manifests, true).is_empty()
        {
            let warning = Diagnostic::warning(
                Code::IgnoredSetting,
                "--config holds no settings that reach an object",
            );
            remarks.push(warning.help(
                "it takes Knative's `config-*` ConfigMaps, or a KnativeServing with `spec.config`",
            ));
        }
        Self {
            reading,
            config: settings.manifests,
            remarks,
        }
    }

    fn clusters(
        &mut self,
        own_name: Option<String>,
        name: impl Fn(String) -> Option<String>,
    ) -> Clusters {
        let Reading { mut direct, builds } = std::mem::take(&mut self.reading);
        self.remarks.append(&mut direct.diagnostics);
        let mut clusters = Clusters::from([(own_name, direct)]);
        for (found, built) in builds {
            clusters
                .entry(name(found))
                .or_default()
                .append(built.unwrap_or_default());
        }
        if self.config.is_empty() {
            self.share_settings(&mut clusters);
        }
        clusters
    }

    /// A repository that installs Knative in one place, apart from any Service, runs all its Services there.
    fn share_settings(&mut self, clusters: &mut Clusters) {
        let has = |input: &Input, test: fn(&Manifest) -> bool| input.manifests.iter().any(test);
        let with_settings: Vec<_> = clusters
            .iter()
            .filter(|(_, input)| has(input, is_settings))
            .collect();
        let [(name, input)] = with_settings[..] else {
            return;
        };
        if has(input, is_source) || !clusters.values().any(|other| has(other, is_source)) {
            return;
        }
        self.config = input
            .manifests
            .iter()
            .filter(|manifest| is_settings(manifest))
            .cloned()
            .collect();
        let place = name.as_deref().unwrap_or(self.config[0].origin.file());
        let note = Diagnostic::note(
            Code::AssumedSettings,
            format!("the settings in {place} are taken to hold for all"),
        );
        self.remarks.push(note.help(
            "they are the only ones here. If there are several clusters, list them in knplan.yaml",
        ));
        let name = name.clone();
        self.remarks
            .extend(clusters.remove(&name).unwrap_or_default().diagnostics);
    }

    fn request(&mut self, input: Option<Input>, options: &Options) -> Request {
        let Input {
            manifests,
            mut diagnostics,
        } = input.unwrap_or_default();
        diagnostics.append(&mut self.remarks);
        Request {
            manifests,
            config: self.config.clone(),
            options: options.clone(),
            diagnostics,
        }
    }
}

fn reader<'a>(tree: &'a Tree, environment: &'a Environment) -> Reader<'a> {
    let choices = &environment.choices;
    Reader {
        tree,
        namespace: choices.namespace(),
        kustomize_args: &choices.kustomize_args,
        exclude: choices.excluded(),
        tracked: None,
        expected: BTreeSet::new(),
    }
}

/// A repository may offer an application both as a Knative Service and, in another folder, as a plain one. When nobody
/// has said what is applied together, the two are not taken to collide.
fn set_alternatives_aside(input: &mut Input) {
    let folder = |manifest: &Manifest| {
        Path::new(manifest.origin.file())
            .parent()
            .map(Path::to_owned)
    };
    let mut routes: BTreeMap<Key, Vec<Manifest>> = BTreeMap::new();
    for manifest in input
        .manifests
        .iter()
        .filter(|it| matches!(it.kind(), Some(Kind::KnativeService | Kind::Route)))
    {
        routes
            .entry(Key::new(
                Kind::Service,
                &manifest.namespace,
                manifest.name(),
            ))
            .or_default()
            .push(manifest.clone());
    }
    let mut noted = BTreeSet::new();
    input.manifests.retain(|plain| {
        let Some((key, namesakes)) = plain.key().and_then(|key| routes.get_key_value(&key)) else { return true };
        let is_beside = namesakes.iter().any(|namesake| folder(namesake) == folder(plain));
        if !is_beside && noted.insert(key) {
            let message = format!("the {key} in {} is taken to be for another cluster", plain.origin.file());
            let help = "applied together, they would need the same name. Name both paths to plan them as one";
            input.diagnostics.push(namesakes[0].locate(Diagnostic::note(Code::Skipped, message).help(help)));
        }
        is_beside
    });
}

/// What holds only settings stays too, since they may be shared.
fn keep_only(name: &str, now: &mut Reading, then: &mut Reading) -> Result<(), Diagnostic> {
    if let Some(Err(fault)) = now.builds.get(name) {
        return Err(fault.clone());
    }
    if !now.builds.contains_key(name) && !then.builds.contains_key(name) {
        let found: Vec<&str> = now.builds.keys().map(String::as_str).collect();
        let help = match found.as_slice() {
            [] => "list it under `environments` in knplan.yaml".into(),
            found => format!("pass --env with {}", one_of(found)),
        };
        return Err(Diagnostic::error(
            Code::InvalidOptions,
            format!("there is no environment {}", quote(name)),
        )
        .help(help));
    }
    let has_sources = |input: &Input| input.manifests.iter().any(is_source);
    for reading in [now, then] {
        reading.builds.retain(|found, built| {
            found == name || built.as_ref().is_ok_and(|input| !has_sources(input))
        });
        reading.direct.diagnostics.clear();
        if has_sources(&reading.direct) {
            reading.direct.manifests.clear();
        }
    }
    Ok(())
}

/// Turns the failures of builds that nobody named into warnings, and returns those that failed at the head. They are
/// left out of both sides, or all that they hold would seem to be deleted.
fn set_failures_aside(now: &mut Reading, then: &mut Reading) -> Vec<String> {
    let mut unbuilt = Vec::new();
    for (name, built) in std::mem::take(&mut now.builds) {
        if let Err(mut fault) = built {
            fault.severity = Severity::Warning;
            now.direct.diagnostics.push(fault);
            then.builds.remove(&name);
            unbuilt.push(name);
        } else {
            now.builds.insert(name, built);
        }
    }
    let found = then
        .builds
        .values()
        .filter_map(|built| built.as_ref().err());
    for fault in found.chain(
        then.direct
            .diagnostics
            .iter()
            .filter(|fault| fault.code == Code::BuildFailed),
    ) {
        let help = "what it holds is taken to be new, since there is nothing to compare it with";
        now.direct
            .diagnostics
            .push(Diagnostic::warning(Code::BuildFailed, &fault.message).help(help));
    }
    unbuilt
}

/// A source that leaves one kustomization and turns up in another was moved, and its cluster sees no difference.
fn follow_moves(earlier: &mut Clusters, later: &Clusters) {
    if earlier
        .keys()
        .chain(later.keys())
        .collect::<BTreeSet<_>>()
        .len()
        < 2
    {
        return;
    }
    let only_in = |side: &Clusters, other: &Clusters| {
        let sources = |input: &Input| {
            input
                .manifests
                .iter()
                .filter(|it| is_source(it))
                .filter_map(Manifest::key)
                .collect()
        };
        let mut places: BTreeMap<Key, Vec<Option<String>>> = BTreeMap::new();
        for (name, input) in side {
            let (here, there): (BTreeSet<Key>, _) = (
                sources(input),
                other.get(name).map(sources).unwrap_or_default(),
            );
            here.difference(&there)
                .for_each(|key| places.entry(key.clone()).or_default().push(name.clone()));
        }
        places
    };
    let (left, arrived) = (only_in(earlier, later), only_in(later, earlier));
    for (key, from, destinations) in left
        .iter()
        .filter_map(|(key, from)| Some((key, &from[0], arrived.get(key)?)))
    {
        let Some(origin) = earlier.get_mut(from) else {
            continue;
        };
        let moved: Vec<_> = origin
            .manifests
            .extract_if(.., |it| it.key().as_ref() == Some(key))
            .collect();
        let context: Vec<_> = origin
            .manifests
            .iter()
            .filter(|it| !is_source(it))
            .cloned()
            .collect();
        for name in destinations {
            let destination = earlier.entry(name.clone()).or_default();
            if destination.manifests.is_empty() {
                destination.manifests.clone_from(&context);
            }
            destination.manifests.extend(moved.iter().cloned());
        }
    }
    // A place that all its sources have left is no cluster any more, and its settings have gone with them.
    let is_deserted = |name: &Option<String>| {
        left.values().flatten().any(|from| from == name)
            && later
                .get(name)
                .is_none_or(|input| !input.manifests.iter().any(is_for_serving))
    };
    earlier.retain(|name, input| {
        input.manifests.iter().any(is_source) || (later.contains_key(name) && !is_deserted(name))
    });
}
