//! `config-observability` and `config-logging`, which reach the queue-proxy through its environment.

use serde::Serialize;

use super::reader::Reader;
use crate::value::{Text, Value, go_json};

/// The format of Knative's request log, which is part of every queue-proxy's environment.
const REQUEST_LOG_TEMPLATE: &str = concat!(
    r#"{"httpRequest": {"requestMethod": "{{.Request.Method}}", "requestUrl": "{{js .Request.RequestURI}}", "#,
    r#""requestSize": "{{.Request.ContentLength}}", "status": {{.Response.Code}}, "#,
    r#""responseSize": "{{.Response.Size}}", "userAgent": "{{js .Request.UserAgent}}", "#,
    r#""remoteIp": "{{js .Request.RemoteAddr}}", "serverIp": "{{.Revision.PodIP}}", "#,
    r#""referer": "{{js .Request.Referer}}", "latency": "{{.Response.Latency}}s", "#,
    r#""protocol": "{{.Request.Proto}}"}, "traceId": "{{.TraceID}}"}"#,
);

pub struct Observability {
    pub collect_var_log: bool,
    pub profiling: bool,
    /// All of it as JSON, byte for byte as the controller writes it.
    pub json: Text,
}

/// The fields of this and the next type are in the order of Knative's.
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
    sampling_rate: Option<Box<serde_json::value::RawValue>>,
}

impl Observability {
    pub(super) fn read(reader: &mut Reader) -> Self {
        let rate = reader.float("tracing-sampling-rate", "a number from 0 to 1", |rate| {
            (0.0..=1.0).contains(&rate)
        });
        // Go switches to an exponent later than serde_json does.
        let rate = rate.filter(|rate| *rate > 0.0).map(|rate| {
            if rate < 1e-6 {
                format!("{rate:e}")
            } else {
                rate.to_string()
            }
        });
        let config = Config {
            tracing: Exporter {
                sampling_rate: rate
                    .and_then(|rate| serde_json::value::RawValue::from_string(rate).ok()),
                ..exporter(reader, "tracing-protocol", "tracing-endpoint", "stdout")
            },
            metrics: Exporter {
                export_interval: interval(reader, "metrics-export-interval").into(),
                ..exporter(reader, "metrics-protocol", "metrics-endpoint", "prometheus")
            },
            runtime: Exporter {
                profiling: reader
                    .choice(&["runtime-profiling"], &["enabled", "disabled"])
                    .unwrap_or("disabled")
                    .into(),
                export_interval: interval(reader, "runtime-export-interval")
                    .unwrap_or(15_000_000_000)
                    .into(),
                ..Exporter::default()
            },
            request_metrics: Exporter {
                export_interval: interval(reader, "request-metrics-export-interval").into(),
                ..exporter(
                    reader,
                    "request-metrics-protocol",
                    "request-metrics-endpoint",
                    "prometheus",
                )
            },
            collect_var_log: reader.flag(&["logging.enable-var-log-collection"]).into(),
            url_template: reader.text(&["logging.revision-url-template"]).into(),
            enable_request_log: reader.flag(&["logging.enable-request-log"]).into(),
            request_log_template: request_log_template(reader).into(),
            enable_probe_request_log: reader.flag(&["logging.enable-probe-request-log"]).into(),
        };
        if config.enable_request_log.is_true() && config.request_log_template.is_empty() {
            reader.invalid(
                "logging.request-log-template",
                "is empty, though the request log is on",
                "remove the key to get the usual format",
            );
        }
        Self {
            collect_var_log: config.collect_var_log.is_true(),
            profiling: config.runtime.profiling.str() == "enabled",
            json: go_json(&config).into(),
        }
    }
}

/// `local` is the protocol, besides `none`, that needs no endpoint.
fn exporter(
    reader: &mut Reader,
    protocol_key: &'static str,
    endpoint_key: &'static str,
    local: &'static str,
) -> Exporter {
    let protocol = reader
        .choice(&[protocol_key], &["none", "grpc", "http/protobuf", local])
        .unwrap_or("none");
    let endpoint = reader.text(&[endpoint_key]).unwrap_or_default();
    match protocol {
        "grpc" | "http/protobuf" if endpoint.is_empty() => reader.invalid(
            protocol_key,
            "needs an endpoint",
            &format!("set `{endpoint_key}`"),
        ),
        "none" | "stdout" if !endpoint.is_empty() => {
            reader.invalid(
                endpoint_key,
                &format!("cannot be set while the protocol is `{protocol}`"),
                &format!("remove it, or change `{protocol_key}`"),
            );
        }
        _ => {}
    }
    Exporter {
        protocol: protocol.into(),
        endpoint: endpoint.into(),
        ..Exporter::default()
    }
}

fn interval(reader: &mut Reader, key: &'static str) -> Option<i64> {
    reader
        .duration(&[key], "a duration, such as `60s`", |interval| {
            interval.nanos >= 0
        })
        .map(|interval| interval.nanos)
}

fn request_log_template<'a>(reader: &mut Reader<'a>) -> &'a str {
    let parses = |text: &&str| gotmpl::Template::new("log").parse(text).is_ok();
    reader
        .parsed_text(
            &["logging.request-log-template"],
            "a valid Go template",
            |text| Some(text).filter(parses),
        )
        .unwrap_or(REQUEST_LOG_TEMPLATE)
}

pub struct Logging {
    pub zap_config: Text,
    pub queue_proxy_level: Text,
}

impl Logging {
    pub(super) fn read(reader: &mut Reader) -> Self {
        let mut queue_proxy_level = Text::default();
        for (key, level) in reader
            .data()
            .iter()
            .filter(|(key, _)| key.starts_with("loglevel."))
        {
            let level = level.str().to_lowercase().replace("warning", "warn");
            if ![
                "", "debug", "info", "warn", "error", "dpanic", "panic", "fatal",
            ]
            .contains(&level.as_str())
            {
                reader.invalid(
                    key,
                    "is not a log level",
                    "use `debug`, `info`, `warn` or `error`",
                );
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
