//! `cargo xtask install`, with the executables that the other checks use.

use anyhow::Result;

use super::Check;
use crate::shell::Shell;

pub(super) const CHECKS: &[Check] = &[("install", installed_tools_work)];

fn installed_tools_work(shell: &Shell<'_>) -> Result<()> {
    std::os::unix::fs::symlink(std::env::current_exe()?, shell.path("xtask"))?;
    shell.run(
        r#"export PGOKIT_BIN=${PATH%%:*}
        ./xtask install --prefix /opt/pgo --destdir stage
        cd stage/opt/pgo
        diff <(ls bin) <(ls "$PROGRAMS/../../crates/tools")
        for tool in $(ls bin); do
            grep -q '^\.SH EXAMPLES' share/man/man1/$tool.1
            (. share/bash-completion/completions/$tool; complete -p $tool)
            grep -qx ".compdef $tool" share/zsh/site-functions/_$tool
            grep -q "^complete -c $tool" share/fish/vendor_completions.d/$tool.fish
        done
        grep -qF '\-\-replace' share/man/man1/profsym.1
        test "$(echo main | bin/profsym hash)" = 0xdb956436e78dd5fa"#,
    )?;
    Ok(())
}
