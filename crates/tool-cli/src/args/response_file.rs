//! `@file` arguments, as LLVM reads them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::{fs, io};

use anyhow::Context;
use profile_core::FileKind;
use profile_core::text::strip_bom;

use crate::{UsageError, display_path, wrong_kind};

const MAX_DEPTH: usize = 32;

/// Replaces each `@file` by the words in that file. Where there is no such file, the argument
/// stays, since it may be the name of an input.
pub(super) fn expand(
    arguments: impl IntoIterator<Item = OsString>,
) -> anyhow::Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    arguments.into_iter().try_for_each(|argument| push_expanded(argument, 0, &mut expanded))?;
    Ok(expanded)
}

fn push_expanded(
    argument: OsString,
    depth: usize,
    expanded: &mut Vec<OsString>,
) -> anyhow::Result<()> {
    if let Some(path) =
        argument.as_bytes().strip_prefix(b"@").map(|path| Path::new(OsStr::from_bytes(path)))
        && let Some(text) = read(path).with_context(|| display_path(path))?
    {
        if depth == MAX_DEPTH {
            let name = display_path(path);
            let message =
                format!("{name}: @files nest more than {MAX_DEPTH} deep; does one name itself?");
            return Err(UsageError(message).into());
        }
        return words(strip_bom(&text))
            .into_iter()
            .try_for_each(|word| push_expanded(word, depth + 1, expanded));
    }
    expanded.push(argument);
    Ok(())
}

fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Ok(text) if FileKind::of(&text) == FileKind::Utf16Text => {
            Err(wrong_kind(FileKind::Utf16Text, "a list of arguments"))
        }
        result => result.map(Some),
    }
}

/// Splits at white space. Quotes of either kind group, and a backslash protects the next byte,
/// inside quotes too. Unlike in a shell, `#` and `$` mean nothing.
fn words(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), Vec::new(), None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.push(bytes.next().unwrap_or(byte)),
            (b'"' | b'\'', None) => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            (_, None) if byte.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(byte),
        }
    }
    words
        .into_iter()
        .chain([word])
        .filter(|word| !word.is_empty())
        .map(OsString::from_vec)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_backslashes_group() {
        assert_eq!(words(b"a\r\n 'b c'd \"e'\\\"\" f\\ g #h"), ["a", "b cd", "e'\"", "f g", "#h"]);
    }

    #[test]
    fn files_nest_but_not_in_a_circle() {
        let directory = tempfile::tempdir().unwrap();
        let [outer, inner] = ["outer", "inner"].map(|name| directory.path().join(name));
        let expand_outer = || expand([format!("@{}", outer.display()).into()]);
        fs::write(&outer, format!("\u{feff}a '@{}' @missing", inner.display())).unwrap();
        fs::write(&inner, "b").unwrap();
        assert_eq!(expand_outer().unwrap(), ["a", "b", "@missing"]);
        fs::copy(&outer, &inner).unwrap();
        assert!(expand_outer().unwrap_err().is::<UsageError>());
    }
}
