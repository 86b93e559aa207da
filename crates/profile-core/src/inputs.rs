//! The inputs of a merge, as a library sees them: numbered byte streams with names for messages.

use std::io::{self, Read};
use std::ops::Deref;

use crate::InputError;
use crate::count::{UNWEIGHTED, Weight};

/// An input's place in the list of [`Inputs`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InputId(pub usize);

/// A list of inputs that are opened one by one, each at most once, from any thread.
pub trait Inputs: Sync {
    /// The bytes of one input.
    type Reader: Read + Send;

    /// How many inputs there are.
    fn count(&self) -> usize;

    /// Opens an input. `None` passes over it.
    fn open(&self, input: InputId) -> io::Result<Option<Self::Reader>>;

    /// What messages call an input.
    fn name(&self, input: InputId) -> String;

    /// How many times an input counts.
    fn weight(&self, _input: InputId) -> Weight {
        UNWEIGHTED
    }

    /// An error about an input as a whole.
    fn error<E>(&self, input: InputId, error: impl Into<E>) -> InputError<E> {
        InputError::new(self.name(input), error)
    }
}

/// Inputs that are already in memory. They are named `input 1`, `input 2`, and so on.
impl<'data> Inputs for [&'data [u8]] {
    type Reader = &'data [u8];

    fn count(&self) -> usize {
        self.len()
    }

    fn open(&self, input: InputId) -> io::Result<Option<&'data [u8]>> {
        Ok(Some(self[input.0]))
    }

    fn name(&self, input: InputId) -> String {
        format!("input {}", input.0 + 1)
    }
}

/// An input that can be had whole as well as streamed, for formats that are not read front to back.
pub trait ReadWhole: Read + Send {
    /// All its bytes.
    type Whole: Deref<Target = [u8]> + Send + Sync;

    /// At least the first [`FileKind::HEAD_LEN`](crate::FileKind::HEAD_LEN) bytes, or all.
    fn head(&self) -> &[u8];

    /// All the bytes of an input that was not read from.
    fn into_whole(self) -> io::Result<Self::Whole>;
}

impl<'data> ReadWhole for &'data [u8] {
    type Whole = &'data [u8];

    fn head(&self) -> &[u8] {
        self
    }

    fn into_whole(self) -> io::Result<&'data [u8]> {
        Ok(self)
    }
}
