//! The benchmark's inputs. `programs/corpus/Makefile` says how each is made.

use std::path::PathBuf;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};

use crate::shell::{Toolchains, project_root};
use crate::tools::target_directory;

#[derive(clap::Args)]
pub(crate) struct Location {
    /// The corpus directory [default: target/corpus]
    corpus: Option<PathBuf>,
}

impl Location {
    pub(crate) fn path(&self) -> Result<PathBuf> {
        match &self.corpus {
            Some(path) => Ok(std::path::absolute(path)?),
            None => Ok(target_directory()?.join("corpus")),
        }
    }
}

pub(crate) fn run(location: &Location) -> Result<()> {
    ensure!(cfg!(target_arch = "x86_64"), "branches can be traced only on x86-64");
    let directory = location.path()?;
    fs::create_dir_all(&directory)?;
    let mut make = Toolchains::find()?.command("make");
    make.arg("-f").arg(project_root().join("xtask/programs/corpus/Makefile"));
    make.arg(format!("-j{}", thread::available_parallelism()?)).env("CARGO", env!("CARGO"));
    let status = make.current_dir(&directory).status().context("cannot run make")?;
    ensure!(status.success(), "the corpus is incomplete; LLVM's logs are in its .build directory");
    println!("the corpus is in {}", directory.display());
    Ok(())
}
