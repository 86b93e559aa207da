//! Errors that know their place.

use std::fmt;

/// A place in one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    /// A line of text, counted from 1.
    Line(u64),
    /// A byte of binary input, counted from 0.
    Offset(u64),
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Position::Line(line) => write!(f, "line {line}"),
            Position::Offset(offset) => write!(f, "offset {offset}"),
        }
    }
}

/// What is wrong, and where. Format crates return this, since they know no file name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{position}: {error}")]
pub struct Located<E> {
    /// Where it was found.
    pub position: Position,
    /// What is wrong.
    pub error: E,
}

impl<E> Located<E> {
    /// An error on a line of text.
    pub fn at_line(line: u64, error: impl Into<E>) -> Self {
        Located { position: Position::Line(line), error: error.into() }
    }

    /// An error at a byte of binary input.
    pub fn at_offset(offset: u64, error: impl Into<E>) -> Self {
        Located { position: Position::Offset(offset), error: error.into() }
    }

    /// The same place, with the error converted.
    pub fn convert<F: From<E>>(self) -> Located<F> {
        Located { position: self.position, error: self.error.into() }
    }

    /// Adds the name of the input.
    pub fn in_input<F: From<E>>(self, input: impl Into<String>) -> InputError<F> {
        InputError { input: input.into(), position: Some(self.position), error: self.error.into() }
    }
}

/// What is wrong with a named input. It prints as `INPUT:LINE: what`, the form that editors follow.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct InputError<E> {
    /// The input, as the user named it.
    pub input: String,
    /// The place, unless the input as a whole is at fault.
    pub position: Option<Position>,
    /// What is wrong.
    pub error: E,
}

impl<E> InputError<E> {
    /// An error about the input as a whole.
    pub fn new(input: impl Into<String>, error: impl Into<E>) -> Self {
        InputError { input: input.into(), position: None, error: error.into() }
    }
}

impl<E: fmt::Display> fmt::Display for InputError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let InputError { input, error, .. } = self;
        match self.position {
            Some(Position::Line(line)) => write!(f, "{input}:{line}: {error}"),
            Some(offset @ Position::Offset(_)) => write!(f, "{input}: {offset}: {error}"),
            None => write!(f, "{input}: {error}"),
        }
    }
}
