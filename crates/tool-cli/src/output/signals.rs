//! Removes an unfinished output when a signal ends the process.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Once;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};
use std::{io, ptr};

use nix::libc;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

/// What Ctrl-C, `kill`, a closed terminal, batch schedulers and resource limits send, and `abort`
/// when memory runs out.
const FATAL: [Signal; 10] = [
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGTERM,
    Signal::SIGHUP,
    Signal::SIGALRM,
    Signal::SIGUSR1,
    Signal::SIGUSR2,
    Signal::SIGXCPU,
    Signal::SIGXFSZ,
    Signal::SIGABRT,
];

/// Null, or a C string that is never freed, since a handler may be reading it on any thread.
static UNFINISHED: AtomicPtr<c_char> = AtomicPtr::new(ptr::null_mut());

/// While this lives, a fatal signal removes its file. There is one at a time.
pub(super) struct RemoveOnSignal(());

impl RemoveOnSignal {
    pub(super) fn new(path: &Path) -> io::Result<RemoveOnSignal> {
        static HANDLERS: Once = Once::new();
        HANDLERS.call_once(install_handlers);
        UNFINISHED.store(CString::new(path.as_os_str().as_bytes())?.into_raw(), SeqCst);
        Ok(RemoveOnSignal(()))
    }
}

impl Drop for RemoveOnSignal {
    fn drop(&mut self) {
        UNFINISHED.store(ptr::null_mut(), SeqCst);
    }
}

fn install_handlers() {
    // Without `SA_RESETHAND`: `timeout` sends its signal twice, and the second would end the process
    // through another thread while the first is being handled.
    let ours =
        SigAction::new(SigHandler::Handler(remove_and_die), SaFlags::empty(), SigSet::empty());
    for signal in FATAL {
        // SAFETY: the handler calls only async-signal-safe functions, and the action that is put
        // back is the one that the system just returned.
        unsafe {
            // A signal that was ignored, as under `nohup`, stays so.
            if let Ok(before) = sigaction(signal, &ours)
                && matches!(before.handler(), SigHandler::SigIgn)
            {
                let _ = sigaction(signal, &before);
            }
        }
    }
}

extern "C" fn remove_and_die(signal: c_int) {
    let path = UNFINISHED.load(SeqCst);
    // SAFETY: `path` is null or a valid C string. All three calls are async-signal-safe.
    unsafe {
        if !path.is_null() {
            libc::unlink(path);
        }
        // The parent should see the process die of the signal.
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
