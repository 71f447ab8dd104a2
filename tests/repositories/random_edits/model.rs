//! What a repository deploys, apart from how its files say so.

use std::collections::BTreeMap;

use crate::repositories::kit::Random;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Plain,
    Folders,
    Overlays,
    Chart,
    Applications,
    ApplicationSet,
    FluxVariables,
    HelmReleases,
}

const LAYOUTS: [Layout; 8] = [
    Layout::Plain,
    Layout::Folders,
    Layout::Overlays,
    Layout::Chart,
    Layout::Applications,
    Layout::ApplicationSet,
    Layout::FluxVariables,
    Layout::HelmReleases,
];

#[derive(Clone, Debug, PartialEq)]
pub struct App {
    pub tag: String,
    pub mode: String,
}

/// The apps of one stage, each with the tag that overrides its own.
pub type Members = BTreeMap<String, Option<String>>;

/// A part of the repository in one layout. Its names and namespaces are its own.
#[derive(Clone, Debug)]
pub struct Team {
    pub name: String,
    pub folder: String,
    pub layout: Layout,
    /// Chooses between two forms of the layout.
    pub is_other_form: bool,
    pub has_namespace_per_stage: bool,
    pub has_comments: bool,
    pub apps: BTreeMap<String, App>,
    pub stages: BTreeMap<String, Members>,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub teams: Vec<Team>,
}

impl Team {
    fn random(name: &str, random: &mut Random) -> Self {
        let layout = random.pick(&LAYOUTS);
        let stage_count = match layout {
            Layout::Plain => 1,
            _ => 1 + random.below(3),
        };
        let stages = &["dev", "prod", "qa"][..stage_count];
        let mut team = Self {
            name: name.to_owned(),
            folder: format!("{}{name}", random.pick(&["", "teams/", "deploy/k8s/"])),
            layout,
            is_other_form: random.one_in(2),
            has_namespace_per_stage: random.one_in(2),
            has_comments: false,
            apps: BTreeMap::new(),
            stages: BTreeMap::new(),
        };
        for app in &["api", "web", "cron"][..1 + random.below(3)] {
            let app = format!("{name}-{app}");
            let home = random.pick(stages);
            for stage in stages {
                if *stage == home || !random.one_in(3) {
                    let tag = random.one_in(3).then(|| format!("{stage}1"));
                    let members = team.stages.entry((*stage).to_owned()).or_default();
                    members.insert(app.clone(), tag);
                }
            }
            let (tag, mode) = ("v1".to_owned(), "calm".to_owned());
            team.apps.insert(app, App { tag, mode });
        }
        team
    }

    pub fn namespace(&self, stage: &str) -> String {
        if self.has_namespace_per_stage {
            format!("{}-{stage}", self.name)
        } else {
            self.name.clone()
        }
    }

    pub fn tag(&self, stage: &str, app: &str) -> String {
        let own = &self.apps[app].tag;
        self.stages[stage][app].as_ref().unwrap_or(own).clone()
    }

    fn uses_every_app(&self) -> bool {
        let is_used = |app| {
            self.stages
                .values()
                .any(|members| members.contains_key(app))
        };
        self.apps.keys().all(is_used)
    }

    fn edit(&mut self, random: &mut Random) -> &'static str {
        let stage = random.pick(&self.stages.keys().cloned().collect::<Vec<_>>());
        let has_other_stages = self.stages.len() > 1;
        let members = self.stages.get_mut(&stage).unwrap();
        let app = random.pick(&members.keys().cloned().collect::<Vec<_>>());
        match random.below(9) {
            0 => {
                self.apps.get_mut(&app).unwrap().tag = "v2".to_owned();
                "a new image"
            }
            1 => {
                self.apps.get_mut(&app).unwrap().mode = "busy".to_owned();
                "a new value of a variable"
            }
            2 => {
                members.insert(app, Some("hotfix".to_owned()));
                "an override"
            }
            3 | 4 => {
                members.remove(&app);
                "a stage drops an app"
            }
            5 => {
                self.apps.remove(&app);
                for members in self.stages.values_mut() {
                    members.remove(&app);
                }
                "an app is deleted"
            }
            6 if has_other_stages => {
                self.stages.remove(&stage);
                "a stage is deleted"
            }
            6 | 7 => {
                self.folder = format!("moved/{}", random.pick(&[self.name.as_str(), "elsewhere"]));
                "a folder moves"
            }
            _ => {
                self.has_comments = true;
                "comments"
            }
        }
    }
}

impl Model {
    pub fn random(random: &mut Random) -> Self {
        let names = &["ads", "blog", "crm"][..random.pick(&[1, 1, 2, 3])];
        let teams = names.iter().map(|name| Team::random(name, random));
        Self {
            teams: teams.collect(),
        }
    }

    /// Makes one edit, now and then in a folder that moves too, and says which.
    pub fn edit(&mut self, random: &mut Random) -> String {
        let index = random.below(self.teams.len());
        let team = &mut self.teams[index];
        let edit = team.edit(random);
        // A base that moves and is taken in at once cannot be told from a deleted one.
        if random.one_in(5) && team.uses_every_app() {
            team.folder = format!("renamed/{}", team.name);
        }
        format!("{edit} in {} ({:?})", team.folder, team.layout)
    }

    /// By stage and `NAMESPACE/NAME`.
    fn deployed(&self) -> BTreeMap<(String, String), App> {
        let mut deployed = BTreeMap::new();
        for team in &self.teams {
            for (stage, members) in &team.stages {
                for app in members.keys() {
                    let name = format!("{}/{app}", team.namespace(stage));
                    let tag = team.tag(stage, app);
                    let mode = team.apps[app].mode.clone();
                    deployed.insert((stage.clone(), name), App { tag, mode });
                }
            }
        }
        deployed
    }

    pub fn changes_to(&self, after: &Self) -> Vec<String> {
        let (before, after) = (self.deployed(), after.deployed());
        let mut changes = Vec::new();
        for (key, old) in &before {
            match after.get(key) {
                None => changes.push(format!("delete {}", key.1)),
                Some(new) if new != old => changes.push(format!("change {}", key.1)),
                Some(_) => {}
            }
        }
        for key in after.keys() {
            if !before.contains_key(key) {
                changes.push(format!("add {}", key.1));
            }
        }
        changes.sort();
        changes
    }
}
