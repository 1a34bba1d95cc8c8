//! What the orchestrator and `abg-init` agree on.

pub mod termination;

/// The variables that `abg-init` reads. It keeps them from the provider.
pub mod variable {
    /// The secret with which every connection to the gate begins.
    pub const TICKET: &str = "ABG_TICKET";
    /// The path of the gate's socket.
    pub const GATE: &str = "ABG_GATE";
    /// When `abg-init` exits whatever the provider is doing, in seconds since the epoch.
    pub const EXPIRES: &str = "ABG_EXPIRES";
}

/// The options with which `abg-init` stands in for a container. Each takes one value.
pub mod option {
    /// Enter namespaces, with a `/tmp` of this many bytes.
    pub const CONFINE: &str = "--confine";
    /// After [`SCRATCH`]: confine with Landlock and seccomp, with this many bytes of scratch.
    pub const LANDLOCK: &str = "--landlock";
    /// A file or directory that stays readable under [`CONFINE`] or [`LANDLOCK`].
    pub const SHOW: &str = "--show";
    /// A file or directory that stays unreadable, even below a readable directory.
    pub const HIDE: &str = "--hide";
    /// Under [`LANDLOCK`], a directory whose existing files may be opened for writing.
    pub const ALLOW_WRITE: &str = "--allow-write";
    /// Under [`LANDLOCK`], the one Unix socket that the provider may connect to.
    pub const ALLOW_SOCKET: &str = "--allow-socket";
    /// Go without namespaces, work in this folder, and remove it at the end.
    pub const SCRATCH: &str = "--scratch";
    /// The most bytes of memory for all the provider's processes together.
    pub const MEMORY: &str = "--memory";
    /// The most threads for all the provider's processes together.
    pub const PIDS: &str = "--pids";
}

/// The exit codes of `abg-init`, where it does not pass on the provider's.
pub mod exit {
    /// The provider exceeded its memory limit.
    pub const OUT_OF_MEMORY: u8 = 121;
    /// The kernel does not allow the requested confinement.
    pub const REFUSED: u8 = 123;
    pub const EXPIRED: u8 = 124;
    /// The provider could not be started, or passed its limit on threads or scratch.
    pub const FAILED: u8 = 125;
    /// 128 + SIGKILL.
    pub const KILLED: u8 = 137;
}

/// The first line on stderr once the provider is confined.
pub const CONFINED: &str = "abg-init: confined";

/// The user and group that providers run as.
pub const NOBODY: u32 = 65534;
