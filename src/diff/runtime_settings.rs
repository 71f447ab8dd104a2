//! The settings that Knative reads at runtime. They change a Service's behaviour, often without changing any object.

use super::impact::Impact;
use super::pods::is_reachable;
use crate::api::keys::{self, Annotation, autoscaling};
use crate::kube::duration::Duration;
use crate::kube::{Kind, Object};
use crate::plan::Plan;
use crate::settings::CONFIG_GC;
use crate::value::Value;

pub(super) struct RuntimeSetting {
    default: &'static str,
    scope: Scope,
    /// The annotation that overrides the setting.
    annotation: Option<Annotation>,
}

/// The Revisions that a setting applies to. Mirrors `MakeDecider` and `ResolveMetricTarget`.
#[derive(Clone, Copy)]
enum Scope {
    All,
    /// Those that Knative's own autoscaler scales.
    Kpa,
    /// Those that the KPA scales by this metric.
    Metric(&'static str),
    /// Those that the KPA scales by concurrency, and that have no `containerConcurrency`.
    Unlimited,
    /// Those that the KPA may scale to zero.
    Idle,
}

impl RuntimeSetting {
    pub(crate) fn of(config_map: &str, key: &str) -> Option<Self> {
        let (default, scope, annotation) = match (config_map, key) {
            ("config-autoscaler", key) => of_autoscaler(key)?,
            ("config-network", "rollout-duration" | "rolloutDuration") => {
                ("0", Scope::All, Some(keys::ROLLOUT_DURATION))
            }
            (CONFIG_GC, "min-non-active-revisions") => ("20", Scope::All, None),
            (CONFIG_GC, "max-non-active-revisions") => ("1000", Scope::All, None),
            (CONFIG_GC, "retain-since-create-time") => ("48h", Scope::All, None),
            (CONFIG_GC, "retain-since-last-active-time") => ("15h", Scope::All, None),
            _ => return None,
        };
        Some(Self {
            default,
            scope,
            annotation,
        })
    }

    /// Whether the effective value is unchanged, as when a default is written out or `60s` becomes `1m`.
    pub(crate) fn is_equivalent(&self, before: &Value, after: &Value) -> bool {
        let [old, new] = [before, after].map(|value| value.as_str().unwrap_or(self.default));
        let number = |text: &str| text.parse::<f64>().ok();
        old.eq_ignore_ascii_case(new)
            || number(old).is_some_and(|old| Some(old) == number(new))
            || Duration::parse(old).is_some_and(|old| Some(old) == Duration::parse(new))
    }

    /// Adds the objects that the setting affects, and those that override it. An object is affected if the setting
    /// applies to one of its reachable Revisions.
    pub(crate) fn add_impact(&self, plan: &Plan, impact: &mut Impact) {
        let cluster = &plan.after;
        for revision in cluster.of_kind(Kind::Revision) {
            let autoscaler = cluster.get(&revision.key.with_kind(Kind::PodAutoscaler));
            let is_in_scope = autoscaler.is_some_and(|it| self.scope.has(it, plan));
            if !is_in_scope || !is_reachable(cluster, &revision.key) {
                continue;
            }
            let parent = cluster.root_of(revision);
            let sets_it = |object: &Object| {
                self.annotation
                    .is_some_and(|annotation| annotation.get(object.annotations()).is_some())
            };
            if sets_it(revision) || sets_it(parent) {
                impact.overriding.insert(parent.key.clone());
            } else {
                impact.parents.insert(parent.key.clone());
            }
        }
        impact.overriding.retain(|it| !impact.parents.contains(it));
    }
}

/// The defaults are those of `defaultConfig`.
fn of_autoscaler(key: &str) -> Option<(&'static str, Scope, Option<Annotation>)> {
    use Scope::{All, Idle, Kpa, Metric, Unlimited};
    use autoscaling::*;
    Some(match key {
        "min-scale" => ("0", All, Some(MIN_SCALE)),
        "max-scale" => ("0", All, Some(MAX_SCALE)),
        "initial-scale" => ("1", All, Some(INITIAL_SCALE)),
        "pod-autoscaler-class" => (KPA, All, Some(CLASS)),
        "container-concurrency-target-default" => ("100", Unlimited, Some(TARGET)),
        "container-concurrency-target-percentage" => {
            ("70", Metric("concurrency"), Some(UTILIZATION))
        }
        "requests-per-second-target-default" => ("200", Metric("rps"), Some(TARGET)),
        "target-burst-capacity" => ("211", Kpa, Some(BURST_CAPACITY)),
        "stable-window" => ("60s", Kpa, Some(WINDOW)),
        "panic-window-percentage" => ("10", Kpa, Some(PANIC_WINDOW)),
        "panic-threshold-percentage" => ("200", Kpa, Some(PANIC_THRESHOLD)),
        "scale-down-delay" => ("0s", Kpa, Some(SCALE_DOWN_DELAY)),
        "max-scale-up-rate" => ("1000", Kpa, None),
        "max-scale-down-rate" => ("2", Kpa, None),
        "activator-capacity" => ("100", Kpa, None),
        "enable-scale-to-zero" => ("true", Idle, None),
        "scale-to-zero-grace-period" => ("30s", Idle, None),
        "scale-to-zero-pod-retention-period" => ("0s", Idle, Some(POD_RETENTION)),
        _ => return None,
    })
}

impl Scope {
    fn has(self, autoscaler: &Object, plan: &Plan) -> bool {
        let annotations = autoscaler.annotations();
        let metric = autoscaling::METRIC
            .get(annotations)
            .unwrap_or("concurrency");
        let is_kpa = autoscaling::CLASS
            .get(annotations)
            .is_none_or(|class| class == autoscaling::KPA);
        match self {
            Self::All => true,
            Self::Kpa => is_kpa,
            Self::Metric(name) => is_kpa && metric == name,
            Self::Unlimited => {
                is_kpa
                    && metric == "concurrency"
                    && autoscaler.spec()["containerConcurrency"].int() == 0
            }
            Self::Idle => {
                let (least, _) = plan.settings.autoscaler.bounds(annotations, true);
                is_kpa && least == 0
            }
        }
    }
}
