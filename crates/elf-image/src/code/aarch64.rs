//! AArch64. Every instruction is one little-endian word, in big-endian files too, and only the
//! branches need telling apart.

use super::{Flow, Instruction};

pub(super) struct Decoder<'code> {
    pub(super) bytes: &'code [u8],
    pub(super) address: u64,
}

impl Decoder<'_> {
    #[inline]
    pub(super) fn next(&mut self) -> Option<Instruction> {
        let (word, rest) = self.bytes.split_first_chunk()?;
        let flow = flow(u32::from_le_bytes(*word), self.address);
        let instruction =
            Instruction { address: self.address, len: 4, starts_with_lock: false, flow };
        (self.bytes, self.address) = (rest, instruction.end());
        Some(instruction)
    }
}

#[inline]
fn flow(word: u32, address: u64) -> Flow {
    // The signed distance in words that `bits` bits from bit `lowest` hold.
    let target = |lowest: u32, bits: u32| {
        let words = (word << (32 - lowest - bits)).cast_signed() >> (32 - bits);
        address.wrapping_add_signed(i64::from(words) * 4)
    };
    match word >> 24 {
        0x14..=0x17 => Flow::Jump(target(0, 26)),
        0x94..=0x97 => Flow::Call(target(0, 26)),
        // b.cond, cbz and cbnz
        0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => Flow::ConditionalJump(target(5, 19)),
        // tbz and tbnz
        0x36 | 0x37 | 0xb6 | 0xb7 => Flow::ConditionalJump(target(5, 14)),
        // Armv9.6's compare and branch
        0x74 | 0x75 | 0xf4 | 0xf5 => Flow::ConditionalJump(target(5, 9)),
        // retaasppc and retabsppc
        0x55 => Flow::Return,
        // Branches to a register, with and without pointer authentication.
        0xd6 | 0xd7 => match (word >> 21) & 7 {
            0 => Flow::IndirectJump,
            1 => Flow::IndirectCall,
            _ => Flow::Return,
        },
        // brk and udf
        _ if word & 0xffe0_001f == 0xd420_0000 || word >> 16 == 0 => Flow::Trap,
        _ => Flow::Next,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flows() {
        let cases = [
            (0xd503_201f, Flow::Next),                    // nop
            (0xd400_0001, Flow::Next),                    // svc #0
            (0x17ff_ffff, Flow::Jump(0xffc)),             // b .-4
            (0x9400_0004, Flow::Call(0x1010)),            // bl .+16
            (0x54ff_ffc1, Flow::ConditionalJump(0xff8)),  // b.ne .-8
            (0xb400_0040, Flow::ConditionalJump(0x1008)), // cbz x0, .+8
            (0x371f_ffe0, Flow::ConditionalJump(0xffc)),  // tbnz w0, #3, .-4
            (0xd61f_0200, Flow::IndirectJump),            // br x16
            (0xd71f_0a11, Flow::IndirectJump),            // braa x16, x17
            (0xd63f_0100, Flow::IndirectCall),            // blr x8
            (0xd65f_03c0, Flow::Return),                  // ret
            (0xd65f_0bff, Flow::Return),                  // retaa
            (0xd420_0020, Flow::Trap),                    // brk #1
        ];
        for (word, expected) in cases {
            assert_eq!(flow(word, 0x1000), expected, "{word:#x}");
        }
    }
}
