//! A source that is a folder of manifests. Mirrors `findManifests`.

use super::objects::Directory;
use super::source::Source;
use crate::go::glob::gobwas;
use crate::input::path;
use crate::workspace::declared::Declared;
use crate::workspace::inputs::{Files, jsonnet_imports};
use crate::workspace::unit::Recipe;
use crate::workspace::unplanned::{BUILD_REMEDY, Change, Unplanned};

const EXTENSIONS: [&str; 4] = [".yaml", ".yml", ".json", ".jsonnet"];
const SKIP_MARK: &str = "+argocd:skip-file-rendering";

pub(super) fn recipe(source: &Source, options: &Directory, declared: &mut Declared) -> Recipe {
    let (exclude, include) = (gobwas(&options.exclude), gobwas(&options.include));
    let mut manifests = Vec::new();
    for file in source.files.under(source.folder) {
        let relative = path::relative_from(source.folder, &file);
        let is_reached = options.recurse || !relative.contains('/');
        let has_extension = EXTENSIONS.iter().any(|it| relative.ends_with(it));
        if !is_reached || !(has_extension || options.disable_extension_filter) {
            continue;
        }
        let is_filtered_out = exclude.is_match(&relative)
            || !(options.include.is_empty() || include.is_match(&relative));
        let hints = source.files.hints(&file);
        let is_marked =
            (hints.defines_knative() || hints.declares_units) && is_skipped(source.files, &file);
        if is_filtered_out || is_marked {
            // The user has excluded it, so it must not be planned as a plain file either.
            declared.claimed.push(file.into_owned());
        } else if relative.ends_with(".jsonnet") {
            declared.unplanned.push(jsonnet(source, options, &file));
            declared.claimed.push(file.into_owned());
        } else if source.files.is_file(&file) {
            manifests.push(file.into_owned());
        }
    }
    Recipe::FoundFiles(manifests)
}

pub(super) fn is_skipped(files: &Files, file: &str) -> bool {
    files.text(file).contains(SKIP_MARK)
}

fn jsonnet(source: &Source, options: &Directory, file: &str) -> Unplanned {
    let (application, files) = (source.application, source.context.files);
    let reason = format!("the {application} runs it as Jsonnet, which knplan does not");
    let arguments = options.jsonnet.as_ref().map(|it| it.0.to_string());
    let change = Change::InputsOr(format!("{file} {}", arguments.unwrap_or_default()));
    let inputs = jsonnet_imports(files, file);
    let has_knative = inputs.iter().any(|it| files.hints(it).mentions_knative);
    let item = Unplanned::new(file, reason, BUILD_REMEDY).part(change);
    item.with_inputs(inputs).about_knative(has_knative)
}
