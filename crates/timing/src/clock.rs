//! What the operating system knows of this process's time and memory.

use std::ops::AddAssign;
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::{TimeVal, TimeValLike};

/// Whose CPU time a timer is charged.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Scope {
    Process,
    Thread,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Times {
    pub(crate) user: Duration,
    pub(crate) system: Duration,
    pub(crate) wall: Duration,
}

impl Times {
    pub(crate) fn now(scope: Scope, epoch: Instant) -> Times {
        let who = match scope {
            Scope::Process => Some(UsageWho::RUSAGE_SELF),
            #[cfg(any(target_os = "linux", target_os = "freebsd", target_os = "openbsd"))]
            Scope::Thread => {
                // Linux brings a thread's usage up to date only at timer ticks, or when asked so.
                let _ = nix::time::ClockId::CLOCK_THREAD_CPUTIME_ID.now();
                Some(UsageWho::RUSAGE_THREAD)
            }
            // Elsewhere tasks have wall time only.
            #[cfg(not(any(target_os = "linux", target_os = "freebsd", target_os = "openbsd")))]
            Scope::Thread => None,
        };
        let duration =
            |time: TimeVal| Duration::from_micros(time.num_microseconds().unsigned_abs());
        let (user, system) = who
            .and_then(|who| getrusage(who).ok())
            .map(|usage| (duration(usage.user_time()), duration(usage.system_time())))
            .unwrap_or_default();
        Times { user, system, wall: epoch.elapsed() }
    }

    pub(crate) fn since(self, start: Times) -> Times {
        Times {
            user: self.user.saturating_sub(start.user),
            system: self.system.saturating_sub(start.system),
            wall: self.wall.saturating_sub(start.wall),
        }
    }
}

impl AddAssign for Times {
    fn add_assign(&mut self, other: Times) {
        self.user += other.user;
        self.system += other.system;
        self.wall += other.wall;
    }
}

/// The largest resident size so far, in bytes.
pub(crate) fn peak_memory() -> u64 {
    let unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    getrusage(UsageWho::RUSAGE_SELF).map_or(0, |usage| usage.max_rss() as u64 * unit)
}
