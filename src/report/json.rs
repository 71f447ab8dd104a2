//! The JSON output of every command. Fields may be added, and are never removed or renamed.

use std::io::{self, Write};
use std::num::NonZero;

use json_patch::Patch;
use serde::Serialize;

use crate::api::rollout::Share;
use crate::diagnostic::{Diagnostic, Subject, UnplannedFile};
use crate::diff::{
    Cause, Change, Consequence, Coverage, FieldChange, FileState, Footprint, Outcome, Risk,
    RiskKind, SettingChange, Timeline, Trigger, Url,
};
use crate::source::Place;
use crate::value::{Text, Value};

pub(crate) fn write(report: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, report)?;
    out.write_all(b"\n")
}

/// The output of `render`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct List {
    api_version: &'static str,
    kind: &'static str,
    items: Vec<Value>,
}

pub(crate) fn list(objects: impl Iterator<Item = Value>) -> List {
    List {
        api_version: "v1",
        kind: "List",
        items: objects.collect(),
    }
}

#[derive(Serialize)]
pub(crate) struct CheckReport<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    risks: Option<Vec<RiskJson<'a>>>,
    diagnostics: Vec<DiagnosticJson>,
    #[serde(flatten)]
    coverage: CoverageJson<'a>,
}

pub(crate) fn check(outcome: &Outcome) -> CheckReport<'_> {
    let risks = || outcome.risks.iter().map(RiskJson::from).collect();
    let coverage = outcome.coverage.as_ref();
    CheckReport {
        risks: outcome.is_comparison().then(risks),
        diagnostics: diagnostics(&outcome.diagnostics),
        coverage: coverage.map(CoverageJson::from).unwrap_or_default(),
    }
}

#[derive(Serialize)]
struct RiskJson<'a> {
    risk: &'static str,
    environment: Option<&'a str>,
    #[serde(flatten)]
    object: ObjectJson,
    file: Option<&'a str>,
    hosts: &'a [Text],
    revisions: &'a [Text],
    blocks: bool,
}

impl<'a> From<&'a Risk> for RiskJson<'a> {
    fn from(risk: &'a Risk) -> Self {
        let (hosts, revisions): (&[Text], &[Text]) = match risk.kind {
            RiskKind::Restart => (&[], &risk.details),
            _ => (&risk.details, &[]),
        };
        let object = risk.object.as_ref().map(|key| key.subject().into());
        Self {
            risk: risk.kind.name(),
            environment: risk.environment.as_deref(),
            object: object.unwrap_or_default(),
            file: risk.file.as_deref(),
            hosts,
            revisions,
            blocks: risk.is_blocking,
        }
    }
}

#[derive(Default, Serialize)]
struct CoverageJson<'a> {
    unplanned: &'a [UnplannedFile],
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<Vec<FileJson<'a>>>,
}

#[derive(Serialize)]
struct FileJson<'a> {
    file: &'a str,
    state: FileState,
}

impl<'a> From<&'a Coverage> for CoverageJson<'a> {
    fn from(coverage: &'a Coverage) -> Self {
        let row = |(file, &state): (&'a String, _)| FileJson { file, state };
        Self {
            unplanned: coverage.unplanned(),
            files: coverage.files().map(|all| all.iter().map(row).collect()),
        }
    }
}

#[derive(Serialize)]
pub(crate) struct DiffReport<'a> {
    changes: Vec<InEnvironment<'a, ChangeJson<'a>>>,
    consequences: Vec<InEnvironment<'a, ConsequenceJson<'a>>>,
    settings: Vec<InEnvironment<'a, SettingJson<'a>>>,
    #[serde(flatten)]
    check: CheckReport<'a>,
}

pub(crate) fn diff(outcome: &Outcome) -> DiffReport<'_> {
    let mut report = DiffReport {
        changes: Vec::new(),
        consequences: Vec::new(),
        settings: Vec::new(),
        check: check(outcome),
    };
    for review in &outcome.reviews {
        let environment = review.environment.as_deref();
        for change in review.changes() {
            let item = change.into();
            report.changes.push(InEnvironment { item, environment });
        }
        for section in &review.sections {
            for consequence in &section.consequences {
                let item = ConsequenceJson {
                    effect: consequence.into(),
                    object: section.source.subject().into(),
                };
                report
                    .consequences
                    .push(InEnvironment { item, environment });
            }
        }
        for setting in &review.settings {
            let item = setting.into();
            report.settings.push(InEnvironment { item, environment });
        }
    }
    report
}

#[derive(Serialize)]
pub(crate) struct RolloutReport<'a> {
    rollouts: Vec<InEnvironment<'a, RolloutJson<'a>>>,
}

