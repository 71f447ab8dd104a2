//! The table at the top of a comment: a row for each block, with what changes and what follows from it.

use super::page::{Part, clipped};
use crate::diff::{
    Action, Consequence, DiffPath, MinPods, Section, SettingChange, Target, Traffic, Url,
};
use crate::report::blocks::Block;
use crate::report::consequences::reason;
use crate::report::detail::Detail;
use crate::report::escape::code;
use crate::report::settings;
use crate::report::values::{Shown, differing_words, show};
use crate::report::words::{MOST_NAMES, count, preposition, shares, some_of, span};
use crate::value::Value;

const COLUMNS: [&str; 6] = ["", "Change", "Revision", "Traffic", "URLs", "Pods"];
const MOST_PER_CELL: usize = 4;
const MOST_NAMES_PER_SETTING: usize = 3;
const LONGEST_CHANGE: usize = 200;

/// The first row has the table's head, so that a table with no rows leaves nothing. An empty column is left out.
pub(super) fn rows(blocks: &[Block]) -> Vec<Part> {
    let cells: Vec<[String; 6]> = blocks.iter().map(cells).collect();
    let is_used = |column: &usize| cells.iter().any(|row| !row[*column].is_empty());
    let used: Vec<usize> = (0..COLUMNS.len()).filter(is_used).collect();
    let line = |row: [&str; 6]| {
        let shown: Vec<&str> = used.iter().map(|&column| row[column]).collect();
        format!("| {} |\n", shown.join(" | "))
    };
    let mut rows = Vec::new();
    for row in &cells {
        let mut text = line(row.each_ref().map(String::as_str));
        if rows.is_empty() {
            text = format!("{}|{}\n{text}", line(COLUMNS), "---|".repeat(used.len()));
        }
        rows.push(text.into());
    }
    rows
}

/// Whether a block's lines would add nothing to its row, as with a new image and no more.
pub(super) fn says_all_of(block: &Block) -> bool {
    if block.titles().len() > MOST_NAMES.max(block.environments.len()) {
        return false;
    }
    if block.is_settings() {
        let edits = setting_edits(block);
        return block.sections.is_empty() && fit_a_cell(&edits);
    }
    let section = block.sections[0];
    let is_in_row = |consequence: &Consequence| match consequence {
        Consequence::NewRevision(new) => reason(new.occasion).is_none(),
        Consequence::NoNewRevision => true,
        Consequence::Traffic(shift) => shift.host.is_empty() && shift.unknown.is_empty(),
        Consequence::MinPods(pods) => pods.before == pods.after,
        _ => false,
    };
    section.has_only_edits()
        && section.consequences.iter().all(is_in_row)
        && fit_a_cell(&edits(section))
}

fn fit_a_cell(edits: &[Edit]) -> bool {
    edits.len() <= MOST_PER_CELL && edits.iter().all(|edit| edit.is_whole)
}

pub(super) fn name(block: &Block) -> String {
    match block.titles().as_slice() {
        _ if block.is_settings() => "settings".into(),
        [only] => only.clone(),
        titles => some_of(titles, 1),
    }
}

fn cells(block: &Block) -> [String; 6] {
    let mut changes = Vec::from_iter(setting_edits(block).into_iter().map(|edit| edit.text));
    let mut sections = &block.sections[..];
    if !block.is_settings() {
        // In a group of like sources, the first speaks for all.
        sections = &sections[..1];
        changes.extend(edits(sections[0]).into_iter().map(|edit| edit.text));
    }

    let mut revisions = Vec::new();
    let mut traffic = Vec::new();
    let mut urls = Vec::new();
    let mut pods = Vec::new();
    for consequence in sections.iter().flat_map(|section| &section.consequences) {
        match consequence {
            Consequence::NewRevision(new) => revisions.push(format!("new {}", code(&new.name))),
            Consequence::NoNewRevision => revisions.push("none new".into()),
            Consequence::Traffic(shift) if shift.host.is_empty() => {
                traffic.push(traffic_entry(shift))
            }
            Consequence::Collected(old) => {
                revisions.push(format!("{} collected", code(&old.join(", "))));
            }
            Consequence::Traffic(_) => {}
            Consequence::Target(target) => traffic.push(target_entry(target)),
            Consequence::Url(url) => urls.push(url_entry(url)),
            Consequence::Restart(_) => pods.push("restart".into()),
            Consequence::MinPods(minimum) => pods.push(pods_entry(minimum)),
        }
    }
    let [revisions, traffic, urls, pods] = [revisions, traffic, urls, pods].map(cell);
    [
        subject(block),
        stacked(changes),
        revisions,
        traffic,
        urls,
        pods,
    ]
}

/// What a row is about, and where.
fn subject(block: &Block) -> String {
    let titles: Vec<String> = block.titles().iter().map(|title| code(title)).collect();
    let mut text = some_of(&titles, MOST_NAMES);
    if block.is_settings() {
        text = match titles.len() {
            0 => "Settings".into(),
            _ => format!("Settings, reaching {text}"),
        };
    } else {
        text += match block.sections[0].action {
            Some(Action::Add) => " new",
            Some(Action::Delete) => " **deleted**",
            _ => "",
        };
    }
    let names: Vec<String> = block.environments.iter().map(|name| code(name)).collect();
    match names.as_slice() {
        [] => {}
        [only] => text += &format!("<br>{} {only}", preposition(block.environments[0])),
        all => {
            let number = count(all.len(), "environment");
            text += &format!("<br>in {number}: {}", some_of(all, MOST_NAMES));
        }
    }
    if block.varies {
        text += "<br>shown for the first; the others differ in details";
    }
    text
}

