//! Extra trusted roots. On Linux, Chromium takes them only from an NSS database in its home.

use std::fmt::Write;
use std::path::Path;
use std::{fs, io};

use abg_protocol::{Failure, Reason};
use tokio::process::Command;

const DATABASE: &str = ".pki/nssdb";
const BEGIN: &str = "-----BEGIN CERTIFICATE-----";

pub async fn install(roots: &Path, home: &Path) -> Result<(), Failure> {
    import(roots, home).await.map_err(|error| {
        Failure::new(Reason::Unsupported, error.to_string()).with_detail(format!(
            "The browser cannot take the roots in ABG_CA_FILE: {error}. It needs NSS's certutil \
             for that (on Debian: apt install libnss3-tools)."
        ))
    })
}

/// `certutil` reads one certificate from a file, but any number of commands.
async fn import(roots: &Path, home: &Path) -> io::Result<()> {
    let folder = home.join(DATABASE);
    fs::create_dir_all(&folder)?;
    let mut commands = String::new();
    let roots = fs::read(roots)?;
    for (number, root) in String::from_utf8_lossy(&roots).split(BEGIN).skip(1).enumerate() {
        fs::write(folder.join(format!("{number}.pem")), format!("{BEGIN}{root}"))?;
        let _ = writeln!(commands, "-A -a -t C,, -n root{number} -i {number}.pem");
    }
    fs::write(folder.join("commands"), commands)?;
    let output = Command::new("certutil")
        .args(["-B", "-d", "sql:.", "-i", "commands"])
        .current_dir(folder)
        .output()
        .await?;
    if output.status.success() {
        Ok(())
    } else {
        Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()))
    }
}
