//! What sets the two browser providers apart.

/// A build of Chromium and the way to run it.
pub trait Edition {
    /// Whether a headless shell is tried before full Chromium and Chrome.
    const PREFERS_SHELL: bool;
    /// Added to the flags that every edition gets.
    const FLAGS: &[&str];
    /// A page gets all that it asks for, and nothing that it could find: images, media and fonts
    /// are loaded, and its timers go unwatched. Both cost time.
    const DISCREET: bool;
}
