//! The scripts in `tests/python`, run by the `python3` that `scripts/test` puts first on the path.

use std::process::Command;

use crate::checkout;

pub fn python(script: &str) -> Command {
    let mut command = Command::new("python3");
    command.arg("-B").arg(checkout().join("tests/python").join(script));
    command
}
