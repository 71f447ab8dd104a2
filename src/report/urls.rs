//! The URLs that a group's members gain and lose. Many URLs are merged by pattern, so that every domain is still shown.

use rustc_hash::FxHashSet;

use super::detail::Detail;
use super::effect::{Effect, MAX_IN_FULL, alarm, merged, merged_beyond};
use super::style::{ADDED, ALARM, DIM, Line, REMOVED};
use crate::diff::{Member, RiskKind, Section, Url};

const MAX_NEW_AND_PUBLIC: usize = 20;

pub(super) fn effects(members: &[Member], detail: Detail) -> Vec<Effect> {
    let those = |is_wanted: fn(&Url) -> bool, most: usize| {
        merged_beyond(most, members, "url", detail, |member| {
            let changes = member.section.scheme_changes();
            let hosts = FxHashSet::from_iter(changes.iter().map(|(_, new)| new.host()));
            let urls = member.section.urls.iter().filter(|it| is_wanted(it));
            let urls = urls.filter(|it| !hosts.contains(it.host()));
            urls.map(line).collect()
        })
    };
    let effects = [
        those(|url| !url.is_gained, MAX_IN_FULL),
        those(Url::is_new_and_public, MAX_NEW_AND_PUBLIC),
        those(|url| url.is_gained && !url.is_public, MAX_IN_FULL / 2),
        merged(members, "url", detail, scheme_changes),
        merged(members, "exposure", detail, exposure),
    ];
    effects.concat()
}

fn line(url: &Url) -> Line {
    let (style, mark) = match url.is_gained {
        true => (ADDED, "+ "),
        false => (REMOVED, "- "),
    };
    let line = Line::styled_unescaped(style, mark).add(style, &url.url);
    if url.becomes_public() {
        alarm(line, "becomes public", ": it was cluster-local")
    } else if url.is_new_and_public() {
        alarm(line, "public", "")
    } else if url.is_public {
        line
    } else {
        line.add_unescaped(DIM, "  (cluster-local)")
    }
}

fn scheme_changes(member: &Member) -> Vec<Line> {
    let line = |(old, new): (&Url, &Url)| {
        let old = Line::styled(REMOVED, &old.url);
        old.unescaped(" → ").add(ADDED, &new.url)
    };
    Vec::from_iter(member.section.scheme_changes().into_iter().map(line))
}

/// An object may become public without a URL to show, for example if the domain is unknown.
fn exposure(member: &Member) -> Vec<Line> {
    let Section { urls, targets, .. } = member.section;
    let is_shown =
        urls.iter().any(Url::is_new_and_public) || targets.iter().any(|it| it.becomes_public);
    let line = Line::styled_unescaped(ALARM, "public");
    let risk = member.risk(RiskKind::Public).filter(|_| !is_shown);
    Vec::from_iter(risk.map(|risk| match risk.details.len() {
        0 => line.unescaped(" if the cluster has a domain, since it is not labelled cluster-local"),
        hosts => line.unescaped(" at ").names(ADDED, &risk.details, hosts),
    }))
}
