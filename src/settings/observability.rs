//! `config-observability` and `config-logging`, which reach the queue-proxy through its environment.

use serde::Serialize;
use serde_json::value::RawValue;

use super::history::OPEN_CENSUS;
use super::open_census::RequestMetrics;
use super::reader::Reader;
use super::release::Releases;
use crate::go::template::check_syntax;
use crate::kube::duration::Duration;
use crate::value::{Text, Value, go_json};

/// The format of Knative's request log, which is part of every queue-proxy's environment, up to the trace ID.
const REQUEST_LOG_START: &str = concat!(
    r#"{"httpRequest": {"requestMethod": "{{.Request.Method}}", "requestUrl": "{{js .Request.RequestURI}}", "#,
    r#""requestSize": "{{.Request.ContentLength}}", "status": {{.Response.Code}}, "#,
    r#""responseSize": "{{.Response.Size}}", "userAgent": "{{js .Request.UserAgent}}", "#,
    r#""remoteIp": "{{js .Request.RemoteAddr}}", "serverIp": "{{.Revision.PodIP}}", "#,
    r#""referer": "{{js .Request.Referer}}", "latency": "{{.Response.Latency}}s", "#,
    r#""protocol": "{{.Request.Proto}}"}, "traceId": "#,
);
const REQUEST_LOG_TEMPLATE: &str = "logging.request-log-template";
const TRACE_ID_FROM_HEADER: Releases = Releases::before("1.21");

const RUNTIME_EXPORT_INTERVAL: Duration = Duration::from_secs(15);
const LOG_LEVELS: [&str; 8] = [
    "", "debug", "info", "warn", "error", "dpanic", "panic", "fatal",
];

pub struct Observability {
    pub collect_var_log: bool,
    pub profiling: bool,
    pub logs_requests: bool,
    pub logs_probes: bool,
    pub request_log_template: Text,
    /// Only before OpenTelemetry.
    pub request_metrics: RequestMetrics,
    /// Only with OpenTelemetry: all of it as JSON, byte for byte as the controller writes it.
    pub json: Text,
}

/// The fields here and in `Exporter` are in the order of Knative's Go structs, so that the JSON is identical.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Config {
    tracing: Exporter,
    metrics: Exporter,
    runtime: Exporter,
    request_metrics: Exporter,
    #[serde(
        rename = "EnableVarLogCollection",
        skip_serializing_if = "Value::is_empty"
    )]
    collect_var_log: Value,
    #[serde(rename = "LoggingURLTemplate", skip_serializing_if = "Value::is_empty")]
    url_template: Value,
    #[serde(skip_serializing_if = "Value::is_empty")]
    enable_request_log: Value,
    #[serde(skip_serializing_if = "Value::is_empty")]
    request_log_template: Value,
    #[serde(skip_serializing_if = "Value::is_empty")]
    enable_probe_request_log: Value,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Exporter {
    #[serde(skip_serializing_if = "Value::is_empty")]
    protocol: Value,
    #[serde(skip_serializing_if = "Value::is_empty")]
    endpoint: Value,
    #[serde(skip_serializing_if = "Value::is_empty")]
    profiling: Value,
    #[serde(skip_serializing_if = "Value::is_empty")]
    export_interval: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    sampling_rate: Option<Box<RawValue>>,
}

impl Observability {
    pub(super) fn read(reader: &mut Reader) -> Self {
        let mut flag = |key| reader.flag(&[key]).unwrap_or(false);
        let mut settings = Self {
            collect_var_log: flag("logging.enable-var-log-collection"),
            profiling: false,
            logs_requests: flag("logging.enable-request-log"),
            logs_probes: flag("logging.enable-probe-request-log"),
            request_log_template: request_log_template(reader),
            request_metrics: RequestMetrics::default(),
            json: Text::default(),
        };
        if settings.logs_requests && settings.request_log_template.is_empty() {
            reader.invalid(
                REQUEST_LOG_TEMPLATE,
                "is empty, though the request log is on",
                "remove the key to get the default format",
            );
        }
        if !settings.logs_requests {
            settings.check_ineffective_request_log(reader);
        }
        if reader.release.is_in(OPEN_CENSUS) {
            reader.accept(&[
                "logging.revision-url-template",
                "metrics.backend-destination",
            ]);
            settings.profiling = reader.flag(&["profiling.enable"]).unwrap_or(false);
            settings.request_metrics = RequestMetrics::read(reader);
        } else {
            let config = settings.open_telemetry(reader);
            settings.profiling = config.runtime.profiling.str() == "enabled";
            settings.json = go_json(&config).into();
        }
        settings
    }

    /// The queue-proxy looks at these two keys only while it logs requests.
    fn check_ineffective_request_log(&self, reader: &mut Reader) {
        let problem = "does nothing while the request log is off";
        let help = "also set `logging.enable-request-log: \"true\"`";
        let template = &self.request_log_template;
        if !template.is_empty() && !template.starts_with(REQUEST_LOG_START) {
            reader.warn_unintended(REQUEST_LOG_TEMPLATE, problem, help);
        }
        if self.logs_probes {
            reader.warn_unintended("logging.enable-probe-request-log", problem, help);
        }
    }

