//! A traffic list. Mirrors `validateTrafficList`.

use crate::diagnostic::{Code, Findings};
use crate::kube::Kind;
use crate::kube::names::Form;
use crate::kube::validation::rules::{exactly_one, in_range, unique};
use crate::value::{Field, FieldPath};

pub(super) fn validate(traffic: Field, kind: Kind, findings: &mut Findings) {
    let total: i128 = traffic
        .each()
        .map(|target| i128::from(target["percent"].int()))
        .sum();
    if total != 100 {
        let help = if traffic.is_empty() {
            "add `traffic`, with a target that has `percent: 100`"
        } else {
            "adjust them; a target without `percent` gets 0"
        };
        findings.error(
            Code::InvalidValue,
            traffic,
            format!("the traffic percentages add up to {total}, not 100"),
            help,
        );
    }
    unique(
        traffic.each().map(|target| target.at("tag")),
        "tag",
        findings,
    );
    for (index, each) in traffic.each().enumerate() {
        target(each, kind, findings);
        if let Some(tag) = each
            .get("tag")
            .filter(|tag| !Form::LetterFirstLabel.fits(tag.str()))
        {
            Form::LetterFirstLabel.check(tag, "tag", findings);
            findings.reported_as(FieldPath::from(traffic).key("tag").index(index));
        }
    }
}

fn target(target: Field, kind: Kind, findings: &mut Findings) {
    in_range(target.at("percent"), 0..=100, findings);
    if kind == Kind::Route {
        exactly_one(
            target,
            &["configurationName", "revisionName"],
            "a Route's target",
            findings,
        );
    } else if let Some(name) = target.get("configurationName") {
        let message = "a Service routes only to its own Configuration";
        findings.error(
            Code::UnsupportedField,
            name,
            message,
            "write `latestRevision: true` instead, or use a Route",
        );
    }
    Form::Qualified.check_if_set(target.at("revisionName"), "Revision name", findings);
    Form::Qualified.check_if_set(
        target.at("configurationName"),
        "Configuration name",
        findings,
    );
    let latest = target.at("latestRevision");
    match (latest.is_true(), target["revisionName"].exists()) {
        (true, true) => findings.error(
            Code::Conflict,
            latest,
            "a target cannot both name a Revision and follow the latest",
            "remove `latestRevision` or `revisionName`",
        ),
        (false, false) => findings.error(
            Code::Conflict,
            latest,
            "this target neither names a Revision nor follows the latest",
            "add `revisionName`, or remove `latestRevision`",
        ),
        _ => {}
    }
    if let Some(url) = target.get("url").filter(|url| !url.is_empty()) {
        findings.error(
            Code::UnsupportedField,
            url,
            "a target's `url` is something that Knative reports",
            "remove it; to get a URL for this target, give it a `tag`",
        );
    }
}
