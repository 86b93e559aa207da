//! The benchmark's inputs. The makefiles in `programs/corpus` say how each is made.

use std::path::PathBuf;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};

use crate::shell::{Toolchains, project_root};
use crate::tools::target_directory;

#[derive(clap::Args)]
pub(crate) struct Location {
    /// The corpus directory [default: target/corpus, or target/lopsided]
    corpus: Option<PathBuf>,

    /// Made-up profiles of extreme shapes, in place of real ones
    #[arg(long)]
    pub(crate) lopsided: bool,
}

impl Location {
    pub(crate) fn path(&self) -> Result<PathBuf> {
        match &self.corpus {
            Some(path) => Ok(std::path::absolute(path)?),
            None => Ok(target_directory()?.join(if self.lopsided { "lopsided" } else { "corpus" })),
        }
    }
}

pub(crate) fn run(location: &Location) -> Result<()> {
    ensure!(
        location.lopsided || cfg!(target_arch = "x86_64"),
        "branches can be traced only on x86-64"
    );
    let directory = location.path()?;
    fs::create_dir_all(&directory)?;
    let mut make = Toolchains::find()?.command("make");
    let makefile = if location.lopsided { "lopsided.mk" } else { "Makefile" };
    make.arg("-f").arg(project_root().join("xtask/programs/corpus").join(makefile));
    make.arg(format!("-j{}", thread::available_parallelism()?)).env("CARGO", env!("CARGO"));
    let status = make.current_dir(&directory).status().context("cannot run make")?;
    ensure!(status.success(), "the corpus is incomplete; LLVM's logs are in its .build directory");
    println!("the corpus is in {}", directory.display());
    Ok(())
}
