//! Metrics and tracing as Knative had them before OpenTelemetry: other keys of `config-observability`, and
//! `config-tracing`. Each reaches the queue-proxy in a variable of its own.

use super::reader::Reader;
use super::release::Releases;
use crate::value::Text;

/// The webhook went on checking `config-tracing` for one release after the controller had stopped reading it.
pub(super) const CHECKS_TRACING: Releases = Releases::before("1.20");

const PROMETHEUS_PERIOD_SECONDS: i64 = 5;
const OPEN_CENSUS_PERIOD_SECONDS: i64 = 60;

#[derive(Default)]
pub struct RequestMetrics {
    pub backend: Text,
    pub period_seconds: i64,
    pub collector_address: Text,
}

impl RequestMetrics {
    pub(super) fn read(reader: &mut Reader) -> Self {
        let backend = reader.text(&["metrics.request-metrics-backend-destination"]);
        let backend = backend.unwrap_or("prometheus".into());
        let usual_period = match backend.as_str() {
            "opencensus" => OPEN_CENSUS_PERIOD_SECONDS,
            _ => PROMETHEUS_PERIOD_SECONDS,
        };
        // An empty value means the default for this key, but is an error for `own_key` below.
        let general_period = match reader.find(&["metrics.reporting-period-seconds"]) {
            None | Some((_, "")) => None,
            Some((key, _)) => reader.integer(&[key], i64::MIN),
        };
        let own_key = "metrics.request-metrics-reporting-period-seconds";
        let own_period = reader.integer(&[own_key], i64::MIN);
        let address = reader.text(&["metrics.opencensus-address"]);
        Self {
            backend,
            period_seconds: own_period.or(general_period).unwrap_or(usual_period),
            collector_address: address.unwrap_or_default(),
        }
    }
}

#[derive(Default)]
pub struct Tracing {
    pub backend: &'static str,
    pub zipkin_endpoint: Text,
    pub debug: bool,
    /// As Go prints it.
    pub sample_rate: String,
}

impl Tracing {
    pub(super) fn read(reader: &mut Reader) -> Self {
        let (key, backend) = backend(reader);
        let zipkin_endpoint = reader.text(&["zipkin-endpoint"]).unwrap_or_default();
        if backend == "zipkin" && zipkin_endpoint.is_empty() {
            reader.invalid(key, "needs an endpoint", "set `zipkin-endpoint`");
        }
        // Knative only asks whether the rate is outside its range, which NaN never is.
        let is_fraction = |rate: f64| rate.is_nan() || (0.0..=1.0).contains(&rate);
        let rate = reader.float("sample-rate", "a number from 0 to 1", is_fraction);
        Self {
            backend,
            zipkin_endpoint,
            debug: reader.flag(&["debug"]).unwrap_or(false),
            sample_rate: as_go_prints(rate.unwrap_or(0.1)),
        }
    }
}

/// Returns (the key that chose the backend, the backend). The older key `enable` is read only if `backend` is absent.
fn backend(reader: &mut Reader) -> (&'static str, &'static str) {
    if reader.find(&["backend"]).is_some() {
        let known = |text| ["zipkin", "none"].into_iter().find(|name| *name == text);
        let backend = reader.parsed(&["backend"], "`zipkin` or `none`", known);
        ("backend", backend.unwrap_or("none"))
    } else if reader.flag(&["enable"]) == Some(true) {
        ("enable", "zipkin")
    } else {
        ("enable", "none")
    }
}

/// Below 0.0001, Go prints an exponent of at least two digits.
fn as_go_prints(rate: f64) -> String {
    if rate > 0.0
        && rate < 1e-4
        && let Some((digits, exponent)) = format!("{rate:e}").split_once("e-")
    {
        return format!("{digits}e-{exponent:0>2}");
    }
    rate.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_printed_as_go_prints_it() {
        for (rate, want) in [
            (0.0, "0"),
            (1.0, "1"),
            (0.0001, "0.0001"),
            (0.000025, "2.5e-05"),
            (1e-12, "1e-12"),
        ] {
            assert_eq!(as_go_prints(rate), want);
        }
    }
}
