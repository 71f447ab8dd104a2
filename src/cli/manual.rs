//! Shell completions, man pages, and the command's name when it runs as a `kn` plugin.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::CommandFactory;

use super::Cli;
use super::output::{Exit, Output, Stop};
use crate::diagnostic::{Code, Diagnostic};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  knplan completions bash > ~/.local/share/bash-completion/completions/knplan
  knplan completions zsh > ~/.zfunc/_knplan
  knplan completions fish > ~/.config/fish/completions/knplan.fish")]
pub(super) struct CompletionArgs {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  knplan man | man -l -
  knplan man --dir ~/.local/share/man/man1")]
pub(super) struct ManArgs {
    /// Write a page for knplan and one for each subcommand into this folder
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
}

/// `kn` runs a program called `kn-plan` for `kn plan`, and usage lines should read as the user typed them.
pub(super) fn command() -> clap::Command {
    let called = std::env::args_os().next().unwrap_or_default();
    let is_plugin = Path::new(&called)
        .file_stem()
        .is_some_and(|name| name == "kn-plan");
    if is_plugin {
        Cli::command().bin_name("kn plan")
    } else {
        Cli::command()
    }
}

pub(super) fn completions(args: &CompletionArgs, output: &mut Output) -> Result<Exit, Stop> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "knplan", &mut script);
    output.write_all(&script)?;
    Ok(Exit::Fine)
}

pub(super) fn man(args: &ManArgs, output: &mut Output) -> Result<Exit, Stop> {
    let command = Cli::command().disable_help_subcommand(true);
    let Some(folder) = &args.dir else {
        clap_mangen::Man::new(command).render(output)?;
        return Ok(Exit::Fine);
    };
    let written =
        std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder));
    written.map_err(|error| {
        let message = format!("cannot write to {}: {error}", folder.display());
        Diagnostic::error(Code::Unwritable, message).help("choose a folder that you may write to")
    })?;
    Ok(Exit::Fine)
}