/// A changed field or setting, in a few words.
struct Edit {
    text: String,
    /// False if the values are too long for that.
    is_whole: bool,
}

impl Edit {
    fn new(label: &str, before: &Value, after: &Value) -> Self {
        let Shown { beside, below } = show(before, after, label.ends_with("image"), Detail::Fields);
        let label = clipped(label, LONGEST_CHANGE);
        let mut change = beside.text();
        if !below.is_empty() {
            change = differing_words(before.str(), after.str()).unwrap_or(change);
        }
        Self {
            text: format!("{} {}", code(&label), code(&change)),
            is_whole: below.is_empty(),
        }
    }

    fn of_field(path: &DiffPath, before: &Value, after: &Value) -> Self {
        Self::new(&path.short().to_string(), before, after)
    }
}

/// Those that do something come first. Where there are several, each says what it reaches.
fn setting_edits(block: &Block) -> Vec<Edit> {
    let mut ordered: Vec<&SettingChange> = block.settings.iter().collect();
    ordered.sort_by_key(|setting| {
        let stays = setting.reach.as_ref().is_some_and(|reach| reach.stays);
        (
            setting.is_idle() && !setting.is_release(),
            stays,
            !setting.is_modelled,
        )
    });
    let mut edits = Vec::new();
    for setting in ordered {
        let label = format!("{} {}", setting.config_map, setting.key);
        let mut edit = Edit::new(&label, &setting.before, &setting.after);
        match &setting.reach {
            None if !setting.is_modelled => edit.text += ", which knplan does not predict",
            Some(reach) if reach.stays => edit.text += ", the same in effect",
            Some(reach) if setting.is_idle() && reach.is_behaviour => {
                edit.text += ", reaching no Service"
            }
            Some(_) if setting.is_idle() => {}
            Some(reach) if block.settings.len() > 1 => {
                let titles: Vec<String> =
                    settings::titles(reach).iter().map(|it| code(it)).collect();
                edit.text += &format!(", reaching {}", some_of(&titles, MOST_NAMES_PER_SETTING));
            }
            _ => {}
        }
        edits.push(edit);
    }
    edits
}

fn edits(section: &Section) -> Vec<Edit> {
    let mut edits = Vec::new();
    // A cell has room for few, and the image is what a reviewer looks for first.
    let mut causes: Vec<_> = section.causes().collect();
    causes.sort_by_key(|cause| cause.path.last_key() != "image");
    for cause in causes {
        edits.push(Edit::of_field(&cause.path, &cause.before, &cause.after));
    }
    for field in section.edited_fields() {
        edits.push(Edit::of_field(&field.path, &field.before, &field.after));
    }
    edits
}

fn traffic_entry(traffic: &Traffic) -> String {
    let mut entry = code(&shares(&traffic.after));
    if !traffic.before.is_empty() {
        entry = format!("{} → {entry}", code(&shares(&traffic.before)));
    }
    if let Some(pace) = &traffic.rollout {
        entry += &format!(" over {}", span(pace.seconds));
    }
    entry
}

fn target_entry(target: &Target) -> String {
    let mut entry = format!("to {}", code(&target.after));
    if target.becomes_public {
        entry += ", which **becomes public**";
    }
    entry
}

fn url_entry(url: &Url) -> String {
    let mark = if url.is_gained { "+" } else { "−" };
    let mut entry = format!("{mark} {}", code(&url.url));
    if url.becomes_public() {
        entry += " **becomes public**";
    } else if url.is_new_and_public() {
        entry += " **public**";
    }
    entry
}

fn pods_entry(pods: &MinPods) -> String {
    let MinPods { before, after, .. } = pods;
    if let Some(during) = pods.during_rollout
        && before == after
    {
        return format!("min {}, and {} during the rollout", after.pods, during.pods);
    }
    if before.pods != after.pods {
        return format!("min {} → {}", before.pods, after.pods);
    }
    let mut held = Vec::new();
    if before.cpu() != after.cpu() {
        held.push(format!("cpu {} → {}", before.cpu(), after.cpu()));
    }
    if before.memory() != after.memory() {
        held.push(format!("memory {} → {}", before.memory(), after.memory()));
    }
    format!("min {}: {}", after.pods, held.join(", "))
}

/// Like entries are counted, and what becomes public comes first.
fn cell(mut entries: Vec<String>) -> String {
    entries.sort();
    entries.sort_by_key(|entry| !entry.contains("**becomes"));
    let mut shown = Vec::new();
    for same in entries.chunk_by(|a, b| a == b) {
        shown.push(match same.len() {
            1 => same[0].clone(),
            times => format!("{} ×{times}", same[0]),
        });
    }
    stacked(shown)
}

fn stacked(mut entries: Vec<String>) -> String {
    if entries.len() > MOST_PER_CELL {
        let others = entries.len() - MOST_PER_CELL;
        entries.truncate(MOST_PER_CELL);
        entries.push(format!("and {others} more"));
    }
    entries.join("<br>")
}
