//! The function's configuration: a `Render`, or a ConfigMap with the same keys.

use super::resource_list::ResourceList;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::value::FieldPath;
use crate::workspace::{Environment, RunOptions, Table};

const API_VERSION: &str = "knplan.dev/v1";
const KIND: &str = "Render";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Role {
    /// Passes everything through, and adds the children.
    #[default]
    Transformer,
    /// kustomize gives it no resources, so it reads `paths`.
    Generator,
    /// Prints nothing, since kustomize treats any output from a validator as a change.
    Validator,
}

#[derive(Default)]
pub(super) struct Config {
    pub role: Role,
    pub environment: Environment,
}

impl Config {
    pub(crate) fn read(list: &ResourceList) -> Result<Self, Vec<Diagnostic>> {
        let (config, origin) = list.config();
        let key = match (config["apiVersion"].str(), config["kind"].str()) {
            _ if config.is_empty() => return Ok(Self::default()),
            (API_VERSION, KIND) => "spec",
            ("v1", "ConfigMap") => "data",
            (version, kind) => {
                let message = format!(
                    "knplan cannot be configured by a {} of {}",
                    quote(kind),
                    quote(version)
                );
                let error = Diagnostic::error(Code::InvalidOptions, message)
                    .at(origin.key(&FieldPath::of(&["kind"])));
                return Err(vec![error.help(format!(
                    "use `apiVersion: {API_VERSION}` and `kind: {KIND}`, or a ConfigMap"
                ))]);
            }
        };
        let mut table = Table::new(&config[key], origin.inner(&FieldPath::of(&[key])));
        table.splits_strings = key == "data";
        let role = table.one("role", parse_role);
        let paths = table.list("paths", str::parse);
        let environment = Environment {
            paths,
            options: RunOptions::read(&mut table),
            ..Environment::default()
        };
        if role == Some(Role::Generator) && environment.paths.is_empty() {
            let help = "kustomize gives a generator no resources; list the files under `paths`, or use the role `transformer`";
            table.refuse(table.place("role"), "a generator needs `paths`", help);
        } else if table.has("paths")
            && role != Some(Role::Generator)
            && (role.is_some() || !table.has("role"))
        {
            let help = "add `role: generator`, or remove `paths`: the other roles plan the resources that they are given";
            table.refuse(table.place("paths"), "only a generator reads `paths`", help);
        }
        let run_options = &environment.options;
        let files = [
            ("paths", &environment.paths[..]),
            ("config", &run_options.config),
            ("live", run_options.live.as_slice()),
        ];
        for (key, files) in files {
            if files.iter().any(|file| file.as_os_str() == "-") {
                let message = "stdin is taken by the ResourceList";
                table.refuse(table.place(key), message, "name a file instead of `-`");
            }
        }
        let known = ["apiVersion", "kind", "metadata", key];
        for unknown in config
            .map()
            .keys()
            .filter(|it| !known.contains(&it.as_str()))
        {
            let place = origin.key(&FieldPath::of(&[unknown]));
            let help = format!("the options go under `{key}`");
            table.refuse(place, format!("unknown key {}", quote(unknown)), &help);
        }
        let errors = table.errors();
        if errors.is_empty() {
            Ok(Self {
                role: role.unwrap_or_default(),
                environment,
            })
        } else {
            Err(errors)
        }
    }
}

fn parse_role(text: &str) -> Result<Role, &'static str> {
    match text {
        "transformer" => Ok(Role::Transformer),
        "generator" => Ok(Role::Generator),
        "validator" => Ok(Role::Validator),
        _ => Err("the roles are `transformer`, `generator` and `validator`"),
    }
}
