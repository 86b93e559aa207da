//! Probe sections that tests spell out, put into a copy of the fixture `app`.

use elf_image::Image;
use profile_core::Guid;

/// A node of an inline tree.
#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub(crate) name: &'static str,
    pub(crate) sentinel: Option<&'static str>,
    pub(crate) probes: Vec<Probe>,
    pub(crate) children: Vec<(u32, Node)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Probe {
    pub(crate) index: u32,
    pub(crate) kind: u8,
    pub(crate) discriminator: u32,
    pub(crate) address: Address,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Address {
    Delta(i64),
    Absolute(u64),
}

impl Node {
    /// A record of `name` with block probes 1, 2, ... at `addresses`.
    pub(crate) fn blocks(name: &'static str, addresses: &[Address]) -> Node {
        let probe = |(index, &address)| Probe { index, kind: 0, discriminator: 0, address };
        Node { name, probes: (1..).zip(addresses).map(probe).collect(), ..Node::default() }
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        out.extend(guid(self.name));
        uleb(self.probes.len() as u32 + u32::from(self.sentinel.is_some()), out);
        uleb(self.children.len() as u32, out);
        if let Some(host) = self.sentinel {
            out.extend([0, 0x20].into_iter().chain(guid(host)));
        }
        for probe in &self.probes {
            uleb(probe.index, out);
            let flags = probe.kind | if probe.discriminator == 0 { 0 } else { 0x40 };
            match probe.address {
                Address::Absolute(address) => {
                    out.extend([flags].into_iter().chain(address.to_le_bytes()));
                }
                Address::Delta(delta) => {
                    out.push(flags | 0x80);
                    leb(delta, -0x40..0x40, out);
                }
            }
            if probe.discriminator != 0 {
                uleb(probe.discriminator, out);
            }
        }
        for (call_site, child) in &self.children {
            uleb(*call_site, out);
            child.encode(out);
        }
    }
}

pub(crate) fn section(records: &[Node]) -> Vec<u8> {
    let mut bytes = Vec::new();
    records.iter().for_each(|record| record.encode(&mut bytes));
    bytes
}

pub(crate) fn guid(name: &str) -> [u8; 8] {
    Guid::of(name.as_bytes()).0.to_le_bytes()
}

fn uleb(value: u32, out: &mut Vec<u8>) {
    leb(value.into(), 0..0x80, out);
}

fn leb(mut value: i64, last_byte: std::ops::Range<i64>, out: &mut Vec<u8>) {
    while !last_byte.contains(&value) {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8 & 0x7f);
}

/// A 64-bit little-endian fixture.
pub(crate) struct Elf(pub(crate) Vec<u8>);

impl Elf {
    pub(crate) fn fixture(name: &str) -> Elf {
        Elf(std::fs::read(harness::project_root().join("tests/fixtures/probes").join(name))
            .unwrap())
    }

    pub(crate) fn section(&self, name: &str) -> Vec<u8> {
        Image::parse(&self.0).unwrap().section(name).unwrap().data().unwrap().into_owned()
    }

    /// The address and size of a symbol.
    pub(crate) fn symbol(&self, name: &str) -> (u64, u64) {
        let symbols = Image::parse(&self.0).unwrap().symbols().unwrap();
        let symbol = symbols.all().iter().find(|symbol| symbol.name == name.as_bytes()).unwrap();
        (symbol.address, symbol.size)
    }

    /// The same file with other contents in a section that is not loaded.
    pub(crate) fn with_section(&self, name: &str, contents: &[u8]) -> Elf {
        let id = Image::parse(&self.0).unwrap().section(name).unwrap().id;
        let e_shoff = u64::from_le_bytes(self.0[40..48].try_into().unwrap());
        let sh_offset = e_shoff as usize + 64 * id.index() + 24;
        let place = [self.0.len() as u64, contents.len() as u64].map(u64::to_le_bytes);
        let mut file = [&self.0, contents].concat();
        file[sh_offset..][..16].copy_from_slice(place.as_flattened());
        Elf(file)
    }
}

/// A sandbox in which `app` has `section` as its probes.
pub(crate) fn app_with(section: &[u8]) -> harness::Sandbox {
    let sandbox = harness::Sandbox::with(&[]);
    sandbox.write("app", Elf::fixture("app").with_section(".pseudo_probe", section).0);
    sandbox
}
