//! The Applications that knplan cannot build as Argo CD would, and the files that they may read.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::objects::{Application, ApplicationDestination, ApplicationSource};
use super::overrides;
use super::source::{PIPE_REMEDY, Source};
use crate::diagnostic::quote;
use crate::input::path;
use crate::value::Value;
use crate::workspace::declared::{Context, Expanded, Metadata};
use crate::workspace::inputs::{
    PathPatterns, deploy_knative, files_named, fixed_folder, to_glob, variant_name,
};
use crate::workspace::placeholder::{has_placeholder, placeholders, regex};
use crate::workspace::unit::{Recipe, Unit};
use crate::workspace::unplanned::{Report, Unplanned};
use crate::yaml;

/// Matches where a Helm template has put an empty value into a path, as in `values-.yaml`.
static EMPTY_SEGMENT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(^|[-_/]|\w\.)(\.ya?ml$)|([-_/])(/)|(-)$"));

/// Fails if another tool must still fill in what the Application deploys, or where.
pub(super) fn check_filled_in(application: &Application, context: &Context) -> Expanded {
    let Application { metadata, spec } = application;
    let sources = Vec::from_iter(spec.all_sources().into_iter().map(|(_, source)| source));
    // A path that exists is meant literally, even if it looks like a placeholder, as `__tests__` does.
    let mut missing = Vec::new();
    for source in sources.iter().filter(|it| !it.is_only_a_ref()) {
        let value_files = source.value_files().filter(|it| !it.contains("://"));
        let paths = value_files.map(|file| (source.path.as_str(), file));
        for (folder, relative) in paths.chain([("", &source.path)]) {
            let by_ref = spec.split_ref(relative).map(|(_, relative)| ("", relative));
            let (folder, relative) = by_ref.unwrap_or((folder, relative));
            if context.files.tree.resolve(folder, relative).node.is_none() {
                missing.push(relative);
            }
        }
    }

    let ApplicationDestination {
        name,
        server,
        namespace,
    } = &spec.destination;
    let mut fields: Vec<&str> = vec![&metadata.name, &metadata.namespace, name, server, namespace];
    fields.extend(sources.iter().map(|it| it.repo_url.as_str()));
    fields.extend(&missing);
    // Inline values often hold templates for the chart to render. Those are inside strings, so the values are still
    // valid YAML.
    let inline = sources.iter().flat_map(|it| &it.helm).map(|it| &*it.values);
    fields.extend(inline.filter(|it| has_placeholder(it) && yaml::read_value(it).is_err()));
    let is_generated = metadata.owner("ApplicationSet").is_some();
    // Argo CD's own variables do not count. Nor does a `{{` that an ApplicationSet has left, since no tool runs after
    // it.
    let is_from_argo_cd =
        |it: &str| it.contains("ARGOCD_") || (is_generated && it.starts_with("{{"));
    let written = &context.object.body["spec"];
    for field in fields {
        let is_a_ref = field.starts_with('$') && to_glob(field).starts_with('/');
        let mut found = placeholders(field)
            .map(|it| &field[it])
            .skip(is_a_ref.into());
        if let Some(placeholder) = found.find(|it| !is_from_argo_cd(it)) {
            return Err(context.templated(placeholder, paths_of(written, context)));
        }
    }

    let lacks_path =
        |it: &&ApplicationSource| it.path.is_empty() && it.chart.is_empty() && it.r#ref.is_none();
    let has_no_path = sources.iter().any(lacks_path);
    let has_empty_value = metadata.name.is_empty()
        || has_no_path
        || missing.iter().any(|it| EMPTY_SEGMENT.is_match(it));
    if !has_empty_value || is_generated || !context.file().contains("templates/") {
        return Ok(());
    }
    let mut paths = paths_of(written, context);
    paths.folders.extend(has_no_path.then(|| "*".to_owned()));
    for pattern in paths.folders.iter_mut().chain(&mut paths.files) {
        *pattern = EMPTY_SEGMENT.replace_all(pattern, "$1$3$5*$2$4").into();
    }
    let reason =
        format!("the values of its chart leave a path or a name empty in the {application}");
    let remedy = "put a `values-NAME.yaml` that sets it beside `Chart.yaml`";
    Err(context.unplanned(written, paths, &reason, remedy).into())
}

/// The paths of this repository in the `spec` of an Application or of a template, in which any field may be a
/// placeholder.
pub(super) fn paths_of(spec: &Value, context: &Context) -> PathPatterns {
    let may_be_here = |source: &Value| {
        let (url, folder) = (source["repoURL"].str(), to_glob(source["path"].str()));
        source.is_map()
            && source["chart"].is_empty()
            && (has_placeholder(url) || context.is_here(url, fixed_folder(&folder)))
    };
    let single = [&spec["source"], &spec["sourceHydrator"]["drySource"]];
    let sources = spec["sources"].items().iter().chain(single);
    let has_local_ref = sources
        .clone()
        .filter(|it| it["ref"].exists())
        .any(may_be_here);
    let mut paths = PathPatterns::default();
    for source in sources {
        let mut own = PathPatterns::of(source);
        own.has_plugin |= source["plugin"].exists();
        if !may_be_here(source) {
            own.folders.clear();
            own.files
                .retain(|file| has_local_ref && (file.starts_with('/') || file == "*"));
        }
        paths.extend(own);
    }
    paths
}

