//! One request, from its text to its reply.
//!
//! Long work runs on a thread of its own while Python waits in short steps, between which it handles Ctrl-C.

use std::ffi::{CStr, CString};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use serde_json::{Value, json};
use wavetank_api::Control;

use crate::Runtime;
use crate::error::{Error, Result};
use crate::request::{Pace, Request};

/// That of a main thread, where the program does the same work.
const STACK: usize = 8 << 20;

/// What a request has to work with.
pub(crate) struct Context {
    pub runtime: &'static dyn Runtime,
    pub control: Arc<Control>,
    abandoned: Arc<AtomicBool>,
    /// The bytes that its reply points to.
    attachments: Vec<Vec<u8>>,
}

impl Context {
    /// Keeps `bytes` for as long as the job, and gives their address and length.
    pub fn attach(&mut self, bytes: Vec<u8>) -> Value {
        let place = json!([bytes.as_ptr().expose_provenance(), bytes.len()]);
        self.attachments.push(bytes);
        place
    }

    /// Whether Python has stopped waiting, as after Ctrl-C.
    pub fn is_abandoned(&self) -> bool {
        self.abandoned.load(SeqCst)
    }

    fn answer(mut self, request: Request) -> Reply {
        let outcome = catch_unwind(AssertUnwindSafe(|| request.serve(&mut self)));
        Reply::new(outcome.unwrap_or_else(|_| Err(Error::Internal("a panic".to_owned()))), self.attachments)
    }
}

struct Reply {
    text: CString,
    _attachments: Vec<Vec<u8>>,
}

impl Reply {
    fn new(outcome: Result<Value>, attachments: Vec<Vec<u8>>) -> Self {
        // JSON escapes NUL.
        Self { text: CString::new(json!(outcome).to_string()).unwrap_or_default(), _attachments: attachments }
    }

    fn failure(error: Error) -> Self {
        Self::new(Err(error), Vec::new())
    }
}

enum State {
    Running(mpsc::Receiver<Reply>, Pace),
    Done(Reply),
}

/// A request that is being served, or its reply. Dropping it cancels the work.
pub struct Job {
    control: Arc<Control>,
    abandoned: Arc<AtomicBool>,
    state: State,
}

impl Job {
    /// Serves a request, or starts to.
    ///
    /// # Safety
    /// Each range of memory that the request names must stay valid for the use that it states, until the job is dropped.
    pub unsafe fn start(runtime: &'static dyn Runtime, request: &[u8]) -> Self {
        let (control, abandoned) = (Arc::default(), Arc::default());
        let context = Context {
            runtime,
            control: Arc::clone(&control),
            abandoned: Arc::clone(&abandoned),
            attachments: Vec::new(),
        };
        let state = match serde_json::from_slice::<Request>(request) {
            Err(error) => State::Done(Reply::failure(Error::refused(error))),
            Ok(request) if request.pace() == Pace::Quick => State::Done(context.answer(request)),
            Ok(request) => {
                let ((sender, receiver), pace) = (mpsc::channel(), request.pace());
                let thread = std::thread::Builder::new().name("wavetank-python".to_owned()).stack_size(STACK);
                match thread.spawn(move || drop(sender.send(context.answer(request)))) {
                    Ok(_) => State::Running(receiver, pace),
                    Err(error) => State::Done(Reply::failure(Error::Memory(format!("cannot start a thread: {error}")))),
                }
            }
        };
        Self { control, abandoned, state }
    }

    /// The reply, if it comes within `patience`.
    pub fn reply(&mut self, patience: Duration) -> Option<&CStr> {
        if let State::Running(receiver, _) = &self.state {
            self.state = State::Done(receiver.recv_timeout(patience).ok()?);
        }
        let State::Done(reply) = &self.state else { return None };
        Some(&reply.text)
    }

    /// Asks the work to end early.
    pub fn cancel(&self) {
        self.control.cancel();
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.abandoned.store(true, SeqCst);
        self.cancel();
        if let State::Running(receiver, Pace::Borrowing) = &self.state {
            drop(receiver.recv());
        }
    }
}
