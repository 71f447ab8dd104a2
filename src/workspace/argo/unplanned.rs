//! The Applications that knplan cannot build as Argo CD would, and the files that they may read.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::objects::Application;
use super::overrides;
use super::source::{PIPE_REMEDY, Source};
use crate::diagnostic::quote;
use crate::input::path;
use crate::kube::Manifest;
use crate::value::Value;
use crate::workspace::declared::{
    Context, Expanded, Metadata, PathPatterns, Unplanned, deploy_knative, fixed_folder, is_read_by,
    to_glob,
};
use crate::workspace::inputs::variant_name;
use crate::workspace::not_planned::UnplannedItem;
use crate::workspace::placeholder::{has_placeholder, placeholders};
use crate::workspace::scalars::leaves;
use crate::workspace::unit::{Recipe, Unit};
use crate::yaml;

/// Matches where a Helm template has put an empty value into a path, as in `values-.yaml`.
static EMPTY_SEGMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(^|[-_/]|\w\.)(\.ya?ml$)|([-_/])(/)|(-)$").expect("the pattern is valid")
});

/// Fails if another tool must still fill in what the Application deploys, or where.
pub(super) fn check_filled_in(
    object: &Manifest,
    application: &Application,
    context: &Context,
) -> Expanded {
    let Application { metadata, spec } = application;
    let sources = spec.all_sources();
    let tree = &context.files.tree;
    // A path that exists is meant literally, even if it looks like a placeholder, as `__tests__` does.
    let mut missing = Vec::new();
    for (_, source) in sources.iter().filter(|(_, it)| !it.is_only_a_ref()) {
        let value_files = source.value_files().filter(|it| !it.contains("://"));
        let relative_paths = value_files.map(|file| (source.path.as_str(), file));
        for (folder, relative) in relative_paths.chain([("", &source.path)]) {
            let (folder, relative) = spec
                .split_ref(relative)
                .map_or((folder, relative.as_str()), |it| ("", it.1));
            if tree.resolve(folder, relative).node.is_none() {
                missing.push(relative);
            }
        }
    }

    let destination = &spec.destination;
    let names = [
        &metadata.name,
        &metadata.namespace,
        &destination.name,
        &destination.server,
        &destination.namespace,
    ];
    let urls = sources.iter().map(|(_, source)| &source.repo_url);
    let is_generated = metadata.owner("ApplicationSet").is_some();
    let for_another_tool = |field: &str| {
        // Argo CD's own variables do not count. Nor does a `{{` that an ApplicationSet has left, since no tool runs
        // after it.
        let is_from_argo_cd =
            |it: &&str| it.contains("ARGOCD_") || (is_generated && it.starts_with("{{"));
        let is_a_ref = field.starts_with('$') && to_glob(field).starts_with('/');
        let mut found = placeholders(field)
            .skip(is_a_ref.into())
            .map(|found| &field[found]);
        found.find(|it| !is_from_argo_cd(it)).map(str::to_owned)
    };
    let fields = names.into_iter().chain(urls).map(String::as_str);
    // Inline values often hold templates for the chart to render. Those are inside strings, so the values are still
    // valid YAML.
    let inline = sources
        .iter()
        .filter_map(|(_, it)| Some(it.helm.as_ref()?.values.as_str()));
    let unreadable = inline.filter(|it| has_placeholder(it) && yaml::read_value(it).is_err());
    if let Some(placeholder) = fields
        .chain(missing.iter().copied())
        .chain(unreadable)
        .find_map(for_another_tool)
    {
        let paths = paths_of(&object.body["spec"], context);
        return Err(context.templated(object, &placeholder, &paths));
    }

    let has_no_path = sources
        .iter()
        .any(|(_, it)| it.path.is_empty() && it.chart.is_empty() && it.r#ref.is_none());
    let has_empty_value = metadata.name.is_empty()
        || has_no_path
        || missing.iter().any(|it| EMPTY_SEGMENT.is_match(it));
    if has_empty_value && !is_generated && context.files.file_of(object).contains("templates/") {
        let mut paths = paths_of(&object.body["spec"], context);
        paths.folders.extend(has_no_path.then(|| "*".to_owned()));
        for pattern in paths.folders.iter_mut().chain(&mut paths.files) {
            *pattern = EMPTY_SEGMENT
                .replace_all(pattern, "$1$3$5*$2$4")
                .into_owned();
        }
        let reason =
            format!("the values of its chart leave a path or a name empty in the {application}");
        let remedy = "put a `values-NAME.yaml` that sets it beside `Chart.yaml`";
        return Err(Box::new(context.unplanned(
            object,
            &object.body["spec"],
            &paths,
            reason,
            remedy,
        )));
    }
    Ok(())
}

/// The paths of this repository in the `spec` of an Application or of a template, in which any field may be a placeholder.
pub(super) fn paths_of(spec: &Value, context: &Context) -> PathPatterns {
    let may_be_here = |source: &Value| {
        let (url, folder) = (source["repoURL"].str(), to_glob(source["path"].str()));
        let resolver = context.resolver;
        source.is_map()
            && source["chart"].is_empty()
            && (has_placeholder(url)
                || resolver.is_this_repository(context.files, url, fixed_folder(&folder)))
    };
    let single = [&spec["source"], &spec["sourceHydrator"]["drySource"]];
    let sources = spec["sources"].items().iter().chain(single);
    let has_local_ref = sources
        .clone()
        .any(|it| it["ref"].exists() && may_be_here(it));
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
    let paths = PathPatterns {
        files: source.spec.value_files().map(|it| to_glob(it)).collect(),
        ..PathPatterns::default()
    };
    let mut files = paths.named_files(source.files, &BTreeSet::from([source.folder.to_owned()]));
    files.retain(|file| {
        let is_its_own = variant_name(file).is_some() || path::file_name(file) == "values.yaml";
        !is_its_own || path::parent(file) != source.folder
    });
    files
}

/// For a Helm source that cannot be built. Its chart is planned with its own values instead, so a change to the chart
/// may have effects that the plan does not show.
pub(super) fn of_failed_chart(source: &Source, unit: &Unit) -> Option<Unplanned> {
    let Recipe::Impossible { reason, help } = &unit.recipe else {
        return None;
    };
    source.spec.helm.as_ref()?;
    let unplanned_item = UnplannedItem::new(&unit.declared_in, reason, help).only_if_changed();
    let unplanned = Unplanned::new(unplanned_item, Vec::new(), unit.shows_knative());
    Some(unplanned.with_unknown_values(source.folder))
}

/// Which `.argocd-source-*.yaml` applies depends on the namespace that Argo CD runs in, and that is a guess. So a
/// change to the file that was not chosen is reported as not planned.
pub(super) fn other_override_file(source: &Source, unit: &Unit) -> Option<Unplanned> {
    let Metadata {
        name, namespace, ..
    } = &source.application.metadata;
    let qualified = format!("{namespace}_{name}");
    let (other, place) = if source.instance == name {
        (&qualified, "in")
    } else {
        (name, "outside")
    };
    let file = overrides::file_for(source.folder, other);
    if !source.files.tree.is_file("", &file) {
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
    let unplanned_item = UnplannedItem::new(&file, reason, remedy).only_if_changed();
    Some(Unplanned::new(
        unplanned_item,
        vec![file],
        unit.shows_knative(),
    ))
}

/// For a source with a config management plugin. `unit` is its folder, built without the plugin. What else the plugin
/// reads is not known.
pub(super) fn plugin(source: &Source, unit: &Unit, context: &Context) -> Unplanned {
    let plugin = match source.spec.plugin.as_ref().and_then(|it| it.name.as_ref()) {
        Some(name) => format!("the plugin {}", quote(name)),
        None => "a plugin".to_owned(),
    };
    let user = match source.application.metadata.owner("ApplicationSet") {
        Some(set) => format!("ApplicationSet {}", quote(set)),
        None => source.application.to_string(),
    };
    let reason = format!(
        "the {user} uses {plugin}, which knplan does not run; the files are planned as they are, without it"
    );
    let options = &source.written["plugin"];
    // Its variables and parameters often hold arguments, such as `-f ../values.yaml`.
    let mut paths = PathPatterns::default();
    for (_, argument) in leaves(options) {
        let words = argument.str().split([' ', '\n', '=', ',']);
        let named = words.map(|word| path::join(source.folder, &to_glob(word)));
        paths.files.extend(named.map(|file| format!("/{file}")));
    }
    let mut unplanned = context.unplanned(source.object, options, &paths, reason, PIPE_REMEDY);
    if !options["env"].is_empty() || !options["parameters"].is_empty() {
        unplanned = unplanned.with_unknown_values(source.folder);
    }
    let files = context.files;
    let inputs = &mut unplanned.inputs;
    inputs.extend(
        files
            .tree
            .files_under(source.folder)
            .into_iter()
            .map(String::from),
    );
    // A manifest that the kustomization does not list is reported separately.
    let is_unlisted = |file: &str| {
        !unit.is_plain() && path::is_manifest(file) && files.hints(file).defines_knative()
    };
    let is_manifest = |file: &str| {
        unit.is_plain()
            && files
                .value(file)
                .is_some_and(|it| it["apiVersion"].exists())
    };
    unplanned.has_knative |= unit.shows_knative()
        || inputs.iter().any(|it| files.hints(it).defines_knative())
        || deploy_knative(files, unit.inputs.files.keys().cloned().collect());
    inputs.retain(|file| {
        let is_planned =
            is_read_by(unit, file) || (unit.inputs.files.contains_key(file) && is_manifest(file));
        !(is_planned || (path::is_within(file, source.folder) && is_unlisted(file)))
    });
    unplanned
}