/// The values files of a source that cannot be built. The chart's own are left out, since the chart is still planned
/// with those.
pub(super) fn value_files(source: &Source) -> Vec<String> {
    let folders = BTreeSet::from([source.folder.to_owned()]);
    let matches = |entry: &String| files_named(&to_glob(entry), source.files, &folders);
    let mut files = Vec::from_iter(source.spec.value_files().flat_map(matches));
    files.retain(|file| {
        let is_its_own = variant_name(file).is_some() || path::file_name(file) == "values.yaml";
        !is_its_own || path::parent(file) != source.folder
    });
    files
}

/// For a Helm source that cannot be built. Its chart is planned with its own values instead, so a change to the chart
/// may have effects that the plan does not show.
pub(super) fn of_failed_chart(source: &Source, unit: &Unit) -> Option<Unplanned> {
    let (Recipe::Impossible(refusal), Some(_)) = (&unit.recipe, &source.spec.helm) else {
        return None;
    };
    let mut item = Unplanned::new(&unit.declared_in, &refusal.reason, &refusal.help);
    (item.inputs, item.is_about_knative) = (Vec::new(), unit.shows_knative());
    Some(
        item.report(Report::IfChanged)
            .with_unknown_values(source.folder),
    )
}

/// Which `.argocd-source-*.yaml` applies depends on the namespace that Argo CD runs in, and that is a guess. So a
/// change to the file that was not chosen is reported as not planned.
pub(super) fn other_override_file(source: &Source, unit: &Unit) -> Option<Unplanned> {
    let Metadata {
        name, namespace, ..
    } = &source.application.metadata;
    let qualified = format!("{namespace}_{name}");
    let (other, place) = match source.instance == name {
        true => (&qualified, "in"),
        false => (name, "outside"),
    };
    let file = overrides::file_for(source.folder, other);
    if !source.files.is_file(&file) {
        return None;
    }
    let reason = format!(
        "the {} is assumed to be {place} Argo CD's own namespace, and so does not read it",
        source.application
    );
    let remedy = format!(
        "rename it to {}. If Argo CD runs in {}, commit an AppProject in that namespace",
        overrides::file_for("", source.instance),
        quote(namespace)
    );
    let item = Unplanned::new(&file, reason, remedy).report(Report::IfChanged);
    Some(item.about_knative(unit.shows_knative()))
}

/// For a source with a config management plugin. `unit` is its folder, built without the plugin. What else the plugin
/// reads is not known.
pub(super) fn plugin(source: &Source, unit: &Unit) -> Option<Unplanned> {
    let name = source.spec.plugin.as_ref()?.name.as_deref().map(quote);
    let plugin = name.map_or("a plugin".into(), |name| format!("the plugin {name}"));
    let user = match source.application.metadata.owner("ApplicationSet") {
        Some(set) => format!("ApplicationSet {}", quote(set)),
        None => source.application.to_string(),
    };
    let reason = format!(
        "the {user} uses {plugin}, which knplan does not run; the files are planned as they are, without it"
    );
    let (context, options) = (source.context, &source.written["plugin"]);
    // Its variables and parameters often hold arguments, such as `-f ../values.yaml`.
    let mut paths = PathPatterns::default();
    for (_, argument) in options.leaves() {
        let words = argument.str().split([' ', '\n', '=', ',']);
        let named = words.map(|word| path::join(source.folder, &to_glob(word)));
        paths.files.extend(named.map(|file| format!("/{file}")));
    }
    let mut item = context.unplanned(options, paths, &reason, PIPE_REMEDY);
    if !options["env"].is_empty() || !options["parameters"].is_empty() {
        item = item.with_unknown_values(source.folder);
    }
    let (files, inputs) = (context.files, &mut item.inputs);
    inputs.extend(files.under(source.folder).into_iter().map(String::from));
    item.is_about_knative |= unit.shows_knative()
        || inputs.iter().any(|it| files.hints(it).defines_knative())
        || deploy_knative(files, unit.inputs.files.keys().cloned().collect());
    let is_accounted_for = |file: &str| match unit.is_plain() {
        true => unit.inputs.has(file) && files.value(file)["apiVersion"].exists(),
        // A manifest that the kustomization does not list is reported separately.
        false => {
            path::is_within(file, source.folder)
                && path::is_manifest(file)
                && files.hints(file).defines_knative()
        }
    };
    inputs.retain(|file| !unit.reads(file) && !is_accounted_for(file));
    Some(item)
}
