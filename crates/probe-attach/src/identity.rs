//! Whether a profile describes a binary, and which of its functions.

use bolt_profile::yaml::{Function, Profile};
use elf_image::{BoltNames, BuildId, FunctionId, Image, Symbols};

use crate::{Error, Obstacle};

/// Refuses a profile whose offsets are not those of `image`, as far as the headers tell.
pub(crate) fn check_build(image: &Image<'_>, profile: &Profile) -> Result<(), Error> {
    let is_translated = profile.functions.iter().any(came_through_bat);
    if let Some(theirs) = profile.header.known_build_id() {
        let is_theirs = |id: &[u8]| theirs.eq_ignore_ascii_case(BuildId(id).to_string().as_bytes());
        let is_match = image.build_id().is_some_and(|BuildId(ours)| {
            is_theirs(ours) || (is_translated && is_theirs(&id_after_bolt(ours)))
        });
        if !is_match {
            let binary = image.build_id().map(|id| id.to_string());
            return Err(Error::OtherBuild { profile: theirs.into(), binary });
        }
    }
    if is_translated && image.section(".note.bolt_info").is_some() {
        return Err(Error::Optimized);
    }
    let mut blocks = profile.functions.iter().flat_map(|function| &function.blocks).peekable();
    if blocks.peek().is_some() && blocks.all(|block| block.offset().is_none()) {
        return Err(Error::NoBlockHashes);
    }
    Ok(())
}

/// BOLT's address translation (BAT) knows the original blocks, but not their instructions.
fn came_through_bat(function: &Function) -> bool {
    !function.blocks.is_empty() && function.blocks.iter().all(|block| block.instructions == 0)
}

/// llvm-bolt gives its output the id of its input with the last bit flipped.
fn id_after_bolt(id: &[u8]) -> Vec<u8> {
    let mut id = id.to_vec();
    if let Some(last) = id.last_mut() {
        *last ^= 1;
    }
    id
}

/// The binary's function for one of the profile's. `None` is code that has no probes anyway.
pub(crate) type Match = Result<Option<FunctionId>, Obstacle>;

/// The match of each function of `profile`.
pub(crate) fn match_functions(symbols: &Symbols<'_>, profile: &Profile) -> Vec<Match> {
    let names = BoltNames::new(symbols);
    let find = |Function { name, .. }: &Function| match names.find(name) {
        Some(symbol) => {
            let starts_there = |&id: &FunctionId| symbols.function(id).address == symbol.address;
            Ok(symbols.function_at(symbol.address).filter(starts_there))
        }
        // BOLT makes up names for the code that has no symbol.
        None if name.ends_with(b"@PLT") || name.starts_with(b"__BOLT_") => Ok(None),
        None => Err(Obstacle::NoSymbol),
    };
    profile.functions.iter().map(find).collect()
}