    fn open_telemetry(&self, reader: &mut Reader) -> Config {
        let mut tracing = exporter(reader, "tracing-protocol", "tracing-endpoint", "stdout");
        tracing.sampling_rate = sampling_rate(reader);

        let mut metrics = exporter(reader, "metrics-protocol", "metrics-endpoint", "prometheus");
        metrics.export_interval = interval(reader, "metrics-export-interval").into();

        let profiling = reader.choice(&["runtime-profiling"], &["enabled", "disabled"]);
        let runtime_interval = interval(reader, "runtime-export-interval");
        let runtime = Exporter {
            profiling: profiling.unwrap_or("disabled").into(),
            export_interval: runtime_interval
                .unwrap_or(RUNTIME_EXPORT_INTERVAL.nanos)
                .into(),
            ..Exporter::default()
        };

        let mut request_metrics = exporter(
            reader,
            "request-metrics-protocol",
            "request-metrics-endpoint",
            "prometheus",
        );
        request_metrics.export_interval =
            interval(reader, "request-metrics-export-interval").into();

        Config {
            tracing,
            metrics,
            runtime,
            request_metrics,
            collect_var_log: self.collect_var_log.into(),
            url_template: reader.text(&["logging.revision-url-template"]).into(),
            enable_request_log: self.logs_requests.into(),
            request_log_template: self.request_log_template.clone().into(),
            enable_probe_request_log: self.logs_probes.into(),
        }
    }
}

/// The rate as Go writes it in JSON. None for zero, which Go leaves out.
fn sampling_rate(reader: &mut Reader) -> Option<Box<RawValue>> {
    let is_fraction = |rate: f64| (0.0..=1.0).contains(&rate);
    let rate = reader.float("tracing-sampling-rate", "a number from 0 to 1", is_fraction)?;
    if rate == 0.0 {
        return None;
    }
    // Go uses an exponent only below 1e-6. serde_json does so for larger numbers too.
    let text = if rate < 1e-6 {
        format!("{rate:e}")
    } else {
        rate.to_string()
    };
    RawValue::from_string(text).ok()
}

/// `local` is the protocol, besides `none`, that needs no endpoint.
fn exporter(
    reader: &mut Reader,
    protocol_key: &'static str,
    endpoint_key: &'static str,
    local: &'static str,
) -> Exporter {
    let protocols = ["none", "grpc", "http/protobuf", local];
    let protocol = reader.choice(&[protocol_key], &protocols).unwrap_or("none");
    let endpoint = reader.text(&[endpoint_key]).unwrap_or_default();
    match protocol {
        "grpc" | "http/protobuf" if endpoint.is_empty() => {
            let help = format!("set `{endpoint_key}`");
            reader.invalid(protocol_key, "needs an endpoint", &help);
        }
        "none" | "stdout" if !endpoint.is_empty() => {
            let problem = format!("cannot be set while the protocol is `{protocol}`");
            let help = format!("remove it, or change `{protocol_key}`");
            reader.conflict(endpoint_key, protocol_key, &problem, &help);
        }
        _ => {}
    }
    Exporter {
        protocol: protocol.into(),
        endpoint: endpoint.into(),
        ..Exporter::default()
    }
}

/// In nanoseconds.
fn interval(reader: &mut Reader, key: &'static str) -> Option<i64> {
    let fits = |interval: Duration| interval.nanos >= 0;
    let interval = reader.duration(&[key], "a duration, such as `60s`", fits)?;
    Some(interval.nanos)
}

fn request_log_template(reader: &mut Reader) -> Text {
    if let Some(own) = reader.text(&[REQUEST_LOG_TEMPLATE]) {
        let Err(why) = check_syntax(&own) else {
            return own;
        };
        let problem = format!("is not a usable template: {why}");
        let help = "write a Go template, or remove the key to get the default format";
        reader.invalid(REQUEST_LOG_TEMPLATE, &problem, help);
    }
    let trace_id = if reader.release.is_in(TRACE_ID_FROM_HEADER) {
        r#"{{index .Request.Header "X-B3-Traceid"}}"#
    } else {
        "{{.TraceID}}"
    };
    format!(r#"{REQUEST_LOG_START}"{trace_id}"}}"#).into()
}

pub struct Logging {
    pub zap_config: Text,
    pub queue_proxy_level: Text,
}

impl Logging {
    pub(super) fn read(reader: &mut Reader) -> Self {
        reader.accept(&["loglevel.queueproxy"]);
        let mut queue_proxy_level = Text::default();
        for (key, level) in reader.data().iter() {
            if !key.starts_with("loglevel.") || reader.has_wrong_type(key) {
                continue;
            }
            let level = level.str().to_lowercase().replace("warning", "warn");
            if !LOG_LEVELS.contains(&level.as_str()) {
                let help = "use `debug`, `info`, `warn` or `error`";
                reader.invalid(key, "is not a log level", help);
            } else if key == "loglevel.queueproxy" {
                queue_proxy_level = level.into();
            }
        }
        let (_, zap_config) = reader.find(&["zap-logger-config"]).unwrap_or_default();
        Self {
            zap_config: zap_config.into(),
            queue_proxy_level,
        }
    }
}
