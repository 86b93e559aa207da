//! Where instructions start and which of them branch, decoded only where someone asks.
//!
//! As in llvm-profgen, a stretch of code runs from one symbol to the next and is decoded from its
//! start. An address is code if an instruction starts there.

use std::ops::Range;
use std::sync::OnceLock;

use elf_image::code::{Flow, InstructionSet};
use elf_image::{Image, Symbols};

/// The code of a binary.
pub(crate) struct Code<'data> {
    instruction_set: InstructionSet,
    /// Apart from the stretches, so that a search touches little memory.
    starts: Vec<u64>,
    stretches: Vec<Stretch<'data>>,
}

struct Stretch<'data> {
    bytes: &'data [u8],
    decoded: OnceLock<Box<Decoded>>,
}

struct Decoded {
    /// One for each byte of the stretch.
    marks: Vec<Mark>,
    /// The offsets of the calls, returns and direct jumps.
    barriers: Vec<u32>,
}

/// One instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Instruction {
    pub(crate) address: u64,
    pub(crate) len: u8,
    pub(crate) kind: Kind,
}

/// What an instruction does to control flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Plain,
    Call,
    Return,
    /// A direct, unconditional jump.
    Jump,
    ConditionalJump,
    /// llvm-profgen lets a range run on past it.
    IndirectJump,
}

/// The kind and length of the instruction that starts at a byte, or 0.
#[derive(Clone, Copy)]
struct Mark(u8);

impl Mark {
    const NONE: Mark = Mark(0);

    fn new(kind: Kind, len: u8) -> Mark {
        Mark((kind as u8) << 5 | len)
    }

    #[inline]
    fn at(self, address: u64) -> Option<Instruction> {
        let kind = match self.0 >> 5 {
            0 => Kind::Plain,
            1 => Kind::Call,
            2 => Kind::Return,
            3 => Kind::Jump,
            4 => Kind::ConditionalJump,
            _ => Kind::IndirectJump,
        };
        (self.0 != 0).then_some(Instruction { address, len: self.0 & 31, kind })
    }
}

impl<'data> Code<'data> {
    /// A range that runs through more symbols than this did not run.
    const MAX_STRETCHES_CROSSED: usize = 256;

    pub(crate) fn new(
        image: &Image<'data>,
        symbols: &Symbols<'_>,
        instruction_set: InstructionSet,
    ) -> Code<'data> {
        let mut code = Code { instruction_set, starts: Vec::new(), stretches: Vec::new() };
        let mut starts: Vec<_> = (symbols.all().iter())
            .filter_map(|symbol| {
                let section = image.sections().get(symbol.section.index())?;
                let end = section.address.saturating_add(section.size);
                let is_inside = (section.address..end).contains(&symbol.address);
                (section.is_code && section.name != b".plt" && is_inside)
                    .then_some(symbol.address..end)
            })
            .collect();
        starts.dedup_by_key(|rest_of_section| rest_of_section.start);
        for (index, Range { start, end }) in starts.iter().cloned().enumerate() {
            let end = starts.get(index + 1).map_or(end, |next| next.start.min(end));
            if let Some(bytes) =
                image.bytes_at(start..end.min(start.saturating_add(u32::MAX.into())))
            {
                code.starts.push(start);
                code.stretches.push(Stretch { bytes, decoded: OnceLock::new() });
            }
        }
        code
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    pub(crate) fn instruction_set(&self) -> InstructionSet {
        self.instruction_set
    }

    /// The stretch that holds `address`, with its bytes.
    pub(crate) fn stretch_at(&self, address: u64) -> Option<(u64, &'data [u8])> {
        self.index_of(address).map(|index| (self.starts[index], self.stretches[index].bytes))
    }

    /// The starts of the stretches that begin within `addresses`.
    pub(crate) fn starts_within(&self, addresses: Range<u64>) -> &[u64] {
        let from = &self.starts[self.starts.partition_point(|&start| start < addresses.start)..];
        &from[..from.partition_point(|&start| start < addresses.end)]
    }

    /// The instruction that starts at `address`.
    pub(crate) fn at(&self, address: u64) -> Option<Instruction> {
        let index = self.index_of(address)?;
        self.decoded(index).marks[(address - self.starts[index]) as usize].at(address)
    }

    pub(crate) fn kind_at(&self, address: u64) -> Option<Kind> {
        self.at(address).map(|instruction| instruction.kind)
    }

