//! Instruction boundaries and branch kinds, decoded a function at a time.
//!
//! ```
//! use elf_image::code::{Flow, InstructionSet};
//!
//! // `bytes` would come from `Image::bytes_at(function.addresses())`.
//! let bytes = [0x31, 0xc0, 0xc3];
//! let flows = InstructionSet::X86_64.decode(&bytes, 0x1000).map(|each| (each.address, each.flow));
//! assert!(flows.eq([(0x1000, Flow::Next), (0x1002, Flow::Return)]));
//! ```

mod aarch64;
mod x86_64;

use crate::Machine;

/// An instruction set that can be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    /// x86-64.
    X86_64,
    /// AArch64.
    AArch64,
}

/// One instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Where it starts.
    pub address: u64,
    /// Its length in bytes, at least 1.
    pub len: u8,
    /// Whether its first byte is x86's `lock`, which LLVM counts as an instruction of its own.
    pub starts_with_lock: bool,
    /// Where control goes after it.
    pub flow: Flow,
}

/// Where control goes after an instruction. Direct branches carry their target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// To the next instruction. System calls count as this.
    Next,
    /// To the target.
    Jump(u64),
    /// To the target or the next instruction.
    ConditionalJump(u64),
    /// To a computed address.
    IndirectJump,
    /// To the target, and usually back.
    Call(u64),
    /// To a computed address, and usually back.
    IndirectCall,
    /// To the caller.
    Return,
    /// Nowhere: `ud2`, `brk` or `udf`.
    Trap,
    /// These bytes are no known instruction. Decoding goes on, but may be out of step.
    Invalid,
}

impl Instruction {
    /// Where the next instruction starts.
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(u64::from(self.len))
    }
}

impl InstructionSet {
    /// The instruction set of `machine`, if it can be decoded.
    pub fn of(machine: Machine) -> Option<InstructionSet> {
        match machine {
            Machine::X86_64 => Some(InstructionSet::X86_64),
            Machine::AArch64 => Some(InstructionSet::AArch64),
            Machine::Other(_) => None,
        }
    }

    /// The instructions in `bytes`, which are loaded at `address`, from first to last.
    pub fn decode(self, bytes: &[u8], address: u64) -> Instructions<'_> {
        Instructions(match self {
            InstructionSet::X86_64 => Decoder::X86_64(x86_64::Decoder::new(bytes, address)),
            InstructionSet::AArch64 => Decoder::AArch64(aarch64::Decoder { bytes, address }),
        })
    }
}

/// The iterator of [`InstructionSet::decode`].
pub struct Instructions<'code>(Decoder<'code>);

// It lives on the stack for one function; a box would cost an allocation for each.
#[allow(clippy::large_enum_variant)]
enum Decoder<'code> {
    X86_64(x86_64::Decoder<'code>),
    AArch64(aarch64::Decoder<'code>),
}

impl Iterator for Instructions<'_> {
    type Item = Instruction;

    #[inline]
    fn next(&mut self) -> Option<Instruction> {
        match &mut self.0 {
            Decoder::X86_64(decoder) => decoder.next(),
            Decoder::AArch64(decoder) => decoder.next(),
        }
    }
}
