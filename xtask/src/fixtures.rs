//! The small binaries and profiles that let `cargo test` run without LLVM.

use anyhow::Result;

use crate::shell::{Shell, Toolchains, project_root};

pub(crate) fn run() -> Result<()> {
    let toolchains = Toolchains::find()?;
    let shell = Shell::new(&toolchains)?;
    shell
        .run(r#"mkdir out; . "$PROGRAMS/probes/functions.sh"; . "$PROGRAMS/probes/fixtures.sh""#)?;
    let destination = project_root().join("tests/fixtures/probes");
    std::fs::create_dir_all(&destination)?;
    for file in std::fs::read_dir(shell.path("out"))? {
        let file = file?;
        std::fs::write(destination.join(file.file_name()), std::fs::read(file.path())?)?;
    }
    println!("wrote {}", destination.display());
    Ok(())
}
