//! A traffic list. Mirrors `validateTrafficList`.

use crate::diagnostic::{Code, Diagnostics};
use crate::kube::Kind;
use crate::kube::names::Form;
use crate::kube::validation::rules::{exactly_one, in_range, unique};
use crate::value::Field;

pub(super) fn validate(traffic: Field, kind: Kind, diagnostics: &mut Diagnostics) {
    let percents = traffic.at_each("percent");
    let total: i128 = percents.map(|percent| i128::from(percent.int())).sum();
    // A percentage that is out of range has an error of its own.
    let is_in_range = |percent: Field| (0..=100).contains(&percent.int());
    if total != 100 && traffic.at_each("percent").all(is_in_range) {
        let help = if traffic.is_empty() {
            "add `traffic`, with a target that has `percent: 100`"
        } else {
            "adjust them; a target without `percent` gets 0"
        };
        let message = format!("the traffic percentages add up to {total}, not 100");
        diagnostics.error(Code::InvalidValue, traffic, message, help);
    }
    unique(traffic.at_each("tag"), "tag", diagnostics);
    for (index, field) in traffic.each().enumerate() {
        target(field, kind, diagnostics);
        if let Some(tag) = field.get("tag")
            && !Form::LetterFirstLabel.fits(tag.str())
        {
            Form::LetterFirstLabel.check(tag, "tag", diagnostics);
            // The webhook has these two steps the wrong way round.
            diagnostics.reported_as(traffic.path().key("tag").index(index));
        }
    }
}

fn target(target: Field, kind: Kind, diagnostics: &mut Diagnostics) {
    in_range(target.at("percent"), 0..=100, diagnostics);
    if kind == Kind::Route {
        exactly_one(
            target,
            &["configurationName", "revisionName"],
            "a Route's target",
            diagnostics,
        );
    } else if let Some(name) = target.get("configurationName") {
        let message = "a Service routes only to its own Configuration";
        diagnostics.error(
            Code::UnsupportedField,
            name,
            message,
            "write `latestRevision: true` instead, or use a Route",
        );
    }
    Form::Qualified.check_if_set(target.at("revisionName"), "Revision name", diagnostics);
    Form::Qualified.check_if_set(
        target.at("configurationName"),
        "Configuration name",
        diagnostics,
    );
    let latest = target.at("latestRevision");
    let is_pinned = target["revisionName"].exists();
    if latest.is_true() && is_pinned {
        let message = "a target cannot both name a Revision and follow the latest";
        let help = "remove `latestRevision` or `revisionName`";
        diagnostics.error(Code::Conflict, latest, message, help);
    } else if !latest.is_true() && !is_pinned {
        let message = "this target neither names a Revision nor follows the latest";
        let help = "add `revisionName`, or remove `latestRevision`";
        diagnostics.error(Code::Conflict, latest, message, help);
    }
    let url = target.at("url");
    if !url.is_empty() {
        diagnostics.error(
            Code::UnsupportedField,
            url,
            "a target's `url` is set only by Knative, in the status",
            "remove it; to get a URL for this target, give it a `tag`",
        );
    }
}
