//! Shell scripts that call both our tools and LLVM's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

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
        if let Some(ours) = std::env::var_os("PGOKIT_BIN") {
            return Ok(Toolchains { ours: std::path::absolute(ours)?, ..toolchains });
        }
        let mut build = Command::new(env!("CARGO"));
        build.args(["build", "--release", "--workspace", "--exclude", "xtask", "--bins"]);
        ensure!(build.current_dir(project_root()).status()?.success(), "the tools did not build");
        Ok(toolchains)
    }

    /// Finds LLVM 22.
    pub(crate) fn find() -> Result<Toolchains> {
        let llvm = find_llvm().context(
            "this needs LLVM 22 with clang, lld and BOLT (on Debian: llvm-22 clang-22 lld-22 bolt-22 \
             libbolt-22-dev); put llvm-config-22 on PATH, or set LLVM_BIN to the directory of its tools",
        )?;
        // This program is TARGET/debug/xtask, wherever TARGET is.
        let target =
            std::env::current_exe()?.ancestors().nth(2).context("no target directory")?.to_owned();
        Ok(Toolchains { ours: target.join("release"), llvm })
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
    ///
    /// Our tools are on `PATH`, LLVM's are in `$LLVM`, and the sample programs are in `$PROGRAMS`.
    pub(crate) fn run(&self, script: &str) -> Result<String> {
        let path = format!("{}:{}", self.toolchains.ours.display(), std::env::var("PATH")?);
        let mut bash = Command::new("bash");
        bash.args(["-euo", "pipefail", "-c", script])
            .current_dir(self.directory.path())
            .stdin(Stdio::null());
        bash.env("PATH", path).env("LLVM", &self.toolchains.llvm).env("LC_ALL", "C");
        bash.env("PROGRAMS", project_root().join("xtask/programs"));
        stdout_of(&mut bash).with_context(|| format!("in: {script}"))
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

fn stdout_of(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    ensure!(output.status.success(), "{}\n{stdout}{stderr}", output.status);
    Ok(stdout)
}
