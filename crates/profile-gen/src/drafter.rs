//! From a program's names to a profile's.

use profile_core::names::NameId;
use rustc_hash::FxHashMap;
use sample_profile::{Builder, Draft, Frame, Location, Name, NodeId, Worker};

use crate::Program;
use crate::probes::Checksums;

/// One thread's way to put records with a program's names into a profile.
pub(crate) struct Drafter<'a> {
    program: &'a Program<'a>,
    checksums: Option<&'a Checksums>,
    worker: Worker<'a>,
    /// The builder's id and the checksum for each of the program's names.
    known: FxHashMap<NameId, (NameId, u64)>,
    pub(crate) draft: Draft,
}

impl<'a> Drafter<'a> {
    pub(crate) fn new(
        program: &'a Program<'a>,
        builder: &'a Builder,
        checksums: Option<&'a Checksums>,
    ) -> Self {
        let (known, draft) = Default::default();
        Drafter { program, checksums, worker: builder.worker(), known, draft }
    }

    #[inline]
    fn look_up(&mut self, name: NameId) -> (NameId, u64) {
        *self.known.entry(name).or_insert_with(|| {
            let checksum = self.checksums.and_then(|all| all.get(&name).copied()).unwrap_or(0);
            (self.worker.intern(Name::Text(self.program.names.name(name))), checksum)
        })
    }

    pub(crate) fn start(&mut self, name: NameId, total: u64, head: u64) -> NodeId {
        let (name, checksum) = self.look_up(name);
        self.draft.start(name);
        self.draft.head = head;
        self.describe(NodeId::ROOT, total, checksum)
    }

    pub(crate) fn add_inlinee(
        &mut self,
        parent: NodeId,
        site: Location,
        name: NameId,
        total: u64,
    ) -> NodeId {
        let (name, checksum) = self.look_up(name);
        let node = self.draft.add_inlinee(parent, site, name);
        self.describe(node, total, checksum)
    }

    fn describe(&mut self, id: NodeId, total: u64, checksum: u64) -> NodeId {
        let node = self.draft.node(id);
        (node.total, node.checksum) = (total, checksum);
        id
    }

    pub(crate) fn add_call(&mut self, node: NodeId, site: Location, callee: NameId, count: u64) {
        let (callee, _) = self.look_up(callee);
        self.draft.add_call(node, site, callee, count);
    }

    pub(crate) fn add_caller(&mut self, caller: Frame) {
        let (name, _) = self.look_up(caller.name);
        self.draft.callers.push(Frame { name, ..caller });
    }

    pub(crate) fn finish(&mut self) {
        self.worker.add(&mut self.draft);
    }
}
