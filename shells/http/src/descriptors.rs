//! How many connections the process can hold, and still open its own files and reach the appliance.

const MAX_CONNECTIONS: usize = 4096;

/// Raises the soft limit as far as is useful and allowed. Each connection may need a second one upstream.
#[cfg(unix)]
pub(crate) fn room_for_connections() -> usize {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    const OWN_FILES: u64 = 64;
    const WANTED: u64 = 2 * MAX_CONNECTIONS as u64 + OWN_FILES;

    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let (mut limit, allowed) = (
        current.unwrap_or(WANTED),
        WANTED.min(maximum.unwrap_or(WANTED)),
    );
    if limit < allowed
        && setrlimit(
            Resource::Nofile,
            Rlimit {
                current: Some(allowed),
                maximum,
            },
        )
        .is_ok()
    {
        limit = allowed;
    }
    (limit.min(WANTED).saturating_sub(OWN_FILES) / 2).max(1) as usize
}

#[cfg(not(unix))]
pub(crate) fn room_for_connections() -> usize {
    MAX_CONNECTIONS
}
