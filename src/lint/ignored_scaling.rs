//! An annotation that the autoscaler ignores or overrules.

use super::keda;
use super::written::Template;
use crate::api::keys::Annotation;
use crate::api::keys::autoscaling::{
    self, ACTIVATION_SCALE, ALGORITHM, BURST_CAPACITY, HPA, INITIAL_SCALE, KPA, MAX_SCALE, METRIC,
    MIN_SCALE, PANIC_THRESHOLD, PANIC_WINDOW, POD_RETENTION, SCALE_DOWN_DELAY, TARGET, UTILIZATION,
};
use crate::diagnostic::{Code, Diagnostics, Example, Explanation, Severity, quote};
use crate::go::strconv::parse_float;
use crate::kube::quantity::Quantity;
use crate::value::Field;

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "The autoscaler ignores this annotation, or something else overrules it",
    reason: "Knative validates the value of each autoscaling annotation, but not whether it has any effect.\n\nAn \
        HPA reads only `metric`, `target`, `window` and the scale bounds, and never scales to zero. Without a \
        `target`, it ignores the metric and aims at 80% CPU. Its `target` is a percentage of the CPU request, or MiB \
        of memory, so a target above the container's limit is never met. If an HPA measures CPU and a container has no \
        CPU request, knplan gives a note.\n\nKnative's own autoscaler caps `target` at `containerConcurrency`. It \
        stays between `min-scale` and `max-scale`, except that a new Revision starts with `initial-scale` pods even if \
        that is higher.",
    example: Example::check(&[(
        "service.yaml",
        "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
spec:
  template:
    metadata:
      annotations:
        autoscaling.knative.dev/class: hpa.autoscaling.knative.dev
        autoscaling.knative.dev/metric: memory
    spec:
      containers:
      - image: registry.example/hello:v1
",
    )]),
    remedy: "Remove the annotation, or change the setting that overrules it, as the message says.",
};

/// The annotations that only the KPA reads, each with the closest annotation that an HPA reads.
const NOT_FOR_HPA: [(Annotation, Option<Annotation>); 8] = [
    (UTILIZATION, Some(TARGET)),
    (SCALE_DOWN_DELAY, Some(autoscaling::WINDOW)),
    (ACTIVATION_SCALE, Some(MIN_SCALE)),
    (POD_RETENTION, None),
    (BURST_CAPACITY, None),
    (PANIC_WINDOW, None),
    (PANIC_THRESHOLD, None),
    (ALGORITHM, None),
];

pub(super) fn check(template: &Template, diagnostics: &mut Diagnostics) {
    if template.annotations.map().is_empty() {
        return;
    }
    let mut rule = Rule {
        template,
        diagnostics,
    };
    rule.check_spellings();
    match template.autoscaler_class() {
        HPA => {
            rule.check_hpa_annotations();
            // KEDA supports other metrics, and has its own defaults and units for a target.
            if !keda::is_configured_in(template.annotations.map()) {
                rule.check_hpa_minimum();
                rule.check_hpa_metric();
            }
            rule.check_initial_scale();
        }
        KPA => {
            rule.check_concurrency_target();
            rule.check_bounds();
            rule.check_initial_scale();
            rule.check_zero();
        }
        _ => {}
    }
}

struct Rule<'a, 'doc> {
    template: &'a Template<'doc>,
    diagnostics: &'a mut Diagnostics,
}