pub(crate) fn rollouts(timelines: &[Timeline]) -> RolloutReport<'_> {
    let mut rollouts = Vec::new();
    for timeline in timelines {
        rollouts.push(InEnvironment {
            item: timeline.into(),
            environment: timeline.environment.as_deref(),
        });
    }
    RolloutReport { rollouts }
}

#[derive(Serialize)]
struct InEnvironment<'a, T> {
    #[serde(flatten)]
    item: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    environment: Option<&'a str>,
}

/// The object that an item is about. Every field is null if there is none.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ObjectJson {
    api_version: Option<Text>,
    kind: Option<Text>,
    namespace: Option<Text>,
    name: Option<Text>,
}

impl From<Subject> for ObjectJson {
    fn from(subject: Subject) -> Self {
        Self {
            api_version: Some(subject.api_version),
            kind: Some(subject.kind),
            namespace: Some(subject.namespace),
            name: Some(subject.name),
        }
    }
}

/// Every field is null if there is no place.
#[derive(Serialize)]
struct PlaceJson {
    file: Option<String>,
    line: Option<usize>,
    column: Option<usize>,
}

impl From<Option<&Place>> for PlaceJson {
    fn from(place: Option<&Place>) -> Self {
        let with_line = place.filter(|place| place.has_line());
        Self {
            file: place.map(|place| place.file().to_owned()),
            line: with_line.map(Place::line),
            column: with_line.map(Place::column),
        }
    }
}

#[derive(Serialize)]
pub(crate) struct DiagnosticJson {
    severity: &'static str,
    code: &'static str,
    message: String,
    help: Option<String>,
    #[serde(flatten)]
    place: PlaceJson,
    #[serde(flatten)]
    object: ObjectJson,
    field: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    environments: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    more: Option<NonZero<usize>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    inherited: bool,
}

impl From<&Diagnostic> for DiagnosticJson {
    fn from(diagnostic: &Diagnostic) -> Self {
        Self {
            severity: diagnostic.severity.name(),
            code: diagnostic.code.name(),
            message: diagnostic.message.clone(),
            help: diagnostic.help.clone(),
            place: diagnostic.place.as_ref().into(),
            object: diagnostic
                .subject
                .clone()
                .map(ObjectJson::from)
                .unwrap_or_default(),
            field: diagnostic.field(),
            environments: diagnostic.environments.clone(),
            more: NonZero::new(diagnostic.unshown),
            inherited: diagnostic.is_inherited,
        }
    }
}

pub(crate) fn diagnostics(diagnostics: &[Diagnostic]) -> Vec<DiagnosticJson> {
    diagnostics.iter().map(DiagnosticJson::from).collect()
}

#[derive(Serialize)]
struct ChangeJson<'a> {
    action: &'static str,
    #[serde(flatten)]
    object: ObjectJson,
    predecessor: Option<&'a Text>,
    fields: Vec<FieldJson<'a>>,
    patch: Patch,
}

impl<'a> From<&'a Change> for ChangeJson<'a> {
    fn from(change: &'a Change) -> Self {
        Self {
            action: change.action.name(),
            object: change.key.subject().into(),
            predecessor: change.predecessor().map(|key| &key.name),
            fields: change.fields.iter().map(FieldJson::from).collect(),
            patch: change.patch(),
        }
    }
}

#[derive(Serialize)]
pub(super) struct FieldJson<'a> {
    path: String,
    before: &'a Value,
    after: &'a Value,
}

impl<'a> From<&'a FieldChange> for FieldJson<'a> {
    fn from(field: &'a FieldChange) -> Self {
        Self {
            path: field.path.to_string(),
            before: &field.before,
            after: &field.after,
        }
    }
}

#[derive(Serialize)]
struct ConsequenceJson<'a> {
    #[serde(flatten)]
    effect: Effect<'a>,
    #[serde(flatten)]
    object: ObjectJson,
}

