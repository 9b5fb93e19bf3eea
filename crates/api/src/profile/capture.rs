//! Lays profiles out as rocprofv3 lays out its captures: `HOST/PID_...` within a folder.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};

use wavetank_emu::Image;
use wavetank_timing::profile::Profile;
use wavetank_trace::modelled::Modelled;

use crate::Kernel;

/// The GPUs of a process share a run, so they number themselves and their code objects together.
static AGENTS: AtomicU32 = AtomicU32::new(1);
static CODE_OBJECTS: AtomicU32 = AtomicU32::new(1);

pub struct Capture {
    folder: PathBuf,
    agent: u32,
    dispatches: u64,
    objects: Vec<Object>,
}

/// A loaded code object from which something has been launched.
struct Object {
    image: Weak<Image>,
    id: u32,
    /// The entries of the kernels that have been.
    launched: HashSet<u64>,
}

/// The numbers of a launch.
pub struct Entry {
    pub dispatch: u64,
    pub code_object: u32,
    /// Whether its kernel has not been launched before.
    pub is_first: bool,
}

impl Capture {
    pub fn new(folder: &Path) -> Self {
        let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_else(|_| "localhost".to_owned());
        let agent = AGENTS.fetch_add(1, Ordering::Relaxed);
        Self { folder: folder.join(host.trim()), agent, dispatches: 0, objects: Vec::new() }
    }

    /// Counts a launch.
    pub fn enter(&mut self, kernel: &Kernel) -> Entry {
        let image = Arc::downgrade(&kernel.module().image);
        self.objects.retain(|object| object.image.strong_count() > 0);
        let index = self.objects.iter().position(|object| object.image.ptr_eq(&image)).unwrap_or_else(|| {
            let id = CODE_OBJECTS.fetch_add(1, Ordering::Relaxed);
            self.objects.push(Object { image, id, launched: HashSet::new() });
            self.objects.len() - 1
        });
        let object = &mut self.objects[index];
        self.dispatches += 1;
        Entry {
            dispatch: self.dispatches,
            code_object: object.id,
            is_first: object.launched.insert(kernel.object().entry),
        }
    }

    pub fn write(&self, kernel: &Kernel, entry: &Entry, profile: Profile) -> Result<(), String> {
        let (run, agent, dispatch) = (std::process::id().to_string(), self.agent, entry.dispatch);
        let modelled = Modelled { dispatch, ..profile.modelled };
        let json = serde_json::to_vec(&modelled).map_err(|error| error.to_string())?;
        let files = [
            (
                format!("{run}_{}_code_object_id_{}.out", modelled.target, entry.code_object),
                &kernel.module().object().bytes()[..],
            ),
            (Modelled::file_name(&run, agent.into(), dispatch), &json),
            // It comes last: without the side file it would pass for a measured trace.
            (format!("{run}_{agent}_shader_engine_0_{dispatch}.att"), &profile.trace),
        ];
        fs::create_dir_all(&self.folder).map_err(|error| format!("{}: {error}", self.folder.display()))?;
        files.into_iter().try_for_each(|(name, bytes)| {
            let path = self.folder.join(name);
            crate::files::write(&path, bytes).map_err(|error| format!("{}: {error}", path.display()))
        })
    }
}
