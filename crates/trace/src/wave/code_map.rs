//! From GPU addresses to code objects.

use std::collections::BTreeMap;

use super::Pc;

/// A code object in the GPU's memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LoadedObject {
    /// The id by which the capture knows it.
    pub id: u64,
    /// The GPU address of its ELF virtual address 0.
    pub address: u64,
    /// The bytes that it spans from there.
    pub size: u64,
}

impl LoadedObject {
    fn end(&self) -> u64 {
        self.address.saturating_add(self.size)
    }
}

/// Code objects that do not overlap, by address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct CodeMap(BTreeMap<u64, LoadedObject>);

impl CodeMap {
    /// Adds an object in place of any that it overlaps.
    pub fn insert(&mut self, object: LoadedObject) {
        if object.size == 0 {
            return;
        }
        while let Some((&address, below)) = self.0.range(..object.end()).next_back()
            && below.end() > object.address
        {
            self.0.remove(&address);
        }
        self.0.insert(object.address, object);
    }

    pub fn remove_at(&mut self, address: u64) {
        if let Some(object) = self.holder(address) {
            self.0.remove(&object.address);
        }
    }

    pub fn resolve(&self, address: u64) -> Pc {
        let object = self.holder(address).unwrap_or_default();
        Pc { code_object: object.id, address: address - object.address }
    }

    fn holder(&self, address: u64) -> Option<LoadedObject> {
        self.0.range(..=address).next_back().map(|(_, object)| *object).filter(|object| address < object.end())
    }
}
