//! A timeout that never takes effect, because another timeout is shorter.

use super::written::Template;
use crate::diagnostic::{Code, Diagnostics, Example, Explanation};
use crate::kube::duration::Duration;

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "A request ends before the timeout that the manifest gives it",
    reason: "Three timers run for each request, and the first to expire gives a 504: `timeoutSeconds` for the \
        whole request, `responseStartTimeoutSeconds` until the first byte of the response, and `idleTimeoutSeconds` \
        between bytes. A timeout that the manifest does not set comes from `config-defaults`. With default settings the first byte is due within 300 seconds, however high `timeoutSeconds` is. Kourier and Contour can be configured \
        with timeouts of their own.",
    example: Example::check(&[(
        "service.yaml",
        "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
spec:
  template:
    spec:
      timeoutSeconds: 600
      containers:
      - image: registry.example/hello:v1
",
    )]),
    remedy: "Set the other timeout too. If you want the shorter timeout, set it explicitly to silence the \
        warning.",
};

const WHOLE: &str = "timeoutSeconds";
const RESPONSE_START: &str = "responseStartTimeoutSeconds";
const IDLE: &str = "idleTimeoutSeconds";

/// The gateways' own timeouts, which are off by default. Each row has the ConfigMap, the key, and the equivalent field
/// of a Revision.
const OF_GATEWAYS: [(&str, &str, &str); 3] = [
    ("config-kourier", "stream-idle-timeout", IDLE),
    ("config-contour", "timeout-policy-idle", IDLE),
    ("config-contour", "timeout-policy-response", WHOLE),
];

pub(super) fn check(template: &Template, diagnostics: &mut Diagnostics) {
    check_defaults(template, diagnostics);
    check_gateway(template, diagnostics);
    check_not_above(template, RESPONSE_START, WHOLE, diagnostics);
    check_not_above(template, IDLE, WHOLE, diagnostics);
    // The idle timer starts with the request, and not with the response.
    if template.spec[RESPONSE_START].int() <= template.admitted_spec[WHOLE].int() {
        check_not_above(template, RESPONSE_START, IDLE, diagnostics);
    }
}

/// Warns if a default timeout is shorter than the manifest's `timeoutSeconds`.
fn check_defaults(template: &Template, diagnostics: &mut Diagnostics) {
    let whole = template.spec[WHOLE].int();
    let defaults = &template.parent.settings.defaults;
    for (field, seconds, until) in [
        (
            RESPONSE_START,
            defaults.response_start_timeout_seconds,
            "whose response has not started within",
        ),
        (
            IDLE,
            defaults.idle_timeout_seconds,
            "whose response is idle for",
        ),
    ] {
        if (1..whole).contains(&seconds) && !template.spec[field].exists() {
            let message = format!(
                "`{WHOLE}` is {whole}, but {}Knative ends a request {until} {seconds} seconds",
                template.parent.with_default_settings()
            );
            let help = format!("add `{field}: {whole}`; {}", default_hint(field));
            diagnostics.warning(Code::ShortTimeout, template.spec.at(WHOLE), message, help);
        }
    }
}

fn check_gateway(template: &Template, diagnostics: &mut Diagnostics) {
    let whole = template.spec[WHOLE].int();
    if whole == 0 {
        return;
    }
    for (config_map, key, counterpart) in OF_GATEWAYS {
        let setting = template.parent.settings.config_maps.value(config_map, key);
        let seconds = Duration::parse(setting.str()).map_or(0, Duration::seconds);
        let is_ended_anyway = (1..=seconds).contains(&template.admitted_spec[counterpart].int());
        if (1..whole).contains(&seconds) && !is_ended_anyway {
            let which = if counterpart == IDLE { "an idle" } else { "a" };
            let message = format!(
                "`{WHOLE}` is {whole}, but the gateway ends {which} request after {seconds} seconds"
            );
            let help = format!("raise `{key}` in `{config_map}`, or lower `{counterpart}`");
            diagnostics.warning(Code::ShortTimeout, template.spec.at(WHOLE), message, help);
        }
    }
}

fn check_not_above(
    template: &Template,
    longer: &'static str,
    shorter: &str,
    diagnostics: &mut Diagnostics,
) {
    let wanted = template.spec[longer].int();
    let seconds = template.admitted_spec[shorter].int();
    if !(1..wanted).contains(&seconds) {
        return;
    }
    let mut help = format!("set `{shorter}` to {wanted} or more");
    let mut place = "";
    if template.spec[shorter].is_empty() {
        // `check_defaults` already warns of the default idle timeout.
        if shorter == IDLE && template.spec[WHOLE].exists() {
            return;
        }
        help = format!("{help}; {}", default_hint(shorter));
        place = template.parent.with_default_settings();
    }
    let message = format!(
        "{place}`{shorter}` ends a request after {seconds} seconds, before the `{longer}` of {wanted} can expire"
    );
    diagnostics.warning(Code::ShortTimeout, template.spec.at(longer), message, help);
}

fn default_hint(field: &str) -> String {
    let setting = match field {
        RESPONSE_START => "revision-response-start-timeout-seconds",
        IDLE => "revision-idle-timeout-seconds",
        _ => "revision-timeout-seconds",
    };
    format!("without it, `{setting}` in `config-defaults` applies")
}
