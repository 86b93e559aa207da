//! Reads whole profiles, each in chunks on all cores.

use std::io::Read;

use parking_lot::Mutex;
use profile_core::stream::{self, Chunk, ChunkError, Chunker};
use profile_core::{InputError, InputId, Inputs, Located};

use super::cut::BetweenFunctions;
use super::parse::{Part, parse};
use super::scanner::{self, Ending};
use super::{Error, Function, Profile, Remarks};

/// A profile, and what its reader should tell the user.
#[derive(Debug, Default)]
pub struct Document {
    /// The profile.
    pub profile: Profile,
    /// What was odd about the file.
    pub remarks: Remarks,
}

/// Reads one profile. Errors call it `name`.
pub fn read(name: &str, reader: impl Read + Send) -> Result<Document, InputError<Error>> {
    let (reader, document) = (Mutex::new(Some(reader)), Mutex::default());
    let take = |read| *document.lock() = read;
    stream::parse_all(1, Function::default, |_| open(name.into(), reader.lock().take(), take))?;
    Ok(document.into_inner())
}

/// Reads each of `inputs` and hands it to `take`, on any thread and in any order. Only a few are
/// in memory at a time. `take` must not wait for rayon tasks of its own.
pub fn read_each(
    inputs: &(impl Inputs + ?Sized),
    take: impl Fn(InputId, Document) + Sync,
) -> Result<(), InputError<Error>> {
    stream::parse_all(inputs.count(), Function::default, |id| {
        let reader = inputs.open(id).map_err(|error| inputs.error(id, ChunkError::from(error)))?;
        let take = &take;
        open(inputs.name(id), reader, move |document| take(id, document))
    })
}

type Opened<R, F> = (Chunker<R, BetweenFunctions>, DocumentParser<F>);

fn open<R: Read, F>(
    name: String,
    reader: Option<R>,
    take: F,
) -> Result<Option<Opened<R, F>>, InputError<Error>> {
    match reader.map(|reader| Chunker::new(reader, BetweenFunctions::default())).transpose() {
        Ok(chunker) => Ok(chunker.map(|chunker| (chunker, DocumentParser { name, take }))),
        Err(error) => Err(InputError::new(name, ChunkError::from(error))),
    }
}

struct DocumentParser<F> {
    name: String,
    take: F,
}

impl<F> DocumentParser<F> {
    fn error_at(&self, line: u64, error: Error) -> InputError<Error> {
        Located::<Error>::at_line(line, error).in_input(&self.name)
    }
}

impl<F: Fn(Document) + Send + Sync> stream::Parser for DocumentParser<F> {
    type Worker = Function;
    type Part = scanner::Result<Part>;
    type Tally = Part;
    type Error = InputError<Error>;

    const MAX_OPEN: usize = 4;

    fn parse(&self, scratch: &mut Function, chunk: Chunk<'_>) -> Self::Part {
        // After an error it holds half a function, which must not get into another input's.
        parse(chunk, scratch).inspect_err(|_| *scratch = Function::default())
    }

    fn fold(
        &self,
        whole: &mut Part,
        part: Result<Self::Part, ChunkError>,
    ) -> Result<(), Self::Error> {
        let before = whole.lines;
        let part = part.map_err(|error| error.after_line(before, self.name.clone()))?;
        let part = part.map_err(|error| self.error_at(before + error.0, error.1))?;
        for (key, line) in part.keys {
            if whole.keys.iter().any(|&(seen, _)| seen == key) {
                return Err(self.error_at(before + line, Error::RepeatedKey(key.into())));
            }
            whole.keys.push((key, before + line));
        }
        for (key, line) in part.unknown_keys {
            whole.unknown_keys.entry(key).or_insert(before + line);
        }
        whole.header = whole.header.take().or(part.header);
        whole.descriptors = whole.descriptors.take().or(part.descriptors);
        whole.functions.extend(part.functions);
        whole.lines += part.lines;
        whole.ending = part.ending;
        Ok(())
    }

    fn finish(&self, _: &mut Function, whole: Part) -> Result<(), Self::Error> {
        let Part { header, functions, descriptors, keys, unknown_keys, ending, .. } = whole;
        let line_of = |key| keys.iter().find(|&&(seen, _)| seen == key).map(|&(_, line)| line);
        let missing = |key| self.error_at(1, Error::MissingKey { record: "profile", key });
        let header = header.ok_or_else(|| missing("header"))?;
        line_of("functions").ok_or_else(|| missing("functions"))?;
        if let Some((descriptors, line)) = descriptors.as_ref().zip(line_of("pseudo_probe_desc")) {
            let points_outside = |function: &&Function| {
                function
                    .inline_tree
                    .iter()
                    .any(|node| node.descriptor as usize >= descriptors.len())
            };
            if let Some(function) = functions.iter().find(points_outside) {
                return Err(self.error_at(line, Error::BadInlineTree(function.name.clone())));
            }
        }
        let profile = Profile { header, functions, descriptors };
        (self.take)(Document {
            profile,
            remarks: Remarks { unknown_keys, may_be_cut: ending == Ending::Open },
        });
        Ok(())
    }
}
