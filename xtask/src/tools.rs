//! The tools of the workspace, and their release build.

use std::env;
use std::path::{self, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::shell::{project_root, stdout_of};

/// A package in `crates/tools`, which is named as its executable.
pub(crate) struct Tool {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) description: String,
    pub(crate) license: String,
}

/// The tools that have these `names`, or all if there are none.
pub(crate) fn select(names: &[String]) -> Result<Vec<Tool>> {
    let home = project_root().join("crates/tools");
    let mut tools = Vec::new();
    for package in packages(&["--no-deps"])? {
        let field =
            |key| package[key].as_str().map(String::from).with_context(|| format!("no {key}"));
        if PathBuf::from(field("manifest_path")?).starts_with(&home) {
            tools.push(Tool {
                name: field("name")?,
                version: field("version")?,
                description: field("description")?,
                license: field("license")?,
            });
        }
    }
    let known: Vec<_> = tools.iter().map(|tool| tool.name.clone()).collect();
    for name in names {
        ensure!(known.contains(name), "no tool is called {name}; there are {}", known.join(", "));
    }
    tools.retain(|tool| names.is_empty() || names.contains(&tool.name));
    Ok(tools)
}

/// Builds `tools` for release, unless `PGOKIT_BIN` says where they are, and gives their directory.
pub(crate) fn build(tools: &[Tool]) -> Result<PathBuf> {
    if let Some(directory) = env::var_os("PGOKIT_BIN") {
        return Ok(path::absolute(directory)?);
    }
    let mut build = cargo("build");
    build.args(["--release", "--locked"]).args(tools.iter().flat_map(|tool| ["-p", &tool.name]));
    ensure!(build.status()?.success(), "the tools did not build");
    Ok(target_directory()?.join("release"))
}

/// What `cargo metadata` with `options` says of each package.
pub(crate) fn packages(options: &[&str]) -> Result<Vec<Value>> {
    let json = stdout_of(cargo("metadata").args(["--locked", "--format-version=1"]).args(options))?;
    Ok(serde_json::from_value(serde_json::from_str::<Value>(&json)?["packages"].take())?)
}

/// A cargo command in the root of the checkout.
pub(crate) fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.arg(subcommand).current_dir(project_root());
    cargo
}

/// Where cargo builds.
pub(crate) fn target_directory() -> Result<PathBuf> {
    // This program is TARGET/debug/xtask, wherever TARGET is.
    Ok(env::current_exe()?.ancestors().nth(2).context("no target directory")?.to_owned())
}
