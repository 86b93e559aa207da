//! Shell scripts that call both our tools and LLVM's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::tools;

/// The root of the checkout.
pub(crate) fn project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the checkout")
}

/// Where the executables are.
pub(crate) struct Toolchains {
    ours: PathBuf,
    llvm: PathBuf,
}

impl Toolchains {
    /// Finds LLVM 22, and builds our tools for release unless `PGOKIT_BIN` says where they are.
    pub(crate) fn prepare() -> Result<Toolchains> {
        let toolchains = Toolchains::find()?;
        Ok(Toolchains { ours: tools::build(&tools::select(&[])?)?, ..toolchains })
    }

    /// Finds LLVM 22.
    pub(crate) fn find() -> Result<Toolchains> {
        let llvm = find_llvm().context(
            "this needs LLVM 22 with clang, lld and BOLT (on Debian: llvm-22 clang-22 lld-22 bolt-22 \
             libbolt-22-dev); put llvm-config-22 on PATH, or set LLVM_BIN to the directory of its tools",
        )?;
        Ok(Toolchains { ours: tools::target_directory()?.join("release"), llvm })
    }

    /// A command for which our tools are on `PATH`, LLVM's are in `$LLVM`, and the sample programs
    /// are in `$PROGRAMS`.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut path = self.ours.clone().into_os_string();
        path.push(":");
        path.push(std::env::var_os("PATH").unwrap_or_default());
        let mut command = Command::new(program);
        command.env("PATH", path).env("LLVM", &self.llvm).env("LC_ALL", "C");
        command.env("PROGRAMS", project_root().join("xtask/programs")).stdin(Stdio::null());
        command
    }
}

fn find_llvm() -> Result<PathBuf> {
    let directory = match std::env::var_os("LLVM_BIN") {
        Some(directory) => PathBuf::from(directory),
        None => stdout_of(Command::new("llvm-config-22").arg("--bindir"))?.trim().into(),
    };
    for tool in ["clang", "ld.lld", "llvm-bolt", "merge-fdata", "llvm-profdata", "llvm-profgen"] {
        ensure!(directory.join(tool).exists(), "{} has no {tool}", directory.display());
    }
    let version = stdout_of(Command::new(directory.join("llvm-profdata")).arg("--version"))?;
    ensure!(version.contains("version 22."), "{} is not LLVM 22", directory.display());
    Ok(directory)
}

/// A temporary directory in which scripts run.
pub(crate) struct Shell<'a> {
    toolchains: &'a Toolchains,
    directory: TempDir,
}

impl<'a> Shell<'a> {
    pub(crate) fn new(toolchains: &'a Toolchains) -> Result<Shell<'a>> {
        Ok(Shell { toolchains, directory: tempfile::tempdir()? })
    }

    /// Runs a bash script that must succeed, and returns its standard output.
    pub(crate) fn run(&self, script: &str) -> Result<String> {
        stdout_of(self.command("bash").args(["-euo", "pipefail", "-c", script]))
            .with_context(|| format!("in: {script}"))
    }

    /// As [`Toolchains::command`], in this directory.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = self.toolchains.command(program);
        command.current_dir(&self.directory);
        command
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> Result<Vec<u8>> {
        fs::read(self.path(name)).with_context(|| name.to_owned())
    }

    /// Leaves the directory behind for a person to look at, and says where.
    pub(crate) fn keep(self) -> PathBuf {
        self.directory.keep()
    }
}

/// Runs a command that must succeed.
pub(crate) fn stdout_of(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    ensure!(output.status.success(), "{}\n{stdout}{stderr}", output.status);
    Ok(stdout)
}