    /// Decodes at `address` anew, for the target of a branch.
    pub(crate) fn decode_at(&self, address: u64) -> Option<elf_image::code::Instruction> {
        let (start, bytes) = self.stretch_at(address)?;
        self.instruction_set.decode(&bytes[(address - start) as usize..], address).next()
    }

    /// The instructions that start within `addresses`.
    pub(crate) fn within(&self, addresses: Range<u64>) -> impl Iterator<Item = Instruction> {
        let first =
            self.starts.partition_point(|&start| start <= addresses.start).saturating_sub(1);
        let indices =
            (first..self.starts.len()).take_while(move |&i| self.starts[i] < addresses.end);
        indices.flat_map(move |index| {
            let (start, marks) = (self.starts[index], &self.decoded(index).marks);
            let end = (addresses.end - start).min(marks.len() as u64) as usize;
            let mut offset = addresses.start.saturating_sub(start) as usize;
            std::iter::from_fn(move || {
                loop {
                    let found = marks[..end].get(offset)?.at(start + offset as u64);
                    offset += found.map_or(1, |instruction| instruction.len.into());
                    if found.is_some() {
                        return found;
                    }
                }
            })
        })
    }

    /// The last instruction that starts before `address`, in its stretch or the one before.
    pub(crate) fn before(&self, address: u64) -> Option<Instruction> {
        let index = self.starts.partition_point(|&start| start < address).checked_sub(1)?;
        let (start, marks) = (self.starts[index], &self.decoded(index).marks);
        let end = (address - start).min(marks.len() as u64) as usize;
        (0..end).rev().find_map(|offset| marks[offset].at(start + offset as u64))
    }

    /// The call that returns to `address`.
    pub(crate) fn call_before(&self, address: u64) -> Option<u64> {
        self.before(address).filter(|it| it.kind == Kind::Call).map(|call| call.address)
    }

    /// The last address that control can reach from `address` without a taken branch.
    pub(crate) fn straight_until(&self, address: u64) -> u64 {
        let Some(first) = self.index_of(address) else { return address };
        let mut reached = address;
        for index in (first..self.starts.len()).take(Self::MAX_STRETCHES_CROSSED) {
            let (start, decoded) = (self.starts[index], self.decoded(index));
            let place = |&offset: &u32| start + u64::from(offset);
            let passed = decoded.barriers.partition_point(|barrier| place(barrier) < address);
            if let Some(barrier) = decoded.barriers.get(passed) {
                return place(barrier);
            }
            reached = start + decoded.marks.len() as u64 - 1;
        }
        reached
    }

    fn index_of(&self, address: u64) -> Option<usize> {
        let index = self.starts.partition_point(|&start| start <= address).checked_sub(1)?;
        (address - self.starts[index] < self.stretches[index].bytes.len() as u64).then_some(index)
    }

    fn decoded(&self, index: usize) -> &Decoded {
        let Stretch { bytes, decoded } = &self.stretches[index];
        decoded.get_or_init(|| Box::new(Decoded::new(self.instruction_set, bytes)))
    }
}

impl Decoded {
    fn new(instruction_set: InstructionSet, bytes: &[u8]) -> Decoded {
        let (mut marks, mut barriers) = (vec![Mark::NONE; bytes.len()], Vec::new());
        for instruction in instruction_set.decode(bytes, 0) {
            let kind = match instruction.flow {
                Flow::Next | Flow::Trap => Kind::Plain,
                Flow::Call(_) | Flow::IndirectCall => Kind::Call,
                Flow::Return => Kind::Return,
                Flow::Jump(_) => Kind::Jump,
                Flow::ConditionalJump(_) => Kind::ConditionalJump,
                Flow::IndirectJump => Kind::IndirectJump,
                Flow::Invalid => continue,
            };
            let (mut offset, mut len) = (instruction.address as usize, instruction.len);
            // LLVM takes the prefix for an instruction, and glibc really jumps over it.
            if instruction.starts_with_lock {
                marks[offset] = Mark::new(Kind::Plain, 1);
                (offset, len) = (offset + 1, len - 1);
            }
            marks[offset] = Mark::new(kind, len);
            if matches!(kind, Kind::Call | Kind::Return | Kind::Jump) {
                barriers.push(offset as u32);
            }
        }
        Decoded { marks, barriers }
    }
}
