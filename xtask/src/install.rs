//! Executables, man pages and completions, in their places under a prefix.

use std::fs::{self, DirBuilder, Permissions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::shell::stdout_of;
use crate::tools::{self, Tool};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The directory that holds bin and share
    #[arg(long, value_name = "DIR", default_value = "/usr/local")]
    prefix: PathBuf,

    /// Put the prefix below DIR, to be packaged from there
    #[arg(long, value_name = "DIR")]
    destdir: Option<PathBuf>,

    /// The tools [default: all]
    #[arg(value_name = "TOOL")]
    tools: Vec<String>,
}

/// Where zsh looks below the prefix, unless that is Debian's `/usr`.
pub(crate) const ZSH_FUNCTIONS: &str = "share/zsh/site-functions";

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let prefix = path::absolute(&arguments.prefix)?;
    let root = match &arguments.destdir {
        Some(destdir) => destdir.join(prefix.strip_prefix("/")?),
        None => prefix,
    };
    let tools = tools::select(&arguments.tools)?;
    let built = tools::build(&tools)?;
    for tool in &tools {
        install(tool, &built, &root)?;
        println!("installed {}", root.join("bin").join(&tool.name).display());
    }
    Ok(())
}

/// Installs `tool`, whose executable is in the directory `built`, below `root`.
pub(crate) fn install(Tool { name, .. }: &Tool, built: &Path, root: &Path) -> Result<()> {
    let executable = built.join(name);
    let documents = [
        ("man", format!("share/man/man1/{name}.1")),
        ("bash", format!("share/bash-completion/completions/{name}")),
        ("zsh", format!("{ZSH_FUNCTIONS}/_{name}")),
        ("fish", format!("share/fish/vendor_completions.d/{name}.fish")),
    ];
    for (kind, path) in documents {
        let text = stdout_of(Command::new(&executable).args(["--generate", kind]))?;
        put(&root.join(path), text.as_bytes(), 0o644)?;
    }
    put(&root.join("bin").join(name), &fs::read(&executable)?, 0o755)
}

/// Writes a file by a rename, since an executable that is running cannot be overwritten.
pub(crate) fn put(path: &Path, contents: &[u8], mode: u32) -> Result<()> {
    let write = || {
        let directory = path.parent().context("it has no directory")?;
        DirBuilder::new().recursive(true).mode(0o755).create(directory)?;
        let mut file = NamedTempFile::new_in(directory)?;
        file.write_all(contents)?;
        file.as_file().set_permissions(Permissions::from_mode(mode))?;
        file.persist(path)?;
        anyhow::Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
