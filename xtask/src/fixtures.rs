//! The small binaries and profiles that let `cargo test` run without LLVM.

use std::path::Path;

use anyhow::Result;

use crate::shell::{Shell, Toolchains, project_root};

pub(crate) fn run() -> Result<()> {
    let toolchains = Toolchains::find()?;
    let probes = [("out", "tests/fixtures/probes")];
    let profgen = [("out", "tests/fixtures/profgen"), ("examples", "docs/examples/profgen")];
    for (programs, directories) in [("probes", &probes[..]), ("profgen", &profgen)] {
        let shell = Shell::new(&toolchains)?;
        let scripts = format!("\"$PROGRAMS\"/{programs}");
        shell.run(&format!(
            "mkdir out examples; . {scripts}/functions.sh; . {scripts}/fixtures.sh"
        ))?;
        for (made, destination) in directories {
            copy_files(&shell.path(made), &project_root().join(destination))?;
        }
    }
    Ok(())
}

fn copy_files(source: &Path, destination: &Path) -> Result<()> {
    std::fs::create_dir_all(destination)?;
    for file in std::fs::read_dir(source)? {
        let file = file?;
        std::fs::write(destination.join(file.file_name()), std::fs::read(file.path())?)?;
    }
    println!("wrote {}", destination.display());
    Ok(())
}
