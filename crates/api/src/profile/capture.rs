//! Lays profiles out as rocprofv3 lays out its captures: `HOST/PID_...` within a folder.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use wavetank_emu::Image;
use wavetank_timing::profile::Profile;
use wavetank_trace::modelled::{FileNames, Modelled};

use crate::Kernel;

/// The GPUs of a process share a run, so they number themselves and their code objects together.
static AGENTS: AtomicU32 = AtomicU32::new(1);
static CODE_OBJECTS: AtomicU32 = AtomicU32::new(1);
/// The name of that run in each folder. A forked child has another id, and so takes names of its own.
static RUNS: Mutex<BTreeMap<(u32, PathBuf), String>> = Mutex::new(BTreeMap::new());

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

    /// The side file comes first and the trace last. So a trace never passes for a measured one, and a side file
    /// without its trace shows that the profile is not whole.
    pub fn write(&self, kernel: &Kernel, entry: &Entry, profile: Profile) -> Result<(), String> {
        fs::create_dir_all(&self.folder).map_err(|error| format!("{}: {error}", self.folder.display()))?;
        let write = |name: &str, bytes: &[u8]| {
            let path = self.folder.join(name);
            crate::files::write(&path, bytes).map_err(|error| format!("{}: {error}", path.display()))
        };
        let (run, modelled) = (self.run(), Modelled { dispatch: entry.dispatch, ..profile.modelled });
        let names = FileNames { run: &run, agent: self.agent.into(), dispatch: entry.dispatch };
        write(&names.side_file(), &serde_json::to_vec(&modelled).map_err(|error| error.to_string())?)?;
        let code = format!("{run}_{}_code_object_id_{}.out", modelled.target, entry.code_object);
        if !self.folder.join(&code).exists() {
            write(&code, kernel.module().object().bytes())?;
        }
        write(&names.trace(), &profile.trace)
    }

    fn run(&self) -> String {
        let (id, mut runs) = (std::process::id(), RUNS.lock().unwrap_or_else(PoisonError::into_inner));
        runs.entry((id, self.folder.clone())).or_insert_with(|| unused_run(&self.folder, id)).clone()
    }
}

/// `ID`, or `ID-2` and so on if earlier runs had that process id too, as they do in a container.
fn unused_run(folder: &Path, id: u32) -> String {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let used: HashSet<String> =
        files.filter_map(|file| Some(file.file_name().to_str()?.split_once('_')?.0.to_owned())).collect();
    let mut names = std::iter::once(id.to_string()).chain((2..).map(|turn: usize| format!("{id}-{turn}")));
    names.find(|name| !used.contains(name)).unwrap_or_default()
}
