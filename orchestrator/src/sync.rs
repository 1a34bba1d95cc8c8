//! Locking that outlives a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

pub trait Locked<T> {
    /// One request's panic must not fail every later one, so a poisoned lock is taken all the same.
    fn locked(&self) -> MutexGuard<'_, T>;
}

impl<T> Locked<T> for Mutex<T> {
    fn locked(&self) -> MutexGuard<'_, T> {
        self.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
