//! x86-64, through iced-x86.

use iced_x86::{DecoderOptions, FlowControl};

use super::{Flow, Instruction};

const LOCK_PREFIX: u8 = 0xf0;

pub(super) struct Decoder<'code> {
    bytes: &'code [u8],
    decoder: iced_x86::Decoder<'code>,
    decoded: iced_x86::Instruction,
}

impl<'code> Decoder<'code> {
    pub(super) fn new(bytes: &'code [u8], address: u64) -> Self {
        let decoder = iced_x86::Decoder::with_ip(64, bytes, address, DecoderOptions::NONE);
        Decoder { bytes, decoder, decoded: iced_x86::Instruction::default() }
    }

    #[inline]
    pub(super) fn next(&mut self) -> Option<Instruction> {
        let (position, address) = (self.decoder.position(), self.decoder.ip());
        let starts_with_lock = *self.bytes.get(position)? == LOCK_PREFIX;
        self.decoder.decode_out(&mut self.decoded);
        if self.decoded.is_invalid() {
            // As LLVM's tools do, try again at the next byte.
            self.decoder.set_position(position + 1).ok()?;
            self.decoder.set_ip(address.wrapping_add(1));
            return Some(Instruction {
                address,
                len: 1,
                starts_with_lock: false,
                flow: Flow::Invalid,
            });
        }
        let len = self.decoded.len() as u8;
        Some(Instruction { address, len, starts_with_lock, flow: flow(&self.decoded) })
    }
}

#[inline]
fn flow(instruction: &iced_x86::Instruction) -> Flow {
    let target = || instruction.near_branch_target();
    match instruction.flow_control() {
        FlowControl::UnconditionalBranch => Flow::Jump(target()),
        FlowControl::ConditionalBranch => Flow::ConditionalJump(target()),
        FlowControl::IndirectBranch => Flow::IndirectJump,
        FlowControl::Call if instruction.is_call_near() => Flow::Call(target()),
        FlowControl::IndirectCall => Flow::IndirectCall,
        FlowControl::Return => Flow::Return,
        FlowControl::Exception => Flow::Trap,
        // The other calls are `syscall` and its kin.
        FlowControl::Next
        | FlowControl::Call
        | FlowControl::Interrupt
        | FlowControl::XbeginXabortXend => Flow::Next,
    }
}

#[cfg(test)]
mod tests {
    use crate::code::{Flow, InstructionSet};

    #[test]
    fn lengths_and_flows() {
        let cases: &[(&[u8], Flow)] = &[
            (&[0x0f, 0x1f, 0x40, 0x00], Flow::Next),       // nopl 0(%rax)
            (&[0x0f, 0x05], Flow::Next),                   // syscall
            (&[0xeb, 0xfe], Flow::Jump(0x100)),            // jmp .
            (&[0x74, 0x10], Flow::ConditionalJump(0x112)), // je
            (&[0x3e, 0xff, 0xe0], Flow::IndirectJump),     // notrack jmp *%rax
            (&[0xe8, 1, 0, 0, 0], Flow::Call(0x106)),      // call
            (&[0xff, 0xd0], Flow::IndirectCall),           // call *%rax
            (&[0xf3, 0xc3], Flow::Return),                 // rep ret
            (&[0x0f, 0x0b], Flow::Trap),                   // ud2
        ];
        for &(bytes, flow) in cases {
            let found = InstructionSet::X86_64.decode(bytes, 0x100).map(|i| (i.len.into(), i.flow));
            assert_eq!(found.collect::<Vec<_>>(), [(bytes.len(), flow)]);
        }
    }

    #[test]
    fn a_lock_prefix_is_noted_and_a_bad_byte_stepped_over() {
        let found = InstructionSet::X86_64.decode(&[0x06, 0xf0, 0xff, 0x07, 0xe8], 0);
        let found: Vec<_> = found.map(|i| (i.address, i.starts_with_lock, i.flow)).collect();
        assert_eq!(
            found,
            [(0, false, Flow::Invalid), (1, true, Flow::Next), (4, false, Flow::Invalid)]
        );
    }
}
