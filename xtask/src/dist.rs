//! A tarball and a Debian package of each tool. Both hold what `install` installs, the manual and
//! the licences.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::install::{ZSH_FUNCTIONS, install, put};
use crate::shell::{project_root, stdout_of};
use crate::tools::{self, Tool, cargo};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The Maintainer field of the Debian packages [default: whoever made the last commit]
    #[arg(long, value_name = "NAME <EMAIL>")]
    maintainer: Option<String>,

    /// The tools [default: all]
    #[arg(value_name = "TOOL")]
    tools: Vec<String>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    stdout_of(cargo("deb").arg("--version"))
        .context("this needs cargo-deb: cargo install --locked cargo-deb")?;
    let tools = tools::select(&arguments.tools)?;
    let (built, dist) = (tools::build(&tools)?, tools::target_directory()?.join("dist"));
    fs::create_dir_all(&dist)?;
    let packages = tools::packages(&["--filter-platform=host-tuple"])?;
    // Every file gets this time, so that packages are reproducible.
    let time = env::var("SOURCE_DATE_EPOCH")
        .or_else(|_| last_commit("%ct").context("outside git, set SOURCE_DATE_EPOCH"))?;
    let committer = || last_commit("%cn <%ce>").context("outside git, give --maintainer");
    let maintainer = arguments.maintainer.clone().map_or_else(committer, Ok)?;
    for tool in &tools {
        let stage = tempfile::tempdir()?;
        let name =
            format!("{}-{}-{}-{}", tool.name, tool.version, env::consts::ARCH, env::consts::OS);
        let tree = stage.path().join(&name);
        install(tool, &built, &tree)?;
        add_documents(tool, &packages, &tree.join("share/doc").join(&tool.name))?;

        let tarball = dist.join(format!("{name}.tar.gz"));
        let mut tar = Command::new("tar");
        tar.args(["--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--mode=go=rX"]);
        tar.arg(format!("--mtime=@{time}")).arg("-czf").arg(&tarball).arg(&name);
        stdout_of(tar.current_dir(&stage))?;
        println!("{}", tarball.display());

        fs::rename(tree.join(ZSH_FUNCTIONS), tree.join("share/zsh/vendor-completions"))?;
        let manifest = tree.join("Cargo.toml");
        fs::write(&manifest, deb_manifest(tool, &maintainer))?;
        let mut deb = cargo("deb");
        deb.args(["--no-build", "--no-strip", "--manifest-path"]).arg(manifest);
        print!("{}", stdout_of(deb.arg("--output").arg(&dist).env("SOURCE_DATE_EPOCH", &time))?);
    }
    Ok(())
}

fn last_commit(format: &str) -> Result<String> {
    let mut log = Command::new("git");
    log.args(["log", "-1", &format!("--format={format}")]).current_dir(project_root());
    Ok(stdout_of(&mut log)?.trim().to_owned())
}

fn add_documents(tool: &Tool, packages: &[Value], directory: &Path) -> Result<()> {
    // The pages link to each other, so each tool has them all.
    let docs = project_root().join("docs");
    for file in WalkDir::new(&docs) {
        let path = file?.into_path();
        // profgen's examples include an x86-64 executable, which is no document.
        if path.is_file() && !path.starts_with(docs.join("examples/profgen")) {
            put(&directory.join(path.strip_prefix(&docs)?), &fs::read(&path)?, 0o644)?;
        }
    }
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        put(&directory.join(licence), &fs::read(project_root().join(licence))?, 0o644)?;
    }
    put(&directory.join("LICENSE-THIRD-PARTY"), notices(tool, packages)?.as_bytes(), 0o644)
}

/// The licences of the crates that are linked into `tool`.
fn notices(tool: &Tool, packages: &[Value]) -> Result<String> {
    let mut tree = cargo("tree");
    tree.args(["--locked", "--edges=normal,no-proc-macro", "--prefix=none", "-p", &tool.name]);
    let tree = stdout_of(&mut tree)?;
    let linked: BTreeSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();

    let mut notices = String::new();
    for package in packages {
        let field = |key| package[key].as_str().unwrap_or_default();
        // Our own crates are listed with their paths, and so are not found.
        let title = format!("{} v{}", field("name"), field("version"));
        if !linked.contains(title.as_str()) {
            continue;
        }
        writeln!(notices, "==== {title}: {}\n", field("license"))?;
        let files = fs::read_dir(Path::new(field("manifest_path")).with_file_name(""))?;
        let files: BTreeSet<_> = files.map(|file| Ok(file?.path())).collect::<Result<_>>()?;
        for path in files.iter().filter(|path| path.is_file()) {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
            if ["LICEN", "COPYING", "NOTICE"].iter().any(|start| name.starts_with(start)) {
                writeln!(notices, "{}", String::from_utf8_lossy(&fs::read(path)?))?;
            }
        }
    }
    Ok(notices)
}

/// cargo-deb reads a manifest. This one describes the staged tree, so that the tools' own manifests
/// need not each repeat its layout.
fn deb_manifest(Tool { name, version, description, license }: &Tool, maintainer: &str) -> String {
    // JSON's strings are TOML's too.
    let (description, maintainer) = (json!(description), json!(maintainer));
    format!(
        r#"[workspace]
        [package]
        name = "{name}"
        version = "{version}"
        edition = "2024"
        description = {description}
        license = "{license}"
        [lib]
        path = "none"
        [package.metadata.deb]
        maintainer = {maintainer}
        copyright = "The pgokit authors"
        section = "devel"
        extended-description = "Part of pgokit, the tools for LLVM's sample PGO and BOLT profiles."
        assets = [["bin/*", "usr/bin/", "755"], ["share/**/*", "usr/share/", "644"]]
        "#
    )
}