impl<'doc> Rule<'_, 'doc> {
    fn check_spellings(&mut self) {
        let annotations = self.template.annotations;
        for annotation in autoscaling::ALL {
            if let [first, second] = annotation.0
                && let Some(ignored) = annotations.get(second)
                && let Some(read) = annotations.get(first)
                && *read != *ignored
            {
                let message = format!(
                    "Knative ignores `{second}`, since `{first}` is also set, to {}",
                    quote(read.str())
                );
                self.warn(ignored, message, "keep one spelling");
            }
        }
    }

    fn check_hpa_annotations(&mut self) {
        for (annotation, instead) in NOT_FOR_HPA {
            let Some(field) = self.field(annotation) else {
                continue;
            };
            let message = format!("an HPA ignores {}", quote(field.path().last_key()));
            let help = match instead {
                Some(instead) => format!(
                    "remove it; the closest annotation that an HPA reads is `{}`",
                    instead.key()
                ),
                None => format!("remove it, or use the class `{KPA}`"),
            };
            self.warn(field, message, help);
        }
    }

    fn check_hpa_minimum(&mut self) {
        if let Some((field, 0)) = self.count(MIN_SCALE) {
            let help = format!("write 1, or use the class `{KPA}` to scale to zero");
            self.warn(
                field,
                "an HPA never scales to zero, so one pod always runs",
                help,
            );
        }
    }

    fn check_hpa_metric(&mut self) {
        let Some(metric) = self.field(METRIC).filter(|metric| metric.str() != "cpu") else {
            self.check_cpu_requests();
            self.check_cpu_target();
            return;
        };
        let name = quote(metric.str());
        if matches!(metric.str(), "concurrency" | "rps") {
            let message = format!(
                "the HPA looks for a custom metric called {name}, and Knative does not provide one"
            );
            self.warn(
                metric,
                message,
                format!("use the class `{KPA}`, or the metric `cpu` or `memory`"),
            );
        } else if self.field(TARGET).is_none() {
            let message = format!(
                "without a target, Knative ignores the metric {name}, and the HPA scales on CPU, at 80% of the request"
            );
            let unit = if metric.str() == "memory" {
                ", in MiB for each pod"
            } else {
                ""
            };
            self.warn(metric, message, format!("add `{}`{unit}", TARGET.key()));
        } else if metric.str() == "memory" {
            self.check_memory_target();
        }
    }

    fn check_memory_target(&mut self) {
        const MILLIS_IN_A_MEBIBYTE: f64 = 1000.0 * 1024.0 * 1024.0;
        let mut limit = 0.0;
        for container in self.template.admitted_spec["containers"].items() {
            let Some(own) = Quantity::of(&container["resources"]["limits"]["memory"]) else {
                return;
            };
            limit += own.millis() as f64 / MILLIS_IN_A_MEBIBYTE;
        }
        if let Some(target) = self.field(TARGET)
            && parse_float(target.str()).is_some_and(|target| limit > 0.0 && target > limit)
        {
            let message = format!(
                "this target is in MiB, and is above the containers' memory limit of {limit:.0} MiB, so the HPA never scales up"
            );
            self.warn(target, message, "use a number below the memory limit");
        }
    }

    fn check_cpu_target(&mut self) {
        let Some(target) = self.field(TARGET) else {
            return;
        };
        let mut requests = 0.0;
        let mut limits = 0.0;
        for container in self.template.admitted_spec["containers"].items() {
            let resources = &container["resources"];
            let Some(limit) = Quantity::of(&resources["limits"]["cpu"]) else {
                return;
            };
            // Kubernetes defaults a missing request to the limit.
            let request = Quantity::of(&resources["requests"]["cpu"]);
            requests += request.map_or(limit.millis(), |it| it.millis()) as f64;
            limits += limit.millis() as f64;
        }
        if requests <= 0.0 || limits < requests {
            return;
        }
        let most = 100.0 * limits / requests;
        if parse_float(target.str()).is_some_and(|target| target > most) {
            let message = format!(
                "this target is a percentage of the CPU request, and the CPU limit throttles the containers at {most:.0}%, so their load never makes the HPA scale up"
            );
            let help = format!("use a percentage below {most:.0}, and not millicores");
            self.warn(target, message, help);
        }
    }

    /// Only a note, since a LimitRange that is not in the input may give the request.
    fn check_cpu_requests(&mut self) {
        let containers = self.template.admitted_spec["containers"].items();
        for (written, admitted) in self.template.spec.at("containers").each().zip(containers) {
            let resources = &admitted["resources"];
            if !resources["requests"]["cpu"].exists() && !resources["limits"]["cpu"].exists() {
                let message = "an HPA measures CPU as a percentage of each container's request, and this container has no CPU request";
                let help = "add `resources.requests.cpu`. Unless a LimitRange fills it in, the HPA does not scale";
                self.diagnostics
                    .add(Severity::Note, Code::IgnoredScaling, written, message, help);
            }
        }
    }

    fn check_concurrency_target(&mut self) {
        let limit = self.template.admitted_spec["containerConcurrency"].int();
        let counts_requests = self
            .field(METRIC)
            .is_none_or(|metric| metric.str() == "concurrency");
        if limit > 0
            && counts_requests
            && let Some(target) = self.field(TARGET)
            && parse_float(target.str()).is_some_and(|target| target > limit as f64)
        {
            let message = format!(
                "`containerConcurrency` is {limit}, so the autoscaler lowers this target from {} to {limit}",
                target.str()
            );
            self.warn(
                target,
                message,
                format!("use {limit} or less, or raise `containerConcurrency`"),
            );
        }
    }

    /// The webhook compares the annotations with each other, and not with the cluster's defaults.
    fn check_bounds(&mut self) {
        let (least, most) = self.bounds();
        if most == 0 {
            return;
        }
        match (self.count(MIN_SCALE), self.count(MAX_SCALE)) {
            (Some((field, _)), None) if least > most => self.warn_above_maximum(field, most),
            (None, Some((field, _))) if least > most => {
                let message = format!(
                    "`min-scale` in `config-autoscaler` is {least}, which is above this `max-scale` annotation"
                );
                self.warn(field, message, format!("also set `{}`", MIN_SCALE.key()));
            }
            _ => {}
        }
        if let Some((field, activation)) = self.count(ACTIVATION_SCALE)
            && activation > most
        {
            self.warn_above_maximum(field, most);
        }
    }

    fn check_initial_scale(&mut self) {
        let (least, most) = self.bounds();
        let Some((field, initial)) = self.count(INITIAL_SCALE) else {
            let initial = self.template.parent.settings.autoscaler.initial_scale;
            if let Some((field, _)) = self.count(MAX_SCALE)
                && most != 0
                && initial > most.max(least)
            {
                let message = format!(
                    "`initial-scale` in `config-autoscaler` is {initial}, so {}",
                    self.start_above_maximum(initial, most)
                );
                let help = format!("also set `{}`, to {most} or less", INITIAL_SCALE.key());
                self.warn(field, message, help);
            }
            return;
        };
        if most != 0 && initial > most {
            let message = self.start_above_maximum(initial, most);
            let help = format!("use {most} or less, or raise `{}`", MAX_SCALE.key());
            self.warn(field, message, help);
        } else if initial < least {
            let message = format!(
                "an initial scale of {initial} has no effect, since a new Revision waits for its minimum scale of {least}"
            );
            self.warn(field, message, format!("remove it, or use {least} or more"));
        }
    }

    /// The KPA's `scale` raises the minimum until the Revision is ready, and `applyBounds` lets the minimum exceed the
    /// maximum. An HPA gets only the minimum and the maximum, not the initial scale.
    fn start_above_maximum(&self, initial: i64, most: i64) -> String {
        if self.template.autoscaler_class() == HPA {
            format!(
                "a new Revision needs {initial} pods to become ready, and may never get them, since the HPA scales it down to its maximum of {most}"
            )
        } else {
            format!(
                "a new Revision starts {initial} pods, which exceeds its maximum of {most} until they are ready"
            )
        }
    }

    /// Checks for scale-to-zero annotations on a Revision that never scales to zero.
    fn check_zero(&mut self) {
        let (least, _) = self.bounds();
        let cause = if least > 0 {
            "its minimum scale is above zero"
        } else if !self.template.parent.settings.autoscaler.scale_to_zero {
            "`enable-scale-to-zero` is off in `config-autoscaler`"
        } else {
            return;
        };
        if let Some((field, 0)) = self.count(MIN_SCALE) {
            let message = format!("this Revision keeps one pod, since {cause}");
            self.warn(field, message, "write 1, or turn `enable-scale-to-zero` on");
        }
        let retention = POD_RETENTION.duration(self.template.annotations.map());
        if let Some(field) = self.field(POD_RETENTION)
            && retention.is_some_and(|period| period.nanos > 0)
        {
            let message = format!(
                "`scale-to-zero-pod-retention-period` has no effect: the Revision never scales to zero, since {cause}"
            );
            let help = format!(
                "remove it; `{}` delays any scale-down",
                SCALE_DOWN_DELAY.key()
            );
            self.warn(field, message, help);
        }
    }

    fn warn_above_maximum(&mut self, field: Field, most: i64) {
        let message = format!(
            "`max-scale` in `config-autoscaler` is {most}, which is below the scale that this annotation asks for"
        );
        self.warn(field, message, format!("also set `{}`", MAX_SCALE.key()));
    }

    fn bounds(&self) -> (i64, i64) {
        let autoscaler = &self.template.parent.settings.autoscaler;
        autoscaler.bounds(self.template.annotations.map(), true)
    }

    fn field(&self, annotation: Annotation) -> Option<Field<'doc>> {
        annotation.field(self.template.annotations)
    }

    fn count(&self, annotation: Annotation) -> Option<(Field<'doc>, i64)> {
        let field = self.field(annotation)?;
        Some((field, field.str().parse().ok()?))
    }

    fn warn(&mut self, field: Field, message: impl Into<String>, help: impl Into<String>) {
        self.diagnostics
            .warning(Code::IgnoredScaling, field, message, help);
    }
}
