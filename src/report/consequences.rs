//! The effects of a change, worded once for both text and Markdown. A group shows the effects on each member.

use super::detail::Detail;
use super::effect::{Effect, alarm, merged};
use super::style::{ALARM, BOLD, CHANGED, DIM, LABEL, Line, REMOVED};
use super::words::{MAX_NAMES, shares, span};
use super::{cost, urls};
use crate::diff::{Action, Block, Member, NewRevision, RiskKind, Target, Traffic, Trigger};
use crate::redact;

/// The line that says whether there is a new Revision. A guessed name is left out unless another line refers to it.
pub(super) fn revision(block: &Block) -> Option<Line> {
    let first = &block.members[0];
    let Some(new) = first.section.new_revisions.first() else {
        let line = Line::styled_unescaped(LABEL, "no new revision");
        return first.section.keeps_revision.then_some(line);
    };
    let reason = match new.trigger {
        Trigger::Created => return None,
        Trigger::Template => "",
        Trigger::Recreated => ", because its owner is deleted and made again",
        Trigger::Missing => ", because the cluster has no Revision of the current template",
    };
    let mut line = Line::styled_unescaped(LABEL, "new revision");
    let mut all = block.sections().flat_map(|it| &it.new_revisions);
    if unnamed_revision(first).is_none() && all.all(|other| other.name == new.name) {
        line = line.unescaped(" ").add(BOLD, &new.name);
        if first.review.guesses_number(new) {
            line = line.add_unescaped(DIM, " (the number is a guess)");
        }
    }
    Some(line.unescaped(reason))
}

/// The new Revision, if the report omits its name. Without live state its number is a guess, so the name is shown only
/// if the traffic split is edited too.
fn unnamed_revision<'a>(member: &Member<'a>) -> Option<&'a NewRevision> {
    let new = member.section.new_revisions.first()?;
    let is_guess = member.review.guesses_number(new);
    (is_guess && member.risk(RiskKind::Traffic).is_none()).then_some(new)
}

/// Whether the traffic line makes the line from `revision` redundant.
pub(super) fn traffic_line_covers_revision(member: &Member) -> bool {
    let has_causes = unnamed_revision(member).is_some_and(|new| !new.causes.is_empty());
    has_causes && !traffic(member).is_empty()
}

/// Every effect except the new Revision.
pub(super) fn effects(block: &Block, detail: Detail) -> Vec<Effect> {
    let members = &block.members;
    let mut effects = merged(members, "image", detail, |member| {
        let images = member.section.first_images().into_iter();
        let line = |image| Line::styled(BOLD, redact::message(image));
        images.map(line).collect()
    });
    effects.extend(merged(members, "traffic", detail, traffic));
    effects.extend(urls::effects(members, detail));
    effects.extend(merged(members, "target", detail, |member| {
        member.section.targets.iter().map(target).collect()
    }));
    effects.extend(merged(members, "restart", detail, restart));
    effects.extend(merged(members, "collected", detail, collected));
    effects.extend(cost::effect(block));
    effects
}

fn target(target: &Target) -> Line {
    let mut line = Line::default();
    if let Some(before) = &target.before {
        line = line.plain(before).unescaped(" → ");
    }
    line = line.add(BOLD, &target.after);
    if target.becomes_public {
        line = alarm(line, "becomes public", ", although it is cluster-local");
    }
    line
}

fn restart(member: &Member) -> Vec<Line> {
    let revisions = &member.section.restarted;
    let line =
        Line::styled_unescaped(CHANGED, "the pods of ").names(CHANGED, revisions, revisions.len());
    Vec::from_iter((!revisions.is_empty()).then_some(line))
}

fn collected(member: &Member) -> Vec<Line> {
    let revisions = &member.section.collected;
    let names = Line::default().names(REMOVED, revisions, revisions.len());
    let line = names.add_unescaped(DIM, "  (deleted under config-gc)");
    Vec::from_iter((!revisions.is_empty()).then_some(line))
}

pub(super) fn traffic(member: &Member) -> Vec<Line> {
    let section = member.section;
    let mut lines = Vec::new();
    let mut new_revisions = section.new_revisions.iter();
    if let Some(pinned) = new_revisions.find_map(|new| new.pinned.as_ref()) {
        let line = Line::styled_unescaped(ALARM, "none to the new revision");
        lines.push(match pinned.is_empty() || section.main_shift().is_some() {
            true => line,
            false => line.unescaped(": it stays with ").plain(shares(pinned)),
        });
    }
    // Skip a tag with the same split as its Route, and the first Revision of a new Service, which always gets all the
    // traffic.
    let own = section.main_shift();
    for shift in &section.shifts {
        let repeats = !shift.host.is_empty() && own.is_some_and(|own| own.after == shift.after);
        let is_first = section.action == Some(Action::Add) && shift.after.len() == 1;
        let has_all = is_first && !section.new_revisions.is_empty();
        if !repeats && !has_all {
            lines.push(split(shift, unnamed_revision(member)));
        }
    }
    lines
}

fn split(shift: &Traffic, unnamed: Option<&NewRevision>) -> Line {
    let mut line = Line::default();
    if !shift.host.is_empty() {
        line = line.add_unescaped(DIM, "host ");
        line = line.add(DIM, &shift.host).add_unescaped(DIM, ": ");
    }
    let new = unnamed.and_then(|new| shift.after.iter().find(|it| it.revision_name == new.name));
    if let Some(share) = new {
        line = line.add_unescaped(BOLD, format!("{}% to the new revision", share.percent));
    } else {
        if !shift.before.is_empty() {
            line = line.plain(shares(&shift.before)).unescaped(" → ");
        }
        line = line.add(BOLD, shares(&shift.after));
    }
    if let Some(pace) = &shift.rollout {
        line = line.unescaped(",");
        if shift.before.is_empty() && new.is_none() {
            line = line.unescaped(" moving from ").plain(&pace.from);
        }
        let (step, duration) = (pace.step_percent, span(pace.seconds));
        line = line.unescaped(format!(" in steps of {step}% over {duration}"));
    }
    if !shift.unknown.is_empty() {
        line = line.add_unescaped(CHANGED, "  (the template of ");
        line = line.names(CHANGED, &shift.unknown, MAX_NAMES);
        line = line.add_unescaped(CHANGED, " is unknown)");
    }
    line
}