#[derive(Serialize)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
enum Effect<'a> {
    NewRevision {
        revision: &'a Text,
        predecessor: Option<&'a Text>,
        #[serde(rename = "occasion")]
        trigger: Trigger,
        causes: Vec<CauseJson<'a>>,
    },
    NoNewRevision,
    Restart {
        revisions: &'a [Text],
    },
    Collected {
        revisions: &'a [Text],
    },
    Traffic {
        host: Option<&'a Text>,
        before: Vec<ShareJson<'a>>,
        after: Vec<ShareJson<'a>>,
        rollout_seconds: Option<i64>,
        step_percent: Option<i64>,
        unknown_revisions: &'a [Text],
    },
    UrlGained(UrlJson<'a>),
    UrlLost(UrlJson<'a>),
    Target {
        before: Option<&'a str>,
        after: &'a str,
        becomes_public: bool,
    },
    MinPods {
        before: FootprintJson,
        after: FootprintJson,
        during_rollout: Option<FootprintJson>,
        uncounted_revisions: &'a [Text],
    },
}

impl<'a> From<&'a Consequence> for Effect<'a> {
    fn from(consequence: &'a Consequence) -> Self {
        match consequence {
            Consequence::NewRevision(revision) => Self::NewRevision {
                revision: &revision.name,
                predecessor: revision.predecessor.as_ref(),
                trigger: revision.trigger,
                causes: revision.causes.iter().map(CauseJson::from).collect(),
            },
            Consequence::NoNewRevision => Self::NoNewRevision,
            Consequence::Restart(revisions) => Self::Restart { revisions },
            Consequence::Collected(revisions) => Self::Collected { revisions },
            Consequence::Traffic(traffic) => Self::Traffic {
                host: (!traffic.host.is_empty()).then_some(&traffic.host),
                before: shares(&traffic.before),
                after: shares(&traffic.after),
                rollout_seconds: traffic.rollout.as_ref().map(|pace| pace.seconds),
                step_percent: traffic.rollout.as_ref().map(|pace| pace.step_percent),
                unknown_revisions: &traffic.unknown,
            },
            Consequence::Url(url) if url.is_gained => Self::UrlGained(url.into()),
            Consequence::Url(url) => Self::UrlLost(url.into()),
            Consequence::Target(target) => Self::Target {
                before: target.before.as_deref(),
                after: &target.after,
                becomes_public: target.becomes_public,
            },
            Consequence::MinPods(pods) => Self::MinPods {
                before: pods.before.into(),
                after: pods.after.into(),
                during_rollout: pods.during_rollout.map(FootprintJson::from),
                uncounted_revisions: &pods.uncounted,
            },
        }
    }
}

#[derive(Serialize)]
struct CauseJson<'a> {
    path: String,
    before: &'a Value,
    after: &'a Value,
    #[serde(flatten)]
    place: PlaceJson,
}

impl<'a> From<&'a Cause> for CauseJson<'a> {
    fn from(cause: &'a Cause) -> Self {
        Self {
            path: cause.path.to_string(),
            before: &cause.before,
            after: &cause.after,
            place: cause.place.as_ref().into(),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ShareJson<'a> {
    percent: i64,
    revision_name: &'a Text,
}

fn shares<'a>(shares: &'a [Share]) -> Vec<ShareJson<'a>> {
    let share = |share: &'a Share| ShareJson {
        percent: share.percent,
        revision_name: &share.revision_name,
    };
    shares.iter().map(share).collect()
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct UrlJson<'a> {
    url: &'a str,
    public: bool,
    becomes_public: bool,
}

impl<'a> From<&'a Url> for UrlJson<'a> {
    fn from(url: &'a Url) -> Self {
        Self {
            url: &url.url,
            public: url.is_public,
            becomes_public: url.becomes_public(),
        }
    }
}

#[derive(Serialize)]
struct FootprintJson {
    cpu: String,
    memory: String,
    pods: i64,
}

impl From<Footprint> for FootprintJson {
    fn from(footprint: Footprint) -> Self {
        Self {
            cpu: footprint.cpu().to_string(),
            memory: footprint.memory().to_string(),
            pods: footprint.pods,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SettingJson<'a> {
    config_map: &'a Text,
    key: &'a Text,
    before: &'a Value,
    after: &'a Value,
    reaches: Option<Vec<ObjectJson>>,
    #[serde(flatten)]
    place: PlaceJson,
}

impl<'a> From<&'a SettingChange> for SettingJson<'a> {
    fn from(setting: &'a SettingChange) -> Self {
        Self {
            config_map: &setting.config_map,
            key: &setting.key,
            before: &setting.before,
            after: &setting.after,
            reaches: setting.impact.as_ref().map(|impact| {
                impact
                    .sources
                    .iter()
                    .map(|key| key.subject().into())
                    .collect()
            }),
            place: setting.place.as_ref().into(),
        }
    }
}

#[derive(Serialize)]
struct RolloutJson<'a> {
    namespace: &'a Text,
    route: &'a Text,
    configuration: &'a Text,
    tag: &'a Text,
    steps: Vec<StepJson<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StepJson<'a> {
    after_seconds: i64,
    revisions: Vec<ShareJson<'a>>,
}

impl<'a> From<&'a Timeline> for RolloutJson<'a> {
    fn from(timeline: &'a Timeline) -> Self {
        let step = |(seconds, split): &'a (i64, Vec<Share>)| StepJson {
            after_seconds: *seconds,
            revisions: shares(split),
        };
        Self {
            namespace: &timeline.route.namespace,
            route: &timeline.route.name,
            configuration: &timeline.configuration,
            tag: &timeline.tag,
            steps: timeline.steps.iter().map(step).collect(),
        }
    }
}
