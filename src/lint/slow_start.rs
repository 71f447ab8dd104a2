//! Probes that take longer than Knative waits.

use super::written::Template;
use crate::api::keys::{self, autoscaling};
use crate::api::revision::WrittenSpec;
use crate::diagnostic::example_files::service;
use crate::diagnostic::{Code, Diagnostics, Example, Explanation};
use crate::value::Field;

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "A probe takes longer than Knative waits for the pod",
    reason: "Knative fails a Revision whose first pods are not ready within the progress deadline, which is ten minutes by default. The deadline does not depend on the probes. So a probe with a longer initial delay \
        never passes in time, and a startup probe that allows more time is cut short. Also, a request that wakes a \
        Revision from zero waits no longer than its shortest timeout.",
    example: Example::check(&[(
        "service.yaml",
        service![
            "        startupProbe:",
            "          tcpSocket:",
            "            port: 8080",
            "          periodSeconds: 10",
            "          failureThreshold: 120",
        ],
    )]),
    remedy: "Shorten the probe, or set the annotation `serving.knative.dev/progress-deadline` on the template. \
        Allow for both the probe and the image pull.",
};

/// Kubernetes' defaults for a probe.
const PERIOD_SECONDS: i64 = 10;
const FAILURE_THRESHOLD: i64 = 3;

/// All of these timeouts count down while the activator holds a request.
const TIMEOUTS: [&str; 3] = [
    "timeoutSeconds",
    "responseStartTimeoutSeconds",
    "idleTimeoutSeconds",
];

/// How long a probe can keep a pod from being ready.
struct Wait<'a> {
    seconds: i64,
    field: Field<'a>,
    probe: &'static str,
}

pub(super) fn check(template: &Template, diagnostics: &mut Diagnostics) {
    let deadline = deadline(template);
    let delay = longest_delay(template);
    if let Some(delay) = &delay
        && delay.seconds >= deadline
    {
        let what = format!("this {} probe cannot pass in less than", delay.probe);
        warn_of_deadline(template, &what, delay, diagnostics);
        return;
    }
    for container in template.spec.at("containers").each() {
        if let Some(allowance) = allowance(container)
            && allowance.seconds > deadline
        {
            warn_of_deadline(
                template,
                "this startup probe allows",
                &allowance,
                diagnostics,
            );
        }
    }
    if let Some(delay) = delay {
        check_cold_start(template, &delay, diagnostics);
    }
}

fn deadline(template: &Template) -> i64 {
    let own = keys::PROGRESS_DEADLINE.duration(template.annotations.map());
    let of_cluster = template.parent.settings.deployment.progress_deadline;
    // Admission rejects zero, so it needs no warning here.
    match own.unwrap_or(of_cluster).seconds() {
        ..=0 => i64::MAX,
        seconds => seconds,
    }
}

fn warn_of_deadline(template: &Template, what: &str, wait: &Wait, diagnostics: &mut Diagnostics) {
    let key = keys::PROGRESS_DEADLINE.key();
    let has_own = template.annotations.get(key).is_some();
    let place = if has_own {
        ""
    } else {
        template.parent.with_default_settings()
    };
    let message = format!(
        "{what} {} seconds, but {place}Knative fails the Revision at its progress deadline of {} seconds",
        wait.seconds,
        deadline(template)
    );
    let help = format!(
        "set the annotation `{key}` of the template above `{}s`, or shorten the probe",
        wait.seconds
    );
    diagnostics.warning(Code::SlowStart, wait.field, message, help);
}

/// The least time in which the slowest probe can pass. The delays of all probes count from the container's start.
fn longest_delay<'a>(template: &Template<'a>) -> Option<Wait<'a>> {
    let mut longest = None;
    let mut most_seconds = 0;
    for container in template.spec.at("containers").each() {
        // The queue-proxy ignores the timing fields of a sidecar's readiness probe. The kubelet runs an `exec` probe.
        let is_readiness_timed = WrittenSpec(&template.spec).serves(&container)
            || container["readinessProbe"]["exec"].exists();
        for (key, name, is_timed) in [
            ("startupProbe", "startup", true),
            ("readinessProbe", "readiness", is_readiness_timed),
        ] {
            let Some(probe) = container.get(key) else {
                continue;
            };
            let seconds = after_periods(probe, probe["successThreshold"].int().max(1) - 1);
            if is_timed && seconds > most_seconds {
                most_seconds = seconds;
                let field = probe.get("initialDelaySeconds").unwrap_or(probe);
                longest = Some(Wait {
                    seconds,
                    field,
                    probe: name,
                });
            }
        }
    }
    longest
}

/// The time after which the kubelet gives up on a container's startup probe.
fn allowance(container: Field<'_>) -> Option<Wait<'_>> {
    let probe = container.get("startupProbe")?;
    let failures = match probe["failureThreshold"].int() {
        0 => FAILURE_THRESHOLD,
        written => written,
    };
    Some(Wait {
        seconds: after_periods(probe, failures),
        field: probe.get("failureThreshold").unwrap_or(probe),
        probe: "startup",
    })
}

fn after_periods(probe: Field, count: i64) -> i64 {
    let period = match probe["periodSeconds"].int() {
        0 => PERIOD_SECONDS,
        written => written,
    };
    let delay = probe["initialDelaySeconds"].int();
    delay.saturating_add(period.saturating_mul(count))
}

fn check_cold_start(template: &Template, delay: &Wait, diagnostics: &mut Diagnostics) {
    let timeouts = TIMEOUTS.map(|name| (name, template.admitted_spec[name].int()));
    let mut exceeded = timeouts
        .into_iter()
        .filter(|(_, seconds)| (1..=delay.seconds).contains(seconds));
    let Some((name, timeout)) = exceeded.next() else {
        return;
    };
    let autoscaler = &template.parent.settings.autoscaler;
    let (least, _) = autoscaler.bounds(template.annotations.map(), true);
    let scales_to_zero =
        least == 0 && autoscaler.scale_to_zero && template.autoscaler_class() == autoscaling::KPA;
    if scales_to_zero && waits_for_kubelet(template) {
        let message = format!(
            "this {} probe keeps a new pod unready for {} seconds, so a request that scales the Revision from zero times out after {timeout} seconds",
            delay.probe, delay.seconds
        );
        let help = format!(
            "raise `{name}`, shorten the delay, or set `{}` to 1",
            autoscaling::MIN_SCALE.key()
        );
        diagnostics.warning(Code::SlowStart, delay.field, message, help);
    }
}

/// Whether a request has to wait for the kubelet's probes. If not, the activator probes a new pod itself, and ignores
/// the initial delay.
fn waits_for_kubelet(template: &Template) -> bool {
    let spec = WrittenSpec(&template.spec);
    spec.containers().iter().any(|container| {
        let has_command = spec.serves(container) && container["readinessProbe"]["exec"].exists();
        has_command || container["startupProbe"].exists()
    })
}
